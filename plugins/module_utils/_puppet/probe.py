# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gather the evidence about a Puppet agent: quickly if the node is beyond doubt, and otherwise with its Ruby."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Mapping

from . import machine, quick
from .settings import AgentConfig, read_config

if TYPE_CHECKING:
    from .evidence import PuppetEvidence


def examine(params: Mapping[str, Any]) -> PuppetEvidence:
    overrides = params["puppet_settings"]
    config = read_config(params["puppet_config"], overrides)
    evidence = _without_ruby(config, params) or _with_ruby(config, params)
    if evidence["config"]["state"] == "ok":
        machine.complete(evidence, config.pid_files)
    # These two say which agent is meant.
    naming = {name: value for name, value in overrides.items() if name in ("config", "confdir")}
    if naming != overrides:
        own = quick.read_files(read_config(params["puppet_config"], naming))
        if own["config"]["state"] == "ok":
            evidence["without_overrides"] = {"config": own["config"], "cert": own["cert"], "key": own["key"]}
    return evidence


def _without_ruby(config: AgentConfig, params: Mapping[str, Any]) -> PuppetEvidence | None:
    # A FIFO or a closed folder in place of puppet.conf would hang the library, or send it to another file.
    if not config.was_read:
        return {"config": config.evidence}
    may_connect = "authority" in params["gather"]
    if params["ask_agent"] == "if_refused":
        return quick.answer(config, params["timeout"]) if may_connect else quick.read_files(config)
    if params["ask_agent"] == "in_doubt" and may_connect and not params.get("puppet_destination"):
        return quick.answer(config, params["timeout"]) if quick.last_run_vouches(config) else None
    return None


def _with_ruby(config: AgentConfig, params: Mapping[str, Any]) -> PuppetEvidence:
    # Imported here, since the code is compiled anew in each run and a healthy node does not need it.
    from .ruby_probe import ask
    from .ruby_script import ScriptError

    try:
        return ask(config, params)
    except ScriptError as error:
        return {**quick.read_files(config), "agent": {"state": "no_answer", "message": str(error)}}
