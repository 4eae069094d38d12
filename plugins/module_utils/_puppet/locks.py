# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The agent's own lock files."""

from __future__ import annotations

import os
import time
from typing import Any, Mapping

from .._node import programs
from .._node.files import CONFIG_LIMIT, FileProblem, read_file


def await_agent(settings: Mapping[str, Any], timeout: float) -> str | None:
    """Wait for a running agent to end. Returns the lock that it still holds, if any."""
    deadline = time.monotonic() + timeout
    while True:
        held = [path for path in (settings["agent_catalog_run_lockfile"], settings["ssl_lockfile"]) if _is_held(path)]
        if not held or time.monotonic() >= deadline:
            return held[0] if held else None
        time.sleep(0.5)


def _is_held(path: str) -> bool:
    """As for the agent, a lock is stale unless its process is alive and is Puppet."""
    try:
        pid = int(read_file(path, CONFIG_LIMIT))
    except (FileProblem, ValueError):
        return False
    try:
        command = read_file(f"/proc/{pid}/cmdline", CONFIG_LIMIT).decode("utf-8", "replace")
    except FileProblem:
        command = "" if os.path.isdir("/proc/self") else programs.run("ps", "-p", str(pid), "-o", "args=").text
    return "puppet" in command
