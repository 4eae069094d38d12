# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What can stand in the way of a write or a rename, for real. Each lasts as long as its context."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .processes import require_sandbox


@contextmanager
def flagged(path: Path, flag: str) -> Iterator[None]:
    """With `i` it is immutable, and with `a` append-only."""
    subprocess.run(["chattr", f"+{flag}", path], check=True)
    try:
        yield
    finally:
        subprocess.run(["chattr", f"-{flag}", path], check=True)


@contextmanager
def mounted(path: Path, *options: str | Path) -> Iterator[None]:
    """Without options, the file or folder is bound onto itself."""
    require_sandbox()
    subprocess.run(["mount", *(options or ("--bind", path)), path], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--recursive", path], check=True)


@contextmanager
def read_only(folder: Path) -> Iterator[None]:
    with mounted(folder, "--bind", "-o", "ro", folder):
        yield


@contextmanager
def small_disk(folder: Path, *, spare: int | None = None, spare_inodes: int | None = None) -> Iterator[None]:
    """The folder's files move to a disk of their own, which has only so much left."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as copy:
        subprocess.run(["cp", "--archive", f"{folder}/.", copy], check=True)
        with mounted(folder, "-t", "tmpfs", "-o", "size=8m,nr_inodes=200", "tmpfs"):
            subprocess.run(["cp", "--archive", f"{copy}/.", folder], check=True)
            if spare is not None:
                fill(folder, spare=spare)
            if spare_inodes is not None:
                for number in range(os.statvfs(folder).f_ffree - spare_inodes):
                    (folder / f"filler-{number}").touch()
            yield


def fill(folder: Path, *, spare: int = 0) -> None:
    room = os.statvfs(folder)
    (folder / "filler").write_bytes(bytes(room.f_bavail * room.f_frsize - spare))
