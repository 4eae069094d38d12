# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask the agent's own library, and correct our evidence by its word."""

from __future__ import annotations

import os
import sys
from typing import Any, Callable, Mapping

from .._node import keys
from . import daemon, history, layouts
from .routes import Proxy
from .ruby_script import ScriptError, run_script
from .settings import AgentConfig

_FILES = ("hostprivkey", "hostcert", "localcacert", "hostcrl")
_SECONDS_TO_START = 30


class _AgentsOwnConfig(AgentConfig):
    def __init__(self, ours: AgentConfig, answer: Mapping[str, Any]) -> None:
        settings = answer["config"]["settings"]
        cadir = ours.evidence.get("settings", {}).get("cadir", settings["ssldir"] + "/ca")
        strays = layouts.stray_ssldirs(
            settings["ssldir"], settings["confdir"] + "/ssl", *ours.evidence["stray_ssldirs"]
        )
        corrected = {"settings": {**settings, "cadir": cadir}, "stray_ssldirs": strays, "problem": None, "line": None}
        super().__init__({**ours.evidence, **answer["config"], **corrected})
        self.summary_files = [settings["lastrunfile"], *ours.summary_files]
        self.inputs = ours.inputs
        self.pid_files = ours.pid_files
        self._proxies = answer["proxies"]

    def proxy(self, host: str, port: int) -> Proxy | None:
        proxy = self._proxies[f"{host}:{port}"]
        return Proxy(*proxy) if proxy else None


def ask(
    config: AgentConfig,
    evidence: dict[str, Any],
    script: str,
    gather: Callable[[AgentConfig], dict[str, Any]],
    *,
    authority: bool,
    timeout: float,
    destination: Mapping[str, Any] | None,
) -> dict[str, Any]:
    """`evidence` is our own reading. `gather` makes another, if the agent has other settings than we took it to."""
    ours = evidence["config"]
    if not _may_ask_library(ours):
        return evidence
    handshakes = [evidence[name] for name in ("ca_handshake", "server_handshake") if evidence.get(name)]
    # Before 3.10, Python sees only the first certificate that a server sends, so Ruby fetches the rest.
    incomplete_chains: list[dict[str, Any]] = []
    if sys.version_info < (3, 10):
        incomplete_chains = [each for each in handshakes if each["certificates"]]
    order = {
        "command": "ask",
        "launch": config.launch,
        "authority": authority,
        "timeout": timeout,
        "destination": destination,
        "is_stalled": bool(handshakes) and handshakes[-1]["reason"] in ("timeout", "too_large", "not_http"),
        "links_from": incomplete_chains,
        "opens_keys": _cannot_open_keys(evidence),
    }
    try:
        answer = run_script(
            ours["ruby"], script, order, seconds=_SECONDS_TO_START + (10 if destination else 4) * timeout
        )
    except ScriptError as error:
        return {**evidence, "agent": {"state": "no_answer", "message": str(error)}}
    if answer["config"]["state"] != "ok":
        # Where both reject the file, our reading gives the better reason.
        rejected = ours
        if ours["state"] == "ok":
            rejected = {**ours, **answer["config"]}
        return {"config": rejected, "agent": {"state": "fails", "message": rejected["problem"]}}

    corrected = _AgentsOwnConfig(config, answer)
    if _differs(config, corrected):
        evidence = gather(corrected)
    if evidence["config"]["state"] != "ok":
        return evidence
    evidence["config"] = corrected.evidence
    for name in ("agent", "extension_requests", "digests", "links"):
        evidence[name] = answer[name]
    evidence["unwritable"] = history.unwritable(corrected)
    if "destination" in answer:
        has_daemon = daemon.flags(answer["destination"]["path"]) is not None
        evidence["destination"] = {**answer["destination"], "has_daemon": has_daemon}
    if order["opens_keys"]:
        evidence["quarantine"]["staged_keys"] = answer["keys"].pop("staged_keys")
        evidence.update(answer["keys"])
    return evidence


def _cannot_open_keys(evidence: Mapping[str, Any]) -> bool:
    """Python's library cannot decrypt a key. A node with a passfile has its staged keys encrypted too."""
    if "key" not in evidence or keys.find_openssl():
        return False
    is_unknown = evidence["key"]["state"] == "present" and evidence["key"]["sha256"] is None
    return is_unknown or os.path.exists(evidence["config"]["settings"]["passfile"])


def _may_ask_library(config: Mapping[str, Any]) -> bool:
    """A FIFO or a closed folder in place of puppet.conf would hang the library, or send it to another file."""
    if config["state"] == "ok" or config["line"] is not None:
        return True
    # Only a file that was read has the Ruby beside it.
    return config["state"] == "invalid" and bool(config["ruby"])


def _differs(ours: AgentConfig, theirs: AgentConfig) -> bool:
    if ours.evidence["state"] != "ok":
        return True
    names = ("certname", "node_name", "environment", "ssldir", "passfile", "agent_disabled_lockfile", *_FILES)
    if any(ours.evidence["settings"][name] != theirs.evidence["settings"][name] for name in names):
        return True
    for role in ("ca_routes", "server_routes"):
        routes = theirs.evidence[role]
        if ours.evidence[role] != routes:
            return True
        if any(ours.proxy(**route) != theirs.proxy(**route) for route in routes):
            return True
    return False
