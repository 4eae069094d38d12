# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The kubelet's side of the Agent protocol, which _fleet/registry.py defines."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set

from ...module_utils._kubeadm.evidence import SurveyEvidence
from ...module_utils._kubelet.arguments import KubeletOptions
from ...module_utils._kubelet.evidence import KubeletEvidence
from .._model.evidence import KeyFile
from .._model.findings import Finding, with_ignores
from .._model.holds import failed_call
from .._model.identity import DescribedIdentity, DescribedRecord, Expiry
from .._model.pki import Certificate, iso
from .._model.steps import AgentDiagnosis, AgentEvidence, AnswerSources, Details, Run
from .._model.unlisted import unlisted_names
from . import cluster_steps, rules
from .arguments import agent_arguments, cluster_arguments
from .case import Case
from .catalogue import found
from .cluster import Cluster, ClusterAnswer
from .clusters import are_apart
from .evidence import KubeletNode
from .goals.registry import plan_repair
from .request_rules import denials_not_kept, latest
from .settings import KubeletPolicy
from .verdicts import JudgedRequest, judge_node
from .vouching import has_prefix, inventory_claims

_RECORD_STATES = {"pending": "requested", "issued": "signed"}


class Kubelet:
    asking_module = "kubernetes_cluster_info"
    take_authority_steps = staticmethod(cluster_steps.take_steps)

    def __init__(self) -> None:
        # The key is the id of an answer. The answer is kept too, so that its id is not reused.
        self._clusters: dict[int, tuple[ClusterAnswer, Cluster]] = {}

    def probe_arguments(self, policy: KubeletPolicy) -> KubeletOptions:
        return agent_arguments(policy)

    def step_arguments(self) -> dict[str, object]:
        return {}

    def authority_evidence(self, run: Run, policy: KubeletPolicy, evidence: KubeletEvidence) -> KubeletEvidence | None:
        config = evidence["config"]
        if config["state"] == "unreadable":
            return {}  # The host may be one, and the diagnosis says what is in the way.
        if not config.get("control_plane"):
            return None
        result, problem = run("kubeadm_survey", {**agent_arguments(policy), "timeout": policy.timeout})
        survey: SurveyEvidence | None = {"failure": problem} if problem else result["survey"]
        return {"survey": survey} if survey else None

    def load(self, given: AgentEvidence[KubeletPolicy, KubeletEvidence, ClusterAnswer]) -> KubeletNode | None:
        raw = given.evidence
        if raw["config"]["state"] != "ok":
            # This raises if the configuration does not have the agreed shape.
            rules.configuration(raw["config"])
            return None
        cluster = self._cluster(given.answer)
        return KubeletNode(raw, given.policy, cluster, controller_time=given.controller_time)

    def diagnose(self, given: AgentEvidence[KubeletPolicy, KubeletEvidence, ClusterAnswer]) -> AgentDiagnosis:
        raw, policy = given.evidence, given.policy
        node = self.load(given)
        if not node:
            return AgentDiagnosis("kubelet", [rules.configuration(raw["config"])])
        judged = []
        if node.records:
            judged = judge_node(node.records, node.name, node.known)
        findings = rules.diagnose(node, judged, node.offset or given.controller_offset)
        marked = with_ignores(findings, policy.ignore, iso(given.controller_time)[:10])
        answer = given.answer or ClusterAnswer()
        problem = None
        if "problem" in answer:
            problem = failed_call(answer["problem"], lacks_access=answer.get("lacks_access", False))
        case = Case(node, marked, judged, problem, given.controller_offset, answer.get("login"))
        return AgentDiagnosis(
            "kubelet",
            findings,
            identity=_identity(node, judged),
            details=_details(node, judged, raw),
            offset=node.offset,
            now=node.now,
            windows=node.validity_periods,
            plan=plan_repair(case),
            works=node.works,
            lease_holder=node.quarantine["holder"],
            question={"needs_inventory": has_prefix(policy.addresses_of(node.name))},
            # A waiting request leaves no trace on the node.
            needs_answer=not node.manages_itself,
        )

    def access(self, policy: KubeletPolicy) -> dict[str, object]:
        return {**cluster_arguments(policy), "machine_namespace": policy.machine_namespace}

    def are_apart(self, first: KubeletPolicy, second: KubeletPolicy) -> bool:
        return are_apart(first, second)

    def is_worth_listing(self, policy: KubeletPolicy) -> bool:
        return False

    def reusable_part(self, answer: ClusterAnswer) -> ClusterAnswer:
        return answer.copy()

    def question(
        self,
        access: Mapping[str, object],
        parts: Sequence[Mapping[str, bool]],
        earlier: ClusterAnswer,
        *,
        repairs: bool,
    ) -> dict[str, object] | None:
        """A large cluster takes seconds to list, so a later batch asks only for the changes."""
        needs_nodes = any(part["needs_inventory"] for part in parts)
        list_nodes = needs_nodes and "node_addresses" not in earlier
        has_reason_to_ask = not earlier or repairs or list_nodes
        if not has_reason_to_ask:
            return None
        return {
            **access,
            "check_permissions": not earlier,
            "list_nodes": list_nodes,
            "since": earlier.get("version"),
        }

    def complete(self, answer: ClusterAnswer, options: object, sources: AnswerSources[KubeletPolicy]) -> None:
        if any(part["needs_inventory"] for part in sources.parts) and not answer.get("inventory"):
            answer["inventory"] = inventory_claims(sources.policies())

    def authority_findings(
        self,
        answer: ClusterAnswer,
        known_names: Set[str],
    ) -> Iterator[Finding]:
        cluster = self._cluster(answer)
        if not cluster:
            message = f"The cluster's requests were not listed. {answer['problem']}"
            yield found("ca_answer_unusable", message, severity="info")
            return
        yield from denials_not_kept(answer)
        unlisted = []
        for node, requests in cluster.requests.items():
            if not node or node in known_names:
                continue
            if any(request.state == "pending" for request in requests):
                unlisted.append(node)
        authority = cluster.bundle[0].key_sha256[:16] if cluster.bundle else cluster.server
        yield from unlisted_names("kubelet", "foreign_requests", unlisted, authority=authority)

    def _cluster(self, answer: ClusterAnswer | None) -> Cluster | None:
        """Thousands of hosts share one answer, so it is parsed only once."""
        if not answer or "problem" in answer:
            return None
        if id(answer) not in self._clusters:
            self._clusters[id(answer)] = answer, Cluster(answer, controller_time=answer["answered"])
        return self._clusters[id(answer)][1]


