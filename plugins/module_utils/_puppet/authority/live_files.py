# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Change the files that a running CA changes too: its CRLs, its serial number and its inventory.

Puppet Server locks them only against its own threads, and puts each new version in place with a rename.
"""

from __future__ import annotations

import ctypes
import errno
import os
import re
import time
from contextlib import closing
from typing import Callable, TypeVar

from ..._node.files import CRL_LIMIT, read_file
from ..._node.folders import HIDDEN, Content, Folder, RepairError

T = TypeVar("T")

ATTEMPTS = 10
# Longer than the server takes from reading one of these files to writing it.
SETTLE_SECONDS = 0.5
_RENAME_EXCHANGE = 2


def exchange(path: str, data: bytes) -> bytes:
    """Put `data` in place, and return what the file held at that instant, so that the caller misses no change."""
    name = os.path.basename(path)
    with closing(Folder(os.path.dirname(path))) as folder:
        present = folder.read(name)
        if not present or present.link:
            raise RepairError(f"{path} is not a regular file.")
        staged = HIDDEN + name
        folder.discard(staged)
        folder.stage(present._replace(data=data), staged)
        try:
            if _exchange_names(folder, staged, name):
                displaced = folder.read(staged)
            else:
                displaced = folder.read(name)
                folder.rename(staged, name)
            os.fsync(folder.fd)
        finally:
            folder.discard(staged)
    return displaced.data if displaced else b""


def _exchange_names(folder: Folder, first: str, second: str) -> bool:
    """False where the system or the file system, such as NFS, cannot do that."""
    rename = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)
    if not rename:
        return False
    if rename(folder.fd, os.fsencode(first), folder.fd, os.fsencode(second), _RENAME_EXCHANGE) == 0:
        return True
    number = ctypes.get_errno()
    if number in (errno.EINVAL, errno.ENOSYS):
        return False
    raise OSError(number, os.strerror(number), f"{folder.path}/{second}")


def with_next_serial(serial_path: str, inventory: str, sign: Callable[[int], T]) -> tuple[int, T]:
    """Take the CA's next serial number, and sign with it. One that the server also took meanwhile is given up."""
    lowest = 0
    for dummy in range(ATTEMPTS):
        stored = int(read_file(serial_path, CRL_LIMIT), 16)
        serial, used = max(stored, lowest), _serials_in(inventory)
        while serial in used:
            serial += 1
        displaced = int(exchange(serial_path, b"%04X" % (serial + 1)), 16)
        lowest = max(displaced, serial + 1)
        if displaced != stored:
            continue
        signed = sign(serial)
        time.sleep(SETTLE_SECONDS)
        if serial not in _serials_in(inventory):
            return serial, signed
    raise RepairError(f"The CA signs so much that no serial number could be taken from {serial_path}. Run again.")


def add_to_inventory(inventory: str, serial: int, dates: list[int], subject: str) -> None:
    start, end = (time.strftime("%Y-%m-%dT%H:%M:%SUTC", time.gmtime(moment)) for moment in dates)
    line = f"0x{serial:04X} {start} {end} {subject}\n".encode()
    name = os.path.basename(inventory)
    with closing(Folder(os.path.dirname(inventory))) as folder:
        present = folder.read(name)
        if not present:
            folder.write(name, Content(line, 0o640))
            return
        if present.data and not present.data.endswith(b"\n"):
            line = b"\n" + line
        with open(os.open(name, os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW, dir_fd=folder.fd), "wb") as stream:
            stream.write(line)


def _serials_in(inventory: str) -> set[int]:
    text = read_file(inventory, CRL_LIMIT) if os.path.exists(inventory) else b""
    return {int(digits, 16) for digits in re.findall(rb"^0x([0-9A-Fa-f]+) ", text, re.MULTILINE)}
