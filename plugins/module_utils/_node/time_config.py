# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Where and how each time service is told of time servers. Nothing that the operator has written is removed."""

from __future__ import annotations

import os
import re
from contextlib import closing
from typing import NamedTuple, Sequence

from .clock_setter import ClockError
from .files import CONFIG_LIMIT, read_file
from .folders import Content, Folder

_BEGIN, _END = "# BEGIN nodecert.enrolment", "# END nodecert.enrolment"
_OWN_BLOCK = re.compile(rf"^{_BEGIN}\r?\n.*?^{_END}\r?\n?".encode(), re.MULTILINE | re.DOTALL)
_OWN_FILE = "nodecert.conf"
_CHRONY_FILES = ("/etc/chrony/chrony.conf", "/etc/chrony.conf")
_NTPD_FILES = ("/etc/ntpsec/ntp.conf", "/etc/ntp.conf")
_TIMESYNCD_FOLDER = "/etc/systemd/timesyncd.conf.d"


class Edit(NamedTuple):
    path: str
    # This is None if there was no such file.
    before: bytes | None
    after: bytes


def edit_for(service: str | None, servers: Sequence[str]) -> Edit:
    if service == "timesyncd":
        # The empty value clears the list, whose silent servers would each be waited for first.
        return _edit(os.path.join(_TIMESYNCD_FOLDER, _OWN_FILE), ["[Time]", "NTP=", f"NTP={' '.join(servers)}"])
    lines = [f"server {server} iburst" for server in servers]
    path = _first_file(_CHRONY_FILES if service == "chrony" else _NTPD_FILES)
    config = _OWN_BLOCK.sub(b"", read_file(path, CONFIG_LIMIT))
    if service == "chrony":
        # A file of our own spares the package's upgrades a conflict.
        folder = re.search(rb"^[ \t]*confdir[ \t]+(/etc/\S+)", config, re.MULTILINE)
        return _edit(os.path.join(os.fsdecode(folder[1]), _OWN_FILE) if folder else path, lines)
    # Debian's ntpsec follows no server at all until three agree.
    quorum = re.findall(rb"^[ \t]*tos[^#\n]*\bminsane[ \t]+([0-9]+)", config, re.MULTILINE)
    if quorum and int(quorum[-1]) > len(servers):
        lines.append(f"tos minsane {len(servers) // 2 + 1}")
    return _edit(path, lines)


def write(path: str, content: bytes | None) -> None:
    """Replace the file in one step, with its owner, mode and SELinux label. None removes it."""
    if content is None:
        os.unlink(path)
        return
    name = os.path.basename(path)
    with closing(Folder(os.path.dirname(path), create={})) as folder:
        folder.write(name, Content(content).in_place_of(folder.read(name)))


def _first_file(paths: Sequence[str]) -> str:
    for path in paths:
        if os.path.exists(path):
            return path
    raise ClockError(f"The time service has no configuration at {' or '.join(paths)}")


def _edit(path: str, lines: Sequence[str]) -> Edit:
    """Put the lines at the file's end, in place of any that an earlier repair has put there."""
    path = os.path.realpath(path)
    before = read_file(path, CONFIG_LIMIT) if os.path.exists(path) else None
    kept = _OWN_BLOCK.sub(b"", before or b"")
    if kept and not kept.endswith(b"\n"):
        kept += b"\n"
    return Edit(path, before, kept + "\n".join([_BEGIN, *lines, _END, ""]).encode())
