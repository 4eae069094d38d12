# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hand a private key to code that wants a path, without writing it to a disk."""

from __future__ import annotations

import os
from contextlib import contextmanager
from typing import Iterator, NamedTuple


class MemoryFile(NamedTuple):
    fd: int
    path: str


@contextmanager
def in_memory(data: bytes) -> Iterator[MemoryFile]:
    # Pythons built against an old C library lack memfd_create. A nameless file in /dev/shm is the same thing.
    fd = (
        os.memfd_create("nodecert")
        if hasattr(os, "memfd_create")
        else os.open("/dev/shm", os.O_TMPFILE | os.O_RDWR, 0o600)
    )
    with open(fd, "wb") as stream:
        stream.write(data)
        stream.flush()
        yield MemoryFile(fd, f"/proc/self/fd/{fd}")
