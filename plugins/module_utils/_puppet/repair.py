# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The node's part in a Puppet repair. Each public method is one step, and repair.psm1 has its twin.

Everything new waits in the quarantine folder until the agent's library has proved it.
"""

from __future__ import annotations

import json
import os
from contextlib import ExitStack
from typing import Any, Callable, Mapping, Sequence

from .._node import journal, x509
from .._node.files import CRL_LIMIT, FileProblem, read_file
from .._node.folders import Content, Obstacle, RepairError, place_of, placeholder
from .._node.quarantine import Quarantine, read_private
from . import daemon
from .between_runs import Pause, await_agent
from .ruby_script import ScriptError, run_script
from .settings import read_config

_REQUEST = "request.pem"
_STAGED = {
    "hostprivkey": journal.NEW_KEY,
    "hostcert": "new-certificate.pem",
    "localcacert": "new-bundle.pem",
    "hostcrl": "new-crl.pem",
    "config": "new-puppet.conf",
}
# The public key and the request that the agent may have saved go with the old key and certificate.
_OUTDATES = {"hostprivkey": "hostpubkey", "hostcert": "hostcsr"}
_SECONDS_FOR_A_KEY = 300
_SECONDS_TO_RESTART = 60
# What the CA adds to a request to make a certificate, or to its CRL while a repair runs, with room to spare.
_GROWTH_BYTES = 4096


class Repair:
    def __init__(self, arguments: Mapping[str, Any], script: str) -> None:
        self._arguments, self._script = arguments, script
        self._settings = arguments["settings"]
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

    def quarantine(self, store: Quarantine) -> dict[str, Any]:
        """Do all that can fail on the node while the CA is still untouched."""
        arguments = self._arguments
        names = arguments["rehearse"]
        made = {}
        if arguments["identity"] or "hostcrl" in names:
            made = self._ruby("prepare", _SECONDS_FOR_A_KEY, measure_crl="hostcrl" in names)
        self._rehearse(store, names, made)
        store.open()
        if arguments["previous_certificate"]:
            store.keep(journal.PREVIOUS_CERTIFICATE, arguments["previous_certificate"].encode())
        if arguments["ticket"]:
            store.keep(journal.TICKET, json.dumps(arguments["ticket"]).encode())
        if arguments["staged_key"]:
            store.keep(journal.NEW_KEY, read_private(arguments["staged_key"]))
        if not arguments["identity"]:
            return {"changed": False}
        store.keep(journal.NEW_KEY, made["key"].encode())
        store.keep(_REQUEST, made["request"].encode())
        request = made["request"] if arguments["hand_over"] else None
        return {"changed": True, "key_sha256": made["key_sha256"], "request": request, "quarantine": store.path}

    def request(self, store: Quarantine) -> dict[str, Any]:
        self._ruby("submit", request_file=store.path_of(_REQUEST))
        return {"changed": True}

    def fetch(self, store: Quarantine) -> dict[str, Any]:
        store.keep(_STAGED["hostcert"], self._arguments["certificate"].encode())
        return {"changed": True}

    def prove(self, store: Quarantine) -> dict[str, Any]:
        """`staged` names the files that are to be replaced. For the others, the agent's present ones are tried."""
        staged = self._arguments["staged"]
        if "localcacert" in staged:
            store.keep(_STAGED["localcacert"], self._arguments["bundle"].encode())
        files = {name: self._settings[name] for name in _STAGED if name != "config"}
        for name in staged:
            files[name] = store.path_of(_STAGED[name])
        crl_file = files["hostcrl"] if "hostcrl" in staged else None
        self._ruby("prove", self._arguments["max_lag"], files=files, crl_file=crl_file)
        return {"changed": False}

    def swap(self, store: Quarantine) -> dict[str, Any]:
        arguments, settings = self._arguments, self._settings
        if "config" not in arguments["staged"]:
            return self._install(store)
        config = read_config(arguments["puppet_config"], arguments["puppet_settings"])
        with ExitStack() as stack:
            pause = Pause(config, settings["config"], settings["agent_catalog_run_lockfile"], stack)

            def await_pause() -> None:
                pause.begin(lambda: bool(await_agent(settings, 0)), arguments["lock_timeout"])
                if _digest_of(settings["config"]) != arguments["config_digest"]:
                    raise RepairError(f"{settings['config']} changed after the node was examined.")

            result = self._install(store, await_pause)
            pause.end(arguments["reread"])
        return result

    def install_trust(self, store: Quarantine) -> dict[str, Any]:
        return self._install(store)

    def restart(self, store: Quarantine) -> dict[str, Any]:
        """Windows has no such step, since its service starts a new agent for each run."""
        config = read_config(self._arguments["puppet_config"], self._arguments["puppet_settings"])
        running = daemon.find_old(config.evidence, config.pid_files)
        timeout = self._arguments["lock_timeout"] + _SECONDS_TO_RESTART
        if running and not daemon.restart(running, timeout):
            raise RepairError(f"The agent's daemon, process {running['pid']}, has not restarted after {timeout:g} s.")
        return {"changed": running is not None}

    def _install(self, store: Quarantine, when_ready: Callable[[], None] | None = None) -> dict[str, Any]:
        contents = {name: store.kept(_STAGED[name]) for name in self._arguments["staged"]}
        files = store.replace(self._changes(contents), at_once=True, when_ready=when_ready)
        return {"changed": bool(files), "quarantine": store.path if files else None}

    def _rehearse(self, store: Quarantine, names: Sequence[str], made: Mapping[str, Any]) -> None:
        settings = self._settings

        def size_of(name: str) -> int:
            return os.path.getsize(settings[name]) if os.path.isfile(settings.get(name, "")) else 0

        sizes = {
            "hostprivkey": len(made.get("key", "")) or _GROWTH_BYTES,
            "hostcert": max(len(made.get("request", "")), size_of("hostcert")) + _GROWTH_BYTES,
            "localcacert": len(self._arguments["bundle"]),
            # An old master shows its CRL only to a node that it accepts.
            "hostcrl": (made.get("crl_bytes") or size_of("hostcrl")) + _GROWTH_BYTES,
            "config": size_of("config") + _GROWTH_BYTES,
        }
        store.rehearse(
            self._changes({name: placeholder(sizes[name]).data for name in names}),
            at_once=True,
            folder_modes={settings["ssldir"]: 0o771, os.path.join(settings["ssldir"], "private_keys"): 0o750},
            # The request, the previous certificate, the ticket and the goal.
            also_kept=[sizes["hostcert"], sizes["hostcert"], _GROWTH_BYTES, _GROWTH_BYTES],
        )

    def _changes(self, contents: Mapping[str, bytes]) -> dict[str, Content | None]:
        """`contents` has the new files by their settings."""
        changes: dict[str, Content | None] = {}
        for name, data in contents.items():
            path = self._settings[name]
            # A link to a bundle or a CRL may lead to the system's or the CA's own, which is not ours to change.
            if name not in ("localcacert", "hostcrl"):
                path = place_of(path)
            self._require_own_file(name, path)
            if name in _OUTDATES:
                changes[self._settings[_OUTDATES[name]]] = None
            changes[path] = Content(data, 0o640 if name == "hostprivkey" else 0o644)
        return changes

    def _require_own_file(self, name: str, path: str) -> None:
        """A file that another setting leads to would lose what the agent reads there."""
        place = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        for other in _STAGED:
            if other != name and other in self._settings and os.path.realpath(self._settings[other]) == place:
                raise Obstacle(f"{name} and {other} both lead to {place}. Give each a copy of its own.")

    def _ruby(self, command: str, more_seconds: float = 0, **more: Any) -> dict[str, Any]:
        arguments = self._arguments
        config = read_config(arguments["puppet_config"], arguments["puppet_settings"])
        order = {**arguments, **more, "command": command, "launch": config.launch}
        try:
            seconds = 30 + 4 * arguments["timeout"] + more_seconds
            return run_script(config.evidence["ruby"], self._script, order, seconds=seconds)
        except ScriptError as error:
            raise RepairError(str(error)) from None


def _digest_of(path: str) -> str | None:
    try:
        return x509.sha256(read_file(path, CRL_LIMIT))
    except FileProblem:
        return None
