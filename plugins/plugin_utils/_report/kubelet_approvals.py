# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The report of approve_csrs, which reads the cluster and logs in to no node."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from .._fleet.catalogue import causes_first
from .._kubelet import request_rules as requests
from .._kubelet.cluster import ClusterAnswer
from .._kubelet.evidence import KINDS
from .._kubelet.verdicts import JudgedRequest
from .._model import holds
from .._model.findings import Finding, FindingEntry, found, some, status_of
from .._model.steps import DescribedStep, Hold
from .document import bare_entry, fleet_entry
from .report_types import HostEntry


def node_entry(
    judged: Sequence[JudgedRequest],
    hosts: Sequence[str],
    approved: Mapping[str, JudgedRequest],
    errors: Mapping[str, Hold],
    *,
    dry_run: bool,
    awaited: bool,
) -> HostEntry:
    """Return the entry of one node, from its requests.

    `hosts` are the inventory's hosts that have the node's name. `approved` and `errors` are by
    request name. `awaited` says whether the run waited for the signer.
    """
    findings = []
    for finding in requests.findings(judged, KINDS, {}):
        # If the run did not wait, it is no fault that a request it approved has no certificate yet.
        if awaited or not _was_just_approved(finding, approved):
            findings.append(finding)

    held = []
    steps: list[DescribedStep] = []
    for each in judged:
        name = each.request.name
        if name in errors:
            held.append(errors[name])
        if name in approved:
            message = f"Approve it. {approved[name].reason}"
            steps.append({"step": "approve", "agent": "kubelet", "message": message})
    if len(hosts) > 1 and any(finding.code == "csr_unknown_address" for finding in findings):
        held.extend(holds.duplicate_name(str(judged[0].request.node), hosts[1:]))

    entry = _entry(findings, held)
    if dry_run:
        entry["plan"] = steps
    else:
        entry["done"] = steps
    return entry


def _was_just_approved(finding: Finding, approved: Mapping[str, JudgedRequest]) -> bool:
    return finding.evidence["name"] in approved and finding.evidence["state"] == "approved"


def failure_entry(problem: str) -> HostEntry:
    advice = "Check nodecert_kubeconfig, nodecert_kube_context and the credential's permissions."
    return _entry([found("ca_answer_unusable", problem, advice=advice)], [])


def is_untied(judged: Sequence[JudgedRequest]) -> bool:
    """Tell whether nothing in the cluster shows that the node made its latest client request."""
    latest = requests.latest(judged, "client")
    return latest is not None and latest.verdict == "untied"


def fleet_findings(
    nameless: Sequence[JudgedRequest], untied: Mapping[str, Sequence[str]], repair: Sequence[str]
) -> list[FindingEntry]:
    """Report the requests that name no node, and those that cannot be tied to their node.

    `untied` maps each such node to the inventory's hosts of that name. `repair` is the command
    line that runs the repair playbook.
    """
    entries = []
    for finding in requests.findings(nameless, (), {}):
        entries.append(fleet_entry(_of_kubelet(finding), 0))
    if untied:
        message = f"No client request was approved for {some(untied)}: from the cluster alone, none is tied to a node."
        pending = found("csr_pending", message, advice=_repair_advice(untied, repair))
        entries.append(fleet_entry(_of_kubelet(pending), len(untied)))
    return entries


def cluster_findings(answer: ClusterAnswer) -> list[FindingEntry]:
    return [fleet_entry(_of_kubelet(finding), 0) for finding in requests.denials_not_kept(answer)]


def _repair_advice(untied: Mapping[str, Sequence[str]], repair: Sequence[str]) -> str:
    """Only the inventory's own host names go into --limit.

    Whoever makes a request chooses its node name, which as a pattern could match any host.
    """
    listed_hosts = []
    unlisted_nodes = []
    for node, hosts in untied.items():
        if hosts:
            listed_hosts.append(hosts[0])
        else:
            unlisted_nodes.append(node)

    advice = []
    if unlisted_nodes:
        advice.append(
            f"Add those of {some(unlisted_nodes)} that are yours to nodecert_new_nodes, "
            "or to the inventory for a repair."
        )
    if listed_hosts:
        limit = ",".join(dict.fromkeys(listed_hosts))
        command = shlex.join([*repair, "--limit", limit])
        advice.append(f"For the inventory's hosts, run: {command}")
    return " ".join(advice)


def _entry(findings: Iterable[Finding], held: Iterable[Hold]) -> HostEntry:
    ordered = causes_first(map(_of_kubelet, findings))
    entry = bare_entry(status_of(ordered), ordered)
    entry["held"] = [hold.describe() for hold in dict.fromkeys(held)]
    return entry


def _of_kubelet(finding: Finding) -> Finding:
    return replace(finding, agent="kubelet")
