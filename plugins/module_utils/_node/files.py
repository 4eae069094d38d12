# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a file without ever hanging on it or swallowing it whole."""

from __future__ import annotations

import os
import stat

MIB = 1024 * 1024
CONFIG_LIMIT = 1 * MIB
PEM_LIMIT = 1 * MIB
CRL_LIMIT = 64 * MIB
READ_ONLY = "is on a read-only file system"


class FileProblem(Exception):
    """A file that cannot be used. The state is missing, unreadable, not_a_file or too_large."""

    def __init__(self, state: str, message: str) -> None:
        super().__init__(message)
        self.state = state


def read_file(path: str, limit: int) -> bytes:
    try:
        # Looked at first, because merely opening a device can have effects.
        _require_regular(path, os.stat(path), limit)
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as stream:
            status = os.fstat(stream.fileno())
            _require_regular(path, status, limit)
            # A read allocates all that it asks for.
            data = stream.read(status.st_size + 1)
            if len(data) > status.st_size:
                data += stream.read(limit - status.st_size)
    except (FileNotFoundError, NotADirectoryError):
        raise FileProblem("missing", f"{path} does not exist") from None
    except PermissionError:
        raise FileProblem("unreadable", f"{path} may not be read by this login") from None
    except OSError as error:
        raise FileProblem("not_a_file", f"{path} cannot be read: {error.strerror}") from None
    except ValueError:
        raise FileProblem("not_a_file", f"{path!r} is not a valid path") from None
    # A file may have grown meanwhile, and those under /proc state no size.
    _require_within(path, len(data), limit)
    return data


def list_folder(folder: str) -> list[str]:
    """The names in a folder, in order. One that cannot be listed has none."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _require_regular(path: str, status: os.stat_result, limit: int) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise FileProblem("not_a_file", f"{path} is not a regular file")
    _require_within(path, status.st_size, limit)


def _require_within(path: str, size: int, limit: int) -> None:
    if size > limit:
        raise FileProblem("too_large", f"{path} is larger than the limit of {limit // MIB} MiB")


def state_folder(name: str) -> str:
    """Where a delegate keeps what it must remember between runs."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(state, "nodecert", name)


def is_read_only(path: str) -> bool:
    return bool(os.statvfs(path).f_flag & os.ST_RDONLY)


def file_system_problem(folder: str, path: str = "") -> str | None:
    """Say why no file could be written in the folder, or `path` not anew. Raises OSError."""
    if is_read_only(folder):
        return READ_ONLY
    status = os.statvfs(folder)
    is_root = os.geteuid() == 0
    # Some file systems count no inodes, or no blocks.
    if status.f_files and not (status.f_ffree if is_root else status.f_favail):
        return "is on a file system that has no inode left"
    free = (status.f_bfree if is_root else status.f_bavail) * status.f_frsize
    # A new file is written beside the old one, while a lock takes a block.
    needed = status.f_frsize + (os.path.getsize(path) if os.path.isfile(path) else 0)
    if status.f_blocks and free < needed:
        return f"is on a full file system ({free // 1024} KiB are free)"
    return None
