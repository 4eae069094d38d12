# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hand a private key to code that wants a path, without writing it to a disk."""

from __future__ import annotations

import os
import ssl
from contextlib import contextmanager
from typing import Iterator, NamedTuple


class MemoryFile(NamedTuple):
    fd: int
    path: str


def _nameless_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("nodecert")
    # A Python that was built against an old C library lacks memfd_create.
    return os.open("/dev/shm", os.O_TMPFILE | os.O_RDWR, 0o600)


@contextmanager
def in_memory(data: bytes) -> Iterator[MemoryFile]:
    fd = _nameless_file()
    with open(fd, "wb") as stream:
        stream.write(data)
        stream.flush()
        yield MemoryFile(fd, f"/proc/self/fd/{fd}")


def load_credential(context: ssl.SSLContext, credential: bytes) -> None:
    """The credential is a certificate and its key, as PEM."""
    with in_memory(credential) as file:
        context.load_cert_chain(file.path, password=b"")
