# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The kubelet, as the fleet's judgement sees it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from .._model.evidence import KeyFile
from .._model.findings import Finding, found
from .._model.pki import iso
from .._model.settings import Policy
from .._model.steps import AgentDiagnosis, AgentEvidence
from .._model.unlisted import unlisted_names
from . import authority_steps, rules
from .cluster import Cluster
from .clusters import are_apart
from .evidence import KubeletNode
from .plan import agent_arguments, cluster_arguments, plan_repair
from .request_rules import latest
from .verdicts import JudgedRequest, judge_node
from .vouching import has_prefix, inventory_claims

_RECORD_STATES = {"pending": "requested", "issued": "signed"}


class Kubelet:
    asking_module = "kubernetes_cluster_info"
    take_authority_steps = staticmethod(authority_steps.take)

    def __init__(self) -> None:
        self._read: dict[int, tuple[Mapping[str, Any], Cluster]] = {}

    def probe_arguments(self, policy: Policy) -> dict[str, Any]:
        return agent_arguments(policy)

    def step_arguments(self) -> dict[str, Any]:
        return {}

    def load(self, case: AgentEvidence) -> KubeletNode | None:
        raw = case.evidence
        if raw["config"]["state"] != "ok":
            rules.configuration(raw["config"])
            return None
        return KubeletNode(raw, case.policy, self._cluster(case.answer), controller_time=case.controller_time)

    def diagnose(self, case: AgentEvidence) -> AgentDiagnosis:
        node, raw, policy = self.load(case), case.evidence, case.policy
        if not node:
            return AgentDiagnosis("kubelet", [rules.configuration(raw["config"])])
        judged = judge_node(node.records, node.name, node.known) if node.records else []
        findings = rules.diagnose(node, judged, node.offset or case.controller_offset)
        plan = plan_repair(node, findings, judged, policy, (case.answer or {}).get("problem"))
        return AgentDiagnosis(
            "kubelet",
            findings,
            identity=_identity(node, judged),
            details=_details(node, judged, raw),
            offset=node.offset,
            now=node.now,
            windows=node.windows,
            plan=plan,
            works=node.works,
            lease_holder=node.quarantine["holder"],
            question={"needs_inventory": has_prefix(policy.addresses_of(node.name))},
            # A waiting request leaves no trace on the node.
            needs_answer=not node.manages_itself,
        )

    def access(self, policy: Policy) -> dict[str, Any]:
        return {**cluster_arguments(policy), "machine_namespace": policy.machine_namespace}

    def are_apart(self, first: Policy, second: Policy) -> bool:
        return are_apart(first, second)

    def is_worth_listing(self, policy: Policy) -> bool:
        return False

    def lasting(self, answer: Mapping[str, Any]) -> dict[str, Any]:
        return dict(answer)

    def question(
        self,
        access: Mapping[str, Any],
        parts: Sequence[Mapping[str, Any]],
        lasting: Mapping[str, Any],
        *,
        repairs: bool,
    ) -> dict[str, Any] | None:
        """A large cluster's list takes seconds, so it is read once. A later batch with work to do gets the changes."""
        list_nodes = any(part["needs_inventory"] for part in parts) and "node_addresses" not in lasting
        if lasting and not repairs and not list_nodes:
            return None
        return {**access, "check_permissions": not lasting, "list_nodes": list_nodes, "since": lasting.get("version")}

    def from_inventory(self, policies: Iterable[Policy]) -> Mapping[str, Any]:
        return inventory_claims(policies)

    def authority_findings(self, answer: Mapping[str, Any], known_names: Set[str]) -> Iterator[Finding]:
        cluster = self._cluster(answer)
        if not cluster:
            message = f"The cluster's requests were not listed. {answer['problem']}"
            yield found("ca_answer_unusable", message, severity="info")
            return
        waiting = (node for node, listed in cluster.requests.items() if any(each.state == "pending" for each in listed))
        names = (node for node in waiting if node and node not in known_names)
        authority = cluster.bundle[0].key_sha256[:16] if cluster.bundle else cluster.server
        yield from unlisted_names("kubelet", "foreign_requests", names, authority=authority)

    def _cluster(self, answer: Mapping[str, Any] | None) -> Cluster | None:
        """Thousands of hosts share one answer, which is read once. Keeping it keeps its id its own."""
        if not answer or "problem" in answer:
            return None
        if id(answer) not in self._read:
            self._read[id(answer)] = answer, Cluster(answer, controller_time=answer["answered"])
        return self._read[id(answer)][1]


def _shown(node: KubeletNode, judged: Sequence[JudgedRequest]) -> JudgedRequest | None:
    """The one request that stands for the node's record: one that is not issued, if there is any."""
    current = [each for kind in node.kinds if (each := latest(judged, kind))]
    return min(current, key=lambda each: each.verdict == "issued", default=None)


def _record(node: KubeletNode, judged: Sequence[JudgedRequest]) -> dict[str, Any] | None:
    if not node.records:
        return None
    shown = _shown(node, judged)
    if not shown:
        return {"state": "absent", "verified": node.records.verified, "certificate": None, "request": None}
    request = shown.request
    summary = {"name": request.name, "kind": request.kind, "key_sha256": request.content.key_sha256}
    return {
        "state": _RECORD_STATES.get(request.state, request.state),
        "verified": node.records.verified,
        "certificate": request.certificate and request.certificate.describe(),
        "request": None if request.certificate else summary,
    }


def _identity(node: KubeletNode, judged: Sequence[JudgedRequest]) -> dict[str, Any]:
    client = node.pair("client") if "client" in node.kinds else None
    ends = [
        *(("certificate", node.pair(kind).cert) for kind in node.kinds),
        ("server", node.leaf),
        *(("ca", issuer) for issuer in node.issuers),
        *(("control_plane", file.first) for file in node.control_plane if file.first not in node.issuers),
    ]
    return {
        "agent": "kubelet",
        "name": node.name,
        # By key, since nearly every cluster's CA is called kubernetes.
        "authority": node.issuers[0].key_sha256[:16] if node.issuers else node.handshake and node.handshake.address,
        "key": (client.key if client else KeyFile(node.kubeconfig["path"], "unused", None, None)).describe(),
        "certificate": client and client.cert and client.cert.describe(),
        "record": _record(node, judged),
        "expiries": [
            {"kind": kind, "subject": each.subject, "not_after": iso(each.not_after)} for kind, each in ends if each
        ],
    }


def _details(node: KubeletNode, judged: Sequence[JudgedRequest], raw: Mapping[str, Any]) -> dict[str, Any]:
    shown = _shown(node, judged)
    issued = shown and shown.request.certificate
    kind = next(iter(node.kinds), "client")
    return {
        "handshakes": [node.handshake] if node.handshake else [],
        "files": raw[kind]["current"] if node.uses_store(kind) else raw["own_client"],
        "requests": judged,
        # Until a request is issued, its key is only in the kubelet's memory.
        "key_matches": node.pair(shown.request.kind).key.fits(issued) if shown and issued else None,
    }
