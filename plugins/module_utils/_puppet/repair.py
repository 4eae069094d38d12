# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A POSIX node's part in a Puppet repair. Each public method is one step.

The controller says which files a step concerns, and ruby/steps.rb makes and proves their content. Here is only what
differs on Windows: the agent's locks and daemon, links, modes, and the way to replace a file.
"""

from __future__ import annotations

import hashlib
import os
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Callable, Mapping, cast

from .._node import journal
from .._node.files import CRL_LIMIT, FileProblem, read_file
from .._node.folders import Content, Obstacle, RepairError, place_of, placeholder
from .._node.quarantine import Quarantine, read_private
from . import daemon
from .between_runs import Pause, await_agent
from .ruby_script import ScriptError, run_script
from .settings import read_config

if TYPE_CHECKING:
    from .._node.orders import StepResult
    from .step_types import AgentFile, Prepared, QuarantineResult, StepArguments

_REPLACEABLE = ("hostprivkey", "hostcert", "localcacert", "hostcrl", "config")
_SECONDS_FOR_A_KEY = 300
_SECONDS_TO_RESTART = 60


class Repair:
    def __init__(self, arguments: StepArguments, script: str) -> None:
        self._arguments, self._script = arguments, script
        self._settings, self._files = arguments["settings"], arguments["files"]
        self.name: str = self._settings["certname"]
        self.root = journal.root_beside(self._settings["ssldir"])

    def require_unchanged(self) -> None:
        """Wait for a running agent, then make sure that the plan is still about these files."""
        timeout = self._arguments["lock_timeout"]
        lock = await_agent(self._settings, timeout)
        if lock:
            raise RepairError(f"An agent run still holds {lock} after {timeout} s.", hold="agent_busy")
        for path, digest in self._arguments["digests"].items():
            if _digest_of(path) != digest:
                raise RepairError(f"{path} changed after the node was examined.", hold="plan_changed")

    def quarantine(self, store: Quarantine) -> QuarantineResult:
        """Do all that can fail on the node while the CA is still untouched."""
        arguments, ssldir = self._arguments, self._settings["ssldir"]
        made: Prepared = {"keep": {}, "sizes": {}, "result": {"changed": False}}
        if arguments["needs_ruby"]:
            made = cast("Prepared", self._ruby("prepare", store, _SECONDS_FOR_A_KEY))
        kept = {name: text.encode() for name, text in {**arguments["keep"], **made["keep"]}.items()}
        if arguments["staged_key"]:
            kept[journal.NEW_KEY] = read_private(arguments["staged_key"])
        store.rehearse(
            self._changes(lambda file: placeholder(_rehearsed_size(file, made["sizes"])).data),
            at_once=True,
            folder_modes={ssldir: 0o771, os.path.join(ssldir, "private_keys"): 0o750},
            also_kept=[len(data) for data in kept.values()],
        )
        store.open()
        for name, data in kept.items():
            store.keep(name, data)
        return made["result"]

    def request(self, store: Quarantine) -> StepResult:
        self._ruby("submit", store)
        return {"changed": True}

    def fetch(self, store: Quarantine) -> StepResult:
        store.keep(self._files[0]["staged"], self._arguments["certificate"].encode())
        return {"changed": True}

    def prove(self, store: Quarantine) -> StepResult:
        self._ruby("prove", store, self._arguments["max_lag"])
        return {"changed": False}

    def swap(self, store: Quarantine) -> StepResult:
        arguments, settings = self._arguments, self._settings
        if all(file["setting"] != "config" for file in self._files):
            return self._install(store)
        config = read_config(arguments["puppet_config"], arguments["puppet_settings"])
        with ExitStack() as stack:
            pause = Pause(config, settings["config"], settings, stack)

            def await_pause() -> None:
                pause.begin(arguments["lock_timeout"])
                if _digest_of(settings["config"]) != arguments["config_digest"]:
                    raise RepairError(f"{settings['config']} changed after the node was examined.")

            result = self._install(store, await_pause)
            pause.end(arguments["reread"])
        return result

    def install_trust(self, store: Quarantine) -> StepResult:
        return self._install(store)

    def restart(self, store: Quarantine) -> StepResult:
        """Windows has no such step, since its service starts a new agent for each run."""
        config = read_config(self._arguments["puppet_config"], self._arguments["puppet_settings"])
        running = daemon.find_old(config.evidence, config.pid_files)
        timeout = self._arguments["lock_timeout"] + _SECONDS_TO_RESTART
        if running and not daemon.restart(running, timeout):
            raise RepairError(f"The agent's daemon, process {running['pid']}, has not restarted after {timeout:g} s.")
        return {"changed": running is not None}

    def _install(self, store: Quarantine, when_ready: Callable[[], None] | None = None) -> StepResult:
        changes = self._changes(lambda file: store.kept(file["staged"]))
        replaced = store.replace(changes, at_once=True, when_ready=when_ready)
        return {"changed": bool(replaced), "quarantine": store.path if replaced else None}

    def _changes(self, data_of: Callable[[AgentFile], bytes]) -> dict[str, Content | None]:
        changes: dict[str, Content | None] = {}
        for file in self._files:
            # A link to a bundle or a CRL may lead to the system's or the CA's own, which is not ours to change.
            path = file["path"] if file["setting"] in ("localcacert", "hostcrl") else place_of(file["path"])
            self._require_own_file(file["setting"], path)
            if file["outdates"]:
                changes[file["outdates"]] = None
            changes[path] = Content(data_of(file), 0o640 if file["is_private"] else 0o644)
        return changes

    def _require_own_file(self, name: str, path: str) -> None:
        """A file that another setting leads to would lose what the agent reads there."""
        place = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        for other, its_path in self._settings.items():
            if other != name and other in _REPLACEABLE and os.path.realpath(str(its_path)) == place:
                raise Obstacle(f"{name} and {other} both lead to {place}. Give each a copy of its own.")

    def _ruby(self, command: str, store: Quarantine, more_seconds: float = 0) -> dict[str, Any]:
        arguments = self._arguments
        config = read_config(arguments["puppet_config"], arguments["puppet_settings"])
        order = {**arguments, "command": command, "quarantine": store.path, "launch": config.launch}
        try:
            seconds = 30 + 4 * arguments["timeout"] + more_seconds
            return run_script(config.evidence["ruby"], self._script, order, seconds=seconds)
        except ScriptError as error:
            raise RepairError(str(error)) from None


def _rehearsed_size(file: AgentFile, measured: Mapping[str, int | None]) -> int:
    present = os.path.getsize(file["path"]) if os.path.isfile(file["path"]) else 0
    return (measured.get(file["setting"]) or file["size"] or present) + file["growth"]


def _digest_of(path: str) -> str | None:
    try:
        return hashlib.sha256(read_file(path, CRL_LIMIT)).hexdigest()
    except FileProblem:
        return None
