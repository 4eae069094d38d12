# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether the file systems let the agent write. Nothing is written to find out. ruby/writing.rb sees the rest."""

from __future__ import annotations

import os
from pathlib import PurePath
from typing import TYPE_CHECKING

from .._node.files import READ_ONLY, file_system_problem, is_read_only

if TYPE_CHECKING:
    from .evidence import Config, Unwritable

_DENIED = "may not be written by the agent's user, or is immutable"


def obstacles(config: Config) -> list[Unwritable]:
    """What keeps a run from writing its files, making its folders or setting their modes. A cause is named once."""
    # What another login may not write says nothing about the agent.
    is_agents_user = os.geteuid() in (0, _owner(config["settings"]["hostprivkey"]))
    candidates = [_obstacle(path, is_agents_user) for path in config["written_paths"]]
    candidates += [
        _obstacle_to_mode(path, is_agents_user) for path in filter(os.path.exists, config.get("wrong_modes", ()))
    ]
    found: dict[tuple[int, str], Unwritable] = {}
    for obstacle in filter(None, candidates):
        found.setdefault((os.lstat(obstacle["path"]).st_dev, obstacle["reason"]), obstacle)
    return list(found.values())


def cannot_be_changed(path: str) -> bool:
    """Whether not even root could set the mode of this file or folder, or a dead link stands in the way to it."""
    if os.path.exists(path):
        return is_read_only(path) or (os.geteuid() == 0 and not os.access(path, os.W_OK))
    return any(os.path.islink(each) and not os.path.exists(each) for each in (path, *map(str, PurePath(path).parents)))


def _obstacle(path: str, is_agents_user: bool) -> Unwritable | None:
    folder = path
    while not os.path.isdir(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    try:
        reason = file_system_problem(folder, path)
    except OSError:
        return None  # This login may not look.
    if reason:
        return {"path": folder, "reason": reason}
    for place in (folder, path):
        if is_agents_user and os.path.exists(place) and _is_denied(place, is_folder=place == folder):
            return {"path": place, "reason": _DENIED}
    return None


def _obstacle_to_mode(path: str, is_agents_user: bool) -> Unwritable | None:
    """A mode takes no room, so a full file system does not stand in its way."""
    if is_read_only(path):
        return {"path": path, "reason": READ_ONLY}
    if is_agents_user and _is_denied(path, is_folder=os.path.isdir(path)):
        return {"path": path, "reason": _DENIED}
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
