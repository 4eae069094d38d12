# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a kubelet requires of its machine only when it starts. One that runs goes on without it."""

from __future__ import annotations

import json
import os
import socket
from contextlib import suppress

from .._node.files import CONFIG_LIMIT, FileProblem, read_file
from .layouts import Setup

_SWAPS = "/proc/swaps"
_CHECKPOINTS = ("cpu_manager_state", "memory_manager_state")
_CONNECT_SECONDS = 2


def start_problems(setup: Setup) -> list[str]:
    """Each ends a sentence that begins with "It cannot start:". Only a process shows the settings for certain."""
    if setup.source != "process":
        return []
    problems = []
    if setup.refuses_swap and _has_swap():
        problems.append("swap is on, and failSwapOn is not false.")
    scheme, dummy, path = setup.runtime_endpoint.partition("://")
    # A kubelet in a container may have a socket that the host does not see.
    if scheme == "unix" and _is_dead(path) and _is_dead(f"{setup.process}/root{os.path.realpath(path)}"):
        problems.append(f"no container runtime listens at {path}.")
    checkpoints = [os.path.join(setup.root_dir, name) for name in _CHECKPOINTS]
    return problems + [f"its checkpoint {path} is damaged." for path in filter(_is_damaged, checkpoints)]


def _is_damaged(checkpoint: str) -> bool:
    """The kubelet makes a missing one anew."""
    try:
        json.loads(read_file(checkpoint, CONFIG_LIMIT))
    except FileProblem:
        return False
    except ValueError:
        return True
    return False


def _has_swap() -> bool:
    with suppress(OSError), open(_SWAPS, "rb") as stream:
        return len(stream.read().strip().splitlines()) > 1  # The first line is the heading.
    return False


def _is_dead(path: str) -> bool:
    """Any other error, such as that of a login without root, shows nothing."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_CONNECT_SECONDS)
        try:
            connection.connect(path)
        except OSError as error:
            return isinstance(error, (FileNotFoundError, ConnectionRefusedError))
    return False