def _request_to_show(node: KubeletNode, judged: Sequence[JudgedRequest]) -> JudgedRequest | None:
    """The report has room for one request. One that is not issued yet says the most."""
    first_issued = None
    for kind in node.kinds:
        current = latest(judged, kind)
        if current and current.verdict != "issued":
            return current
        first_issued = first_issued or current
    return first_issued


def _record(node: KubeletNode, judged: Sequence[JudgedRequest]) -> DescribedRecord | None:
    if not node.records:
        return None
    record: DescribedRecord = {
        "state": "absent",
        "verified": node.records.verified,
        "certificate": None,
        "request": None,
    }
    shown = _request_to_show(node, judged)
    if not shown:
        return record
    request = shown.request
    record["state"] = _RECORD_STATES.get(request.state, request.state)
    if request.certificate:
        record["certificate"] = request.certificate.describe()
    else:
        record["request"] = {
            "name": request.name,
            "kind": request.kind,
            "key_sha256": request.content.key_sha256,
        }
    return record


def _identity(node: KubeletNode, judged: Sequence[JudgedRequest]) -> DescribedIdentity:
    key = KeyFile(node.kubeconfig["path"], "unused", None, None)
    certificate = None
    if "client" in node.kinds:
        client = node.pair("client")
        key, certificate = client.key, client.cert
    return {
        "agent": "kubelet",
        "name": node.name,
        "authority": _authority_name(node),
        "key": key.describe(),
        "certificate": certificate.describe() if certificate else None,
        "record": _record(node, judged),
        "expiries": _expiries(node),
    }


def _authority_name(node: KubeletNode) -> str | None:
    """A CA goes by its key, since nearly every cluster's CA is called kubernetes."""
    if node.issuers:
        return node.issuers[0].key_sha256[:16]
    if node.handshake:
        return node.handshake.address
    return None


def _expiries(node: KubeletNode) -> list[Expiry]:
    certificates: list[tuple[str, Certificate | None]] = []
    for kind in node.kinds:
        certificates.append(("certificate", node.pair(kind).cert))
    certificates.append(("server", node.leaf))
    for issuer in node.issuers:
        certificates.append(("ca", issuer))
    for file in node.control_plane:
        if file.first not in node.issuers:
            certificates.append(("control_plane", file.first))

    expiries: list[Expiry] = []
    for kind, cert in certificates:
        if cert:
            expiries.append({"kind": kind, "subject": cert.subject, "not_after": iso(cert.not_after)})
    return expiries


def _details(
    node: KubeletNode,
    judged: Sequence[JudgedRequest],
    raw: KubeletEvidence,
) -> Details:
    # Until a request is issued, its key is only in the kubelet's memory.
    key_matches = None
    shown = _request_to_show(node, judged)
    if shown and shown.request.certificate:
        key_matches = node.pair(shown.request.kind).key.fits(shown.request.certificate)
    kind = node.kinds[0] if node.kinds else "client"
    store = raw["serving"] if kind == "serving" else raw["client"]
    own = raw["own_serving"] if kind == "serving" else raw["own_client"]
    pair = own if own and not node.uses_store(kind) else store["current"]
    return {
        "handshakes": [node.handshake] if node.handshake else [],
        "files": {"cert": pair["cert"], "key": pair["key"]},
        "requests": judged,
        "key_matches": key_matches,
    }
