# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether a kubelet's request may be approved, and if not, why."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._kubernetes.items import parse_time
from .._model.findings import some
from .._model.pki import address_key, iso
from .cluster import Records
from .request_form import violations
from .requests import Request
from .vouching import BACKDATING, MOST_LISTED, OutsideEvidence, Sources

# With this value in nodecert_new_nodes, a new Machine vouches for a node's name.
_BY_MACHINES = "machines"
_BOOTSTRAP_GROUP = "system:bootstrappers"
_OPENSHIFT_BOOTSTRAPPER = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"
# A node may ask within these seconds of its Machine's creation, as with OpenShift's own approver.
_EARLIEST, _LATEST = -10, 2 * 3600

# These are the verdict, the reason and the evidence of a JudgedRequest.
_Verdict = tuple[str, str, dict[str, Any]]


@dataclass(frozen=True)
class JudgedRequest:
    request: Request
    # The verdict is approvable, issued, superseded, untied, undetermined, or the code of a finding.
    verdict: str
    reason: str
    # A request is outdated once the kubelet has asked again, or has got its certificate.
    is_outdated: bool = False
    evidence: Mapping[str, Any] = field(default_factory=dict)

    def describe(self) -> dict[str, Any]:
        request = self.request
        return {
            "name": request.name,
            "node": request.node,
            "kind": request.kind,
            "signer": request.signer,
            "requester": request.requester,
            "state": request.state,
            "created": iso(request.created),
            "addresses": request.addresses,
            "key_sha256": request.content.key_sha256,
            "verdict": self.verdict,
            "reason": self.reason,
            **self.evidence,
        }


def judge_node(records: Records, node: str | None, known: OutsideEvidence) -> list[JudgedRequest]:
    """Judge every request that names this node, oldest first."""
    requests = records.requests.get(node, [])
    sources = Sources(records, node or "", known)
    successors = _Successors(requests, known)
    judged = []
    for request in requests:
        successor = successors.of(request)
        if request.state == "pending":
            verdict, reason, evidence = _judge_pending(request, successor, sources)
        else:
            verdict, reason, evidence = _judge_decided(request)
        if verdict == "approvable":
            denied = _denial_of_the_same(records, request, known)
            if denied:
                verdict = "csr_denied"
                reason = f"{_title(request)} waits, as {describe_denial(denied)}"
        judged.append(JudgedRequest(request, verdict, reason, bool(successor), evidence))
    return judged


class _Successors:
    """Tells what has taken the place of each of one node's requests."""

    def __init__(self, requests: Sequence[Request], known: OutsideEvidence) -> None:
        self._known = known
        # The key is the signer. Nobody else's request may push the node's own aside.
        self._newest_own: dict[str | None, Request] = {}
        self._newest_by_anybody: dict[str | None, Request] = {}
        for request in requests:
            if request.made_by_node or _is_enrolment(request):
                self._newest_own[request.signer] = request
            if request.kind == "client" and not violations(request):
                self._newest_by_anybody[request.signer] = request

    def of(self, request: Request) -> str | None:
        successors = [self._newest_own.get(request.signer)]
        if not request.made_by_node:
            successors.append(self._newest_by_anybody.get(request.signer))
        for successor in successors:
            if successor and successor.age_order > request.age_order:
                return successor.name
        # The cluster forgets an issued request after an hour, and a pending one only after a day.
        held = self._known.certificates.get(request.kind)
        predates_certificate = held and request.created < held.not_before + BACKDATING
        if predates_certificate and request.state == "pending":
            return "the certificate on the node"
        return None


def standing_denials(records: Records, node: str | None, kind: str, known: OutsideEvidence) -> list[Request]:
    """Return the denials that no approval, certificate or operator has overruled, oldest first."""
    denied = []
    last_approval: tuple[float, int] = (0, 0)
    for request in (*records.denials.get(node, []), *records.requests.get(node, [])):
        if request.kind != kind or not request.has_kubelet_signer:
            continue
        if request.state == "denied":
            denied.append(request)
        # A denied kubelet asks again at once, so a request that only waits overrules nothing.
        elif request.state != "pending":
            last_approval = max(last_approval, request.age_order)
    standing = []
    for request in denied:
        if request.age_order > last_approval and request.created > known.overruled_until.get(kind, 0):
            standing.append(request)
    return sorted(standing, key=lambda request: request.age_order)


def describe_denial(denied: Request) -> str:
    reason = denied.conditions["Denied"] or "no reason given"
    return (
        f"its {denied.kind} request {denied.name} was denied ({reason}). "
        f"To overrule that, add: nodecert_reenrol_revoked: [{denied.node}]"
    )


