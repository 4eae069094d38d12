# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the probe and the delegate saw in each recipe of the lab, for the unit tests to replay."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.fleet import EarlierBatches, Fleet, questions
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.host import (
    HostDiagnosis,
    Probe,
    authority_id,
    validated,
)
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.registry import AGENTS
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.settings import HostPolicy
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.settings import PREFIX

from ..modules import run_module
from ..playbooks import ROOT

FOLDER = ROOT / "tests" / "unit" / "recordings"
# These faults stop Ansible before a module runs, or need a login that cannot read this checkout.
WITHOUT_EVIDENCE = ("ssh_refused", "python_too_old", "python_missing", "login_without_privilege", "login-is-not-root")
# The shared Puppet CA's listing would grow with each recipe, so it is left out as if an earlier batch had read it.
_READ_EARLIER: dict[str, dict[str, Any]] = {"puppet": {"certificates": [], "listing_problem": None}, "kubelet": {}}


def record(agent: str, name: str, hosts: Mapping[str, Mapping[str, Any]], scratch: Path) -> None:
    """`hosts` has the inventory variables of the recipe's node, and then those of any companion."""
    probes = [_probe(agent, host, variables) for host, variables in hosts.items()]
    fields = ("host", "variables", "before", "after", "evidence")
    recording = {
        "probes": [{field: getattr(probe, field) for field in fields} for probe in probes],
        "answer": _ask_authority(agent, probes[:1]),
    }
    (FOLDER / agent).mkdir(parents=True, exist_ok=True)
    text = json.dumps(recording, sort_keys=True).replace(str(scratch), "/lab")
    (FOLDER / agent / f"{name}.json").write_text(text + "\n")


def replay(agent: str, name: str) -> HostDiagnosis:
    recording = json.loads((FOLDER / agent / f"{name}.json").read_text())
    probes = [validated(Probe(ansible_host=None, **each)) for each in recording["probes"]]
    answers: dict[str, Any] = {}
    if recording["answer"]:
        answers[authority_id(agent, probes[0].policy)] = {**_READ_EARLIER[agent], **recording["answer"]}
    fleet = Fleet(probes, answers, {}, list, earlier_batches=EarlierBatches(), now=probes[0].after)
    return fleet.hosts[probes[0].host]


def _probe(agent: str, host: str, inventory: Mapping[str, Any]) -> Probe:
    own = {name.removeprefix(PREFIX): value for name, value in inventory.items() if name.startswith(PREFIX)}
    variables = json.loads(json.dumps(own, default=str))
    arguments = {**AGENTS[agent].probe_arguments(HostPolicy.parse(host, variables)), "agents": [agent]}
    before = time.time()
    result = run_module(
        "posix_examine", {**arguments, "ask_agent": "always"}, python=inventory["ansible_python_interpreter"]
    )
    return Probe(host, None, variables, before, time.time(), result["evidence"])


def _ask_authority(agent: str, probes: Sequence[Probe]) -> dict[str, Any] | None:
    for question in questions(probes):
        options = AGENTS[agent].question(question.access, question.parts, _READ_EARLIER[agent], repairs=True)
        asked = time.time()
        result = run_module(AGENTS[agent].asking_module, options) if options else {}
        answer = {**result, "invocation": None}
        if result.get("failed"):
            answer = {"problem": result["msg"], "lacks_access": result.get("lacks_access", False)}
        return {**answer, "asked": asked, "answered": time.time(), "agent": agent, "for_hosts": bool(question.parts)}
    return None
