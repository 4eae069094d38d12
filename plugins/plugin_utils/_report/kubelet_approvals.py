# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The report of approve_csrs, whose only evidence is the cluster's."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._kubelet import request_rules as requests
from .._kubelet.evidence import KINDS
from .._kubelet.verdicts import JudgedRequest
from .._model import holds
from .._model.findings import Finding, causes_first, found, some, status_of
from .._model.steps import Hold
from .document import bare_entry


def node_entry(
    judged: Sequence[JudgedRequest],
    hosts: Sequence[str],
    approved: Mapping[str, JudgedRequest],
    errors: Mapping[str, str],
    *,
    dry_run: bool,
    awaited: bool,
) -> dict[str, Any]:
    """`hosts` are those to which the inventory gives the node's name. `awaited` is whether the signer was."""
    names = [each.request.name for each in judged]
    findings = [
        each
        for each in requests.findings(judged, KINDS, {})
        if awaited or not (each.evidence["name"] in approved and each.evidence["state"] == "approved")
    ]
    held = [Hold("ca_access_missing", errors[name]) for name in names if name in errors]
    if len(hosts) > 1 and any(each.code == "csr_unknown_address" for each in findings):
        held += holds.duplicate_name(str(judged[0].request.node), hosts[1:])
    steps = [
        {"step": "approve", "agent": "kubelet", "message": f"Approve it. {approved[name].reason}"}
        for name in names
        if name in approved
    ]
    return {**_entry(findings, held), "plan" if dry_run else "done": steps}


def failure_entry(problem: str) -> dict[str, Any]:
    advice = "Check nodecert_kubeconfig, nodecert_kube_context and the credential's permissions."
    return _entry([found("ca_answer_unusable", problem, advice=advice)], [])


def is_untied(judged: Sequence[JudgedRequest]) -> bool:
    asked = requests.latest(judged, "client")
    return asked is not None and asked.verdict == "untied"


def fleet_findings(
    nameless: Sequence[JudgedRequest], untied: Mapping[str, Sequence[str]], repair: Sequence[str]
) -> list[dict[str, Any]]:
    """`untied` has, by node, the hosts that it is. `repair` is the command that runs that playbook."""
    counted = [(each, 0) for each in requests.findings(nameless, (), {})]
    if untied:
        message = f"No client request was approved for {some(untied)}: from the cluster alone, none is tied to a node."
        counted.append((found("csr_pending", message, advice=_repair_advice(untied, repair)), len(untied)))
    return [{**replace(each, agent="kubelet").describe(), "hosts": count} for each, count in counted]


def _repair_advice(untied: Mapping[str, Sequence[str]], repair: Sequence[str]) -> str:
    """Whoever makes a request chooses its node's name, which as a pattern could match any host."""
    limit = ",".join(dict.fromkeys(hosts[0] for hosts in untied.values() if hosts))
    unlisted = some(node for node, hosts in untied.items() if not hosts)
    advice = []
    if unlisted:
        advice.append(
            f"Add those of {unlisted} that are yours to nodecert_new_nodes, or to the inventory for a repair."
        )
    if limit:
        advice.append(f"For the inventory's hosts, run: {shlex.join([*repair, '--limit', limit])}")
    return " ".join(advice)


def _entry(findings: Iterable[Finding], held: list[Hold]) -> dict[str, Any]:
    ordered = causes_first(replace(each, agent="kubelet") for each in findings)
    return {**bare_entry(status_of(ordered), ordered), "held": [each.describe() for each in dict.fromkeys(held)]}
