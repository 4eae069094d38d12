# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether the agent could write its files. Nothing is written to find out."""

from __future__ import annotations

import os
from typing import Iterable, TypedDict

from .._node.files import list_folder


class Obstacle(TypedDict):
    path: str
    reason: str


def obstacles(paths: Iterable[str], *, key_file: str) -> list[Obstacle]:
    """`paths` are the files that every run writes, and as FOLDER/. those that it would make. A cause is named once."""
    # What another login may not write says nothing about the agent.
    is_agents_user = os.geteuid() in (0, _owner(key_file))
    found: dict[tuple[int, str], Obstacle] = {}
    # A key on a volume that is not mounted is not lost, and a new one would be hidden when that comes back.
    absent_key = None if list_folder(os.path.dirname(os.path.realpath(key_file))) else dead_link(key_file)
    for obstacle in filter(None, (absent_key, *(_obstacle(path, is_agents_user) for path in paths))):
        found.setdefault((os.lstat(obstacle["path"]).st_dev, obstacle["reason"]), obstacle)
    return list(found.values())


def dead_link(path: str) -> Obstacle | None:
    """Return the link that leads nowhere, at this path or above it."""
    while not os.path.exists(path) and path != os.path.dirname(path):
        if os.path.islink(path):
            return {"path": path, "reason": f"is a link to {os.readlink(path)}, which does not exist"}
        path = os.path.dirname(path)
    return None


def _obstacle(path: str, is_agents_user: bool) -> Obstacle | None:
    link = dead_link(os.path.dirname(path))
    if link:
        return link
    if os.path.isdir(path) and not path.endswith("/."):
        return {"path": path, "reason": "is a folder, where a file belongs"}
    folder = path
    while not os.path.isdir(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    try:
        reason = _problem_of_file_system(folder, path)
    except OSError:
        return None  # This login may not look.
    if reason:
        return {"path": folder, "reason": reason}
    for place in (folder, path):
        if is_agents_user and os.path.exists(place) and _is_denied(place, is_folder=place == folder):
            return {"path": place, "reason": "may not be written by the agent's user, or is immutable"}
    return None


def _problem_of_file_system(folder: str, path: str) -> str | None:
    status = os.statvfs(folder)
    if status.f_flag & os.ST_RDONLY:
        return "is on a read-only file system"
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


def _is_denied(path: str, *, is_folder: bool) -> bool:
    """Root is denied only what is immutable. Another user's agent replaces its files, and mends its own folders."""
    if os.access(path, os.W_OK):
        return False
    return os.geteuid() == 0 or (is_folder and _owner(path) != os.geteuid())


def _owner(path: str) -> int | None:
    try:
        return os.stat(path).st_uid
    except OSError:
        return None
