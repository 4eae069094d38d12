# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Change files through open folders, so that a link planted by another user leads nowhere."""

from __future__ import annotations

import errno
import os
import stat
from contextlib import ExitStack, closing, suppress
from typing import Mapping, NamedTuple

from .attributes import read_attributes, write_attributes
from .files import CRL_LIMIT

HIDDEN = ".nodecert-"
_MAX_LINKS = 16
_HINTS = {
    errno.EPERM: " See with lsattr whether the file or its folder is immutable or append-only, and who owns them.",
    errno.EBUSY: " A file that is a mount point cannot be replaced: mount its folder instead.",
}


class RepairError(Exception):
    """A step cannot be taken. With a hold code, nothing has been changed."""

    def __init__(self, message: str, *, hold: str | None = None) -> None:
        super().__init__(message)
        self.hold = hold


class Obstacle(RepairError):
    """A file cannot be written or replaced. The agent's files are as they were."""

    def __init__(self, message: str, cause: OSError | None = None) -> None:
        if cause:
            message = f"{message}: {cause.strerror}.{_HINTS.get(cause.errno or 0, '')}"
        super().__init__(message, hold="rehearsal_failed")


class Content(NamedTuple):
    """A regular file's bytes, or a link's target.

    Without an owner, it gets the access of the file that it replaces. If there is none, it gets `mode` and its folder's
    owner. Without attributes, it has those of the file that it replaces.
    """

    data: bytes
    mode: int = 0o644
    owner: tuple[int, int] | None = None
    link: bool = False
    attributes: Mapping[str, bytes] | None = None

    def in_place_of(self, old: Content | None) -> Content:
        if self.link or not old or old.link:
            return self
        if not self.owner:
            return old._replace(data=self.data)
        return self if self.attributes is not None else self._replace(attributes=old.attributes)


def placeholder(size: int, mode: int = 0o644) -> Content:
    """Stands, in a rehearsal, for a file that is still to come. No file system can compress it."""
    return Content(os.urandom(size), mode)


class Folder:
    def __init__(self, path: str, *, create: Mapping[str, int] | None = None) -> None:
        """With `create`, missing folders are made: with the mode that it gives for their path, else 0755."""
        self.path = os.path.abspath(path)
        modes = None if create is None else {os.path.realpath(each): mode for each, mode in create.items()}
        self.fd, self.real_path = _walk(self.path, modes)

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
                raise Obstacle(f"{self.path}/{name} is not a regular file.")
            if status.st_size > CRL_LIMIT:
                raise Obstacle(f"{self.path}/{name} is too large to quarantine.")
            with open(fd, "rb", closefd=False) as stream:
                return Content(stream.read(), status.st_mode & 0o777, owner, attributes=read_attributes(fd))

    def target_of(self, name: str) -> str | None:
        """Where this link points, or None for anything but a link."""
        try:
            return os.readlink(name, dir_fd=self.fd)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EINVAL):
                raise
            return None

    def stage(self, content: Content, name: str) -> None:
        """Write a file that is not there yet, or leave nothing behind."""
        try:
            if content.link:
                os.symlink(os.fsdecode(content.data), name, dir_fd=self.fd)
                if os.geteuid() == 0:
                    os.chown(name, *(content.owner or _owner_of(self.fd)), dir_fd=self.fd, follow_symlinks=False)
                return
            with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=self.fd), "wb") as stream:
                stream.write(content.data)
                stream.flush()
                self._give_access(stream.fileno(), content)
                os.fsync(stream.fileno())
        except OSError as error:
            self.discard(name)
            raise Obstacle(f"Cannot write in {self.path}", error) from None

    def _give_access(self, fd: int, content: Content) -> None:
        if content.attributes is None:
            _give(fd, content.owner or _owner_of(self.fd), content.mode)
            return
        # The file takes the place of another, so a login that cannot give it away must not go on.
        if content.owner:
            os.fchown(fd, *content.owner)
        write_attributes(fd, content.attributes)
        os.fchmod(fd, content.mode)

    def rename(self, source: str, name: str) -> None:
        os.rename(source, name, src_dir_fd=self.fd, dst_dir_fd=self.fd)

    def write(self, name: str, content: Content) -> None:
        staged = HIDDEN + os.urandom(6).hex()
        self.stage(content, staged)
        try:
            self.rename(staged, name)
        except OSError as error:
            self.discard(staged)
            raise Obstacle(f"Cannot write in {self.path}", error) from None
        os.fsync(self.fd)

    def discard(self, name: str) -> None:
        with suppress(OSError):
            os.unlink(name, dir_fd=self.fd)


def place_of(path: str) -> str:
    """Where a file is kept, if root or this login has put it into another folder and linked to it. Otherwise `path`."""
    place = path
    folders: list[str] = []
    while os.path.islink(place) and _is_trusted(os.lstat(place)) and len(folders) < _MAX_LINKS:
        with closing(Folder(os.path.dirname(place))) as folder:
            folders.append(folder.real_path)
            place = os.path.join(folder.real_path, os.readlink(os.path.basename(place), dir_fd=folder.fd))
    if not folders or os.path.islink(place) or not os.path.isfile(place):
        return path
    with closing(Folder(os.path.dirname(place))) as folder:
        # A link within the folder is a second name for a file that has a use of its own.
        return path if folder.real_path == folders[0] else os.path.join(folder.real_path, os.path.basename(place))


def in_place_of_link(path: str, content: Content) -> Content:
    """A file that takes the place of a link is no more open than the file that the link led to."""
    if content.link or content.owner or not os.path.isfile(path):
        return content
    status = os.stat(path)
    owner = (status.st_uid, status.st_gid) if os.geteuid() == 0 else None
    return content._replace(mode=content.mode & status.st_mode, owner=owner, attributes=read_attributes(path))


def _is_trusted(link: os.stat_result) -> bool:
    return link.st_uid in (0, os.geteuid())


def _walk(path: str, create: Mapping[str, int] | None) -> tuple[int, str]:
    """Open a folder part by part, and follow only the links that root or this login made. Also gives its real path."""
    fd = os.open("/", os.O_RDONLY)
    here = "/"
    links = 0
    remaining = _parts_of(path)
    try:
        while remaining:
            name = remaining.pop(0)
            step = os.path.normpath(os.path.join(here, name))
            try:
                status = os.lstat(name, dir_fd=fd)
            except FileNotFoundError:
                if create is None:
                    raise
                child = _make_folder(fd, name, create.get(step, 0o755))
            else:
                if stat.S_ISLNK(status.st_mode):
                    links += 1
                    if not _is_trusted(status) or links > _MAX_LINKS:
                        raise Obstacle(f"{step} is a link that another user made, or a loop. It is not followed.")
                    target = os.readlink(name, dir_fd=fd)
                    remaining = _parts_of(target) + remaining
                    if target.startswith("/"):
                        remaining.insert(0, "/")
                    continue
                child = _open_folder(fd, name, last=not remaining)
            os.close(fd)
            fd, here = child, step
        return _open_folder(fd, ".", last=True), here
    except OSError as error:
        raise Obstacle(f"Cannot open or make {path}", error) from None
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