def _denial_of_the_same(records: Records, request: Request, known: OutsideEvidence) -> Request | None:
    """Return the newest denied request that asked for no more than this one does."""
    for denied in reversed(standing_denials(records, request.node, request.kind, known)):
        # That somebody else was denied says nothing against the node's own request.
        if request.made_by_node and not denied.made_by_node:
            continue
        if set(denied.addresses) <= set(request.addresses) and not violations(denied):
            return denied
    return None


def _is_enrolment(request: Request) -> bool:
    return request.kind == "client" and request.state in ("approved", "issued")


def _title(request: Request) -> str:
    return f"The {request.kind} request {request.name}"


def _judge_decided(request: Request) -> _Verdict:
    title = _title(request)
    if request.state == "denied":
        why = request.conditions["Denied"] or "no reason given"
        return "csr_denied", f"{title} was denied ({why}).", {}
    if request.state == "failed":
        why = request.conditions["Failed"]
        return "csr_not_issued", f"{title} was approved, but the signer failed it ({why}).", {}
    if request.state == "approved":
        signer = request.signer or "its signer"
        return "csr_not_issued", f"{title} is approved, but {signer} has not signed it.", {}
    return "issued", f"{title} is issued.", {}


def _judge_pending(request: Request, successor: str | None, sources: Sources) -> _Verdict:
    title = _title(request)
    broken = violations(request)
    if broken:
        reason = f"{title} is not a kubelet's: {'; '.join(how for dummy, how in broken)}."
        return "csr_refused", reason, {"rules": [rule for rule, dummy in broken]}
    if successor:
        reason = f"{title} is older than {successor}, so the kubelet no longer has its key."
        return "superseded", reason, {}
    if not request.made_by_node:
        return _judge_shared_login(request, sources)
    if request.kind == "client":
        return "approvable", f"{title} is the node's own renewal.", {}
    return _judge_addresses(request, sources)


def _judge_addresses(request: Request, sources: Sources) -> _Verdict:
    title = _title(request)
    evidence = {"sources": sources.addresses}
    unknown = sources.unvouched(request.addresses)
    if not unknown:
        reason = f"{title} is the node's own, and each of its addresses is vouched for."
        return "approvable", reason, evidence
    asked = f"{title} names {some(unknown, MOST_LISTED)}"
    if sources.records.machines is None:
        reason = f"{asked}. Whether its Machine or the inventory vouches for that, a node cannot see."
        return "undetermined", reason, evidence
    reason = f"{asked}, which nothing vouches for: {'; '.join(sources.explain(unknown))}."
    return "csr_unknown_address", reason, {"unknown_addresses": unknown, **evidence}


def _judge_shared_login(request: Request, sources: Sources) -> _Verdict:
    title = _title(request)
    objection = _objection_to_joining(request, sources.records, sources.known)
    if objection is None:
        return "approvable", f"{title} is the first of a node that nodecert_new_nodes admits.", {}
    reason = f"{title} was made by {request.requester}, who can ask in any node's name. {objection}"
    return "untied", reason, {}


def _objection_to_joining(request: Request, records: Records, known: OutsideEvidence) -> str | None:
    """Say why nodecert_new_nodes does not admit a client request, or return None if it does."""
    name = request.node or ""
    is_named = name in known.new_nodes and name != _BY_MACHINES
    if not is_named and _BY_MACHINES not in known.new_nodes:
        return "Nothing ties it to the node."
    if _BOOTSTRAP_GROUP not in request.groups and request.requester != _OPENSHIFT_BOOTSTRAPPER:
        return "That is no bootstrap credential."
    if records.nodes is None:
        return "Whether the Node exists is not known, since the credential lacks the permission list on nodes."
    if name in records.nodes:
        return f"The Node {name} exists, so nodecert_new_nodes does not give its name away."
    if any(map(_is_enrolment, records.requests[name])):
        return f"An earlier client request of {name} was approved."
    if not is_named and not _has_new_machine(request, records):
        return f"No Machine without a node, made in the two hours before, has the name {name}."
    return None


def _has_new_machine(request: Request, records: Records) -> bool:
    for machine in records.machines["items"] if records.machines else ():
        addresses = [address_key(address) for address in machine["addresses"]]
        if machine["node"] or request.node not in addresses:
            continue
        if _EARLIEST <= request.created - parse_time(machine["created"]) <= _LATEST:
            return True
    return False
