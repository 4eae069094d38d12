# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Change files through open folders, so that a link planted by another user leads nowhere."""

from __future__ import annotations

import os
import stat
from contextlib import ExitStack, suppress
from typing import Mapping, NamedTuple

from .files import CRL_LIMIT

_MAX_LINKS = 16


class RepairError(Exception):
    """A step cannot be taken. With a hold code, nothing has been changed."""

    def __init__(self, message: str, *, hold: str | None = None) -> None:
        super().__init__(message)
        self.hold = hold


class Content(NamedTuple):
    """A regular file's bytes, or a link's target. Without an owner, a new file gets its folder's."""

    data: bytes
    mode: int = 0o644
    owner: tuple[int, int] | None = None
    link: bool = False


class Folder:
    def __init__(self, path: str, *, create: Mapping[str, int] | None = None) -> None:
        """With `create`, missing folders are made: with the mode that it gives for their path, else 0755."""
        self.path = os.path.abspath(path)
        self.fd = _walk(self.path, create)

    def close(self) -> None:
        os.close(self.fd)

    def read(self, name: str) -> Content | None:
        try:
            status = os.lstat(name, dir_fd=self.fd)
        except FileNotFoundError:
            return None
        owner = (status.st_uid, status.st_gid)
        if stat.S_ISLNK(status.st_mode):
            return Content(os.fsencode(os.readlink(name, dir_fd=self.fd)), owner=owner, link=True)
        with ExitStack() as stack:
            fd = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=self.fd)
            stack.callback(os.close, fd)
            if not stat.S_ISREG(status.st_mode) or not os.path.samestat(status, os.fstat(fd)):
                raise RepairError(f"{self.path}/{name} is not a regular file.")
            if status.st_size > CRL_LIMIT:
                raise RepairError(f"{self.path}/{name} is too large to quarantine.")
            with open(fd, "rb", closefd=False) as stream:
                return Content(stream.read(), status.st_mode & 0o777, owner)

    def stage(self, content: Content) -> str:
        """Write a hidden file for `commit`, or leave nothing behind."""
        name = f".nodecert-{os.urandom(6).hex()}"
        try:
            owner = content.owner or _owner_of(self.fd)
            if content.link:
                os.symlink(os.fsdecode(content.data), name, dir_fd=self.fd)
                if os.geteuid() == 0:
                    os.chown(name, *owner, dir_fd=self.fd, follow_symlinks=False)
                return name
            with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=self.fd), "wb") as stream:
                stream.write(content.data)
                stream.flush()
                _give(stream.fileno(), owner, content.mode)
                os.fsync(stream.fileno())
        except OSError as error:
            self.discard(name)
            raise RepairError(f"Cannot write in {self.path}: {error.strerror}.") from None
        return name

    def commit(self, staged: str, name: str) -> None:
        os.rename(staged, name, src_dir_fd=self.fd, dst_dir_fd=self.fd)

    def write(self, name: str, content: Content) -> None:
        self.commit(self.stage(content), name)
        os.fsync(self.fd)

    def discard(self, name: str) -> None:
        with suppress(OSError):
            os.unlink(name, dir_fd=self.fd)


def _walk(path: str, create: Mapping[str, int] | None) -> int:
    """Open a folder part by part, and follow only the links that root or this login made."""
    fd = os.open("/", os.O_RDONLY)
    here = "/"
    links = 0
    remaining = _parts_of(path)
    try:
        while remaining:
            name = remaining.pop(0)
            step = os.path.join(here, name)
            try:
                status = os.lstat(name, dir_fd=fd)
            except FileNotFoundError:
                if create is None:
                    raise
                child = _make_folder(fd, name, create.get(step, 0o755))
            else:
                if stat.S_ISLNK(status.st_mode):
                    links += 1
                    if status.st_uid not in (0, os.geteuid()) or links > _MAX_LINKS:
                        raise RepairError(f"{step} is a link that another user made, or a loop. It is not followed.")
                    target = os.readlink(name, dir_fd=fd)
                    remaining = _parts_of(target) + remaining
                    if target.startswith("/"):
                        remaining.insert(0, "/")
                    continue
                child = _open_folder(fd, name, last=not remaining)
            os.close(fd)
            fd, here = child, step
        return _open_folder(fd, ".", last=True)
    except OSError as error:
        raise RepairError(f"Cannot open or make {path}: {error.strerror}.") from None
    finally:
        os.close(fd)


def _parts_of(path: str) -> list[str]:
    return [part for part in path.split("/") if part]


def _open_folder(parent: int, name: str, *, last: bool) -> int:
    # O_PATH passes through a folder that this login may enter but not list.
    access = os.O_RDONLY if last else getattr(os, "O_PATH", os.O_RDONLY)
    return os.open(name, access | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)


def _make_folder(parent: int, name: str, mode: int) -> int:
    with suppress(FileExistsError):
        os.mkdir(name, 0o700, dir_fd=parent)
    fd = _open_folder(parent, name, last=True)
    # A private folder stays this login's; the others are the agent's, like their parent.
    if mode != 0o700 and os.fstat(fd).st_uid == os.geteuid():
        _give(fd, _owner_of(parent), mode)
    return fd


def _owner_of(fd: int) -> tuple[int, int]:
    status = os.fstat(fd)
    return status.st_uid, status.st_gid


def _give(fd: int, owner: tuple[int, int], mode: int) -> None:
    try:
        os.fchown(fd, *owner)
    except PermissionError:
        if os.geteuid() == 0:
            raise
    os.fchmod(fd, mode)
