# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Have the agent's own Ruby gather the evidence."""

from __future__ import annotations

from typing import Any, Mapping, cast

from . import daemon, layouts
from .evidence import PuppetEvidence
from .ruby_script import run_script
from .settings import AgentConfig

_SECONDS_TO_START = 20
# Each of the requests to the CA, the server and a new server may take its time.
_TIMEOUTS = 14


def ask(config: AgentConfig, params: Mapping[str, Any]) -> PuppetEvidence:
    ours, timeout = config.evidence, params["timeout"]
    order = {
        "command": "ask",
        "launch": config.launch,
        "authority": "authority" in params["gather"],
        "timeout": timeout,
        "destination": params.get("puppet_destination"),
        "other_ssldirs": layouts.ssldirs_with_keys(*ours["stray_ssldirs"]),
    }
    answer = run_script(ours["ruby"], params["script"], order, seconds=_SECONDS_TO_START + _TIMEOUTS * timeout)
    evidence = cast(PuppetEvidence, answer)
    theirs = evidence["config"]
    evidence["config"] = {**ours, "problem": None, **theirs}
    if theirs["state"] == "ok":
        # The library has read the agent's sections, and a CA's folder is set in the server's.
        settings = theirs["settings"]
        settings["cadir"] = ours["settings"]["cadir"] if "settings" in ours else settings["ssldir"] + "/ca"
    if "destination" in evidence:
        evidence["destination"]["has_daemon"] = daemon.flags(evidence["destination"]["path"]) is not None
    return evidence
