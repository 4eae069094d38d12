# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Change puppet.conf and the SSL files at a moment when no agent would mix the old with the new.

A single run reads puppet.conf as it starts and its SSL files later, both before it takes its lock. A daemon reads its
SSL files for each run, but puppet.conf only every `filetimeout`.
"""

from __future__ import annotations

import os
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Collection, Iterator, Literal

from .._node import programs
from .._node.files import CONFIG_LIMIT, FileProblem, read_file
from .._node.folders import RepairError
from . import daemon
from .ruby_script import environment_of
from .settings import AgentConfig, read_config

if TYPE_CHECKING:
    from .evidence import Settings

# Far less than Ruby needs to load Puppet, so a run that was not there at the last look has read nothing yet.
_LOOK_SECONDS = 0.05
_SECONDS_TO_RESTART = 60
# An agent that has just read the lock asks `ps` about its process, and logs an error if that has ended by then.
_SECONDS_AFTER_RELEASE = 3


class Pause:
    """`begin` comes just before the files change, and `end` after. A daemon's run between the two is skipped."""

    def __init__(self, config: AgentConfig, path: str, settings: Settings, stack: ExitStack) -> None:
        self._config, self._path, self._settings, self._stack = config, path, settings, stack
        self._lock = settings["agent_catalog_run_lockfile"]

    def begin(self, timeout: float) -> None:
        has_daemon = daemon.flags(self._path) is not None
        deadline = time.monotonic() + timeout
        earlier = runs = daemon.single_runs(self._path)
        while runs & earlier or await_agent(self._settings, 0):
            if time.monotonic() > deadline:
                raise RepairError(f"An agent run has not ended after {timeout:g} s, so its files stay as they are.")
            time.sleep(_LOOK_SECONDS)
            earlier, runs = runs, daemon.single_runs(self._path)
        if has_daemon:
            self._hold_lock()

    def end(self, reread: float | Literal["restart"]) -> None:
        """`reread` is the time within which a daemon has the new settings, unless it must be restarted for that."""
        if daemon.flags(self._path) is None:
            return
        if reread != "restart":
            time.sleep(reread)
            return
        running = daemon.find(self._config.evidence, self._config.pid_files)
        if not running or not daemon.restart(running, _SECONDS_TO_RESTART):
            raise RepairError("The agent's daemon has not restarted, and so has its old server. Restart its service.")

    def _hold_lock(self) -> None:
        """The agent respects a lock whose process looks like Puppet. This one ends with ours, even at a kill."""
        ruby = self._config.evidence["ruby"]
        if not ruby:
            raise RepairError("The agent's Ruby was not found. Is Puppet installed?")
        holder = subprocess.Popen(  # pylint: disable=consider-using-with
            [ruby, "--disable-gems", "-e", "STDIN.read", "puppet"], stdin=subprocess.PIPE, env=environment_of(ruby)
        )
        self._stack.enter_context(holder)
        self._stack.callback(time.sleep, _SECONDS_AFTER_RELEASE)
        self._release()
        with suppress(FileNotFoundError, FileExistsError), open(self._lock, "x", encoding="ascii") as stream:
            stream.write(str(holder.pid))
            self._stack.callback(self._release)

    def _release(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._lock)


@contextmanager
def restoring(paths: Collection[str], puppet_config: str | None, timeout: float) -> Iterator[None]:
    """Keep the agent from running while these files are put back, and restart a daemon that would miss them."""
    config = read_config(puppet_config, {})
    found = config.evidence
    if found["state"] != "ok" or not found["ruby"]:
        yield  # No agent can run.
        return
    path, settings = found["path"] or found["searched"][0], found["settings"]
    with ExitStack() as stack:
        pause = Pause(config, path, settings, stack)
        pause.begin(timeout)
        yield
        if os.path.realpath(path) in map(os.path.realpath, paths) or daemon.find_old(found, config.pid_files):
            pause.end("restart")


def await_agent(settings: Settings, timeout: float) -> str | None:
    """Wait for a running agent to end. Returns the lock file that it still holds, if any."""
    deadline = time.monotonic() + timeout
    locks = (settings["agent_catalog_run_lockfile"], settings["ssl_lockfile"])
    while True:
        held = [path for path in locks if _is_held(path)]
        if not held:
            return None
        if time.monotonic() >= deadline:
            return held[0]
        time.sleep(0.5)


def _is_held(lock: str) -> bool:
    """As for the agent, a lock is stale unless its process is alive and is Puppet."""
    try:
        pid = int(read_file(lock, CONFIG_LIMIT))
    except (FileProblem, ValueError):
        return False
    if not os.path.isdir("/proc/self"):
        return "puppet" in programs.run("ps", "-p", str(pid), "-o", "args=").text
    try:
        return b"puppet" in read_file(f"/proc/{pid}/cmdline", CONFIG_LIMIT)
    except FileProblem:
        return False
