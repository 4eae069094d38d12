# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether a kubelet's request may be approved, and if not, why."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._model.findings import some
from .._model.pki import iso
from .cluster import Records
from .new_nodes import objection_to_joining
from .request_form import breaches
from .requests import Request
from .vouching import BACKDATING, MOST_LISTED, Known, Sources


@dataclass(frozen=True)
class JudgedRequest:
    request: Request
    # approvable, issued, superseded, untied, undetermined, or the code of a finding.
    verdict: str
    reason: str
    # Whether the kubelet has since asked again, or got its certificate.
    is_outdated: bool = False
    evidence: Mapping[str, Any] = field(default_factory=dict)

    def describe(self) -> dict[str, Any]:
        request = self.request
        return {
            **{name: getattr(request, name) for name in ("name", "node", "kind", "signer", "requester", "state")},
            "created": iso(request.created),
            "addresses": request.addresses,
            "key_sha256": request.content.key_sha256,
            "verdict": self.verdict,
            "reason": self.reason,
            **self.evidence,
        }


def judge_node(records: Records, node: str | None, known: Known) -> list[JudgedRequest]:
    """Every request that names this node, oldest first."""
    requests = records.requests.get(node, [])
    sources = Sources(records, node or "", known)
    # Somebody else's request must not be able to push the node's own aside.
    decisive = {each.signer: each for each in requests if each.made_by_node or _enrolled_it(each)}
    anonymous = {each.signer: each for each in requests if each.kind == "client" and not breaches(each)}
    judged = []
    for request in requests:
        rivals = [decisive.get(request.signer), None if request.made_by_node else anonymous.get(request.signer)]
        newer = next((each.name for each in rivals if each and each.age_order > request.age_order), None)
        held = known.certificates.get(request.kind)
        # The cluster forgets an issued request after an hour, and a pending one only after a day.
        if not newer and held and request.state == "pending" and request.created < held.not_before + BACKDATING:
            newer = "the certificate on the node"
        verdict, reason, evidence = _decided(request) or _undecided(request, newer, sources)
        if verdict == "approvable" and (denied := standing_denial(records, request, known)):
            verdict, reason = "csr_denied", f"{_title(request)} waits, as {denial_of(denied)}"
        judged.append(JudgedRequest(request, verdict, reason, bool(newer), evidence))
    return judged


def last_denial(records: Records, node: str | None, kind: str, known: Known) -> list[Request]:
    """The denied requests of a kind that no approval, no newer certificate and no operator has overruled since."""
    requests = [*records.denials.get(node, []), *records.requests.get(node, [])]
    # A denied kubelet asks again at once, so a request that only waits does not count.
    decided = [each for each in requests if each.kind == kind and each.has_kubelet_signer and each.state != "pending"]
    approval = max((each.age_order for each in decided if each.state != "denied"), default=(0, 0))
    standing = [each for each in decided if each.age_order > approval and each.created > known.settled.get(kind, 0)]
    return sorted(standing, key=lambda each: each.age_order)


def standing_denial(records: Records, request: Request, known: Known) -> Request | None:
    """A denial of this same wish. That somebody else was denied says nothing against the node's own request."""
    for denied in reversed(last_denial(records, request.node, request.kind, known)):
        is_same = set(denied.addresses) <= set(request.addresses) and not breaches(denied)
        if is_same and (denied.made_by_node or not request.made_by_node):
            return denied
    return None


def denial_of(denied: Request) -> str:
    return (
        f"its {denied.kind} request {denied.name} was denied ({denied.conditions['Denied'] or 'no reason given'}). "
        f"To overrule that, add: nodecert_reenrol_revoked: [{denied.node}]"
    )


_Verdict = tuple[str, str, dict[str, Any]]


def _enrolled_it(request: Request) -> bool:
    return request.kind == "client" and request.state in ("approved", "issued")


def _title(request: Request) -> str:
    return f"The {request.kind} request {request.name}"


def _decided(request: Request) -> _Verdict | None:
    title, said = _title(request), request.conditions
    if request.state == "denied":
        return "csr_denied", f"{title} was denied ({said['Denied'] or 'no reason given'}).", {}
    if request.state == "failed":
        return "csr_not_issued", f"{title} was approved, but the signer failed it ({said['Failed']}).", {}
    if request.state == "approved":
        return "csr_not_issued", f"{title} is approved, but {request.signer or 'its signer'} has not signed it.", {}
    return ("issued", f"{title} is issued.", {}) if request.state == "issued" else None


def _undecided(request: Request, newer: str | None, sources: Sources) -> _Verdict:
    title, broken = _title(request), breaches(request)
    if broken:
        reason = f"{title} is not a kubelet's: {'; '.join(how for dummy, how in broken)}."
        return "csr_refused", reason, {"rules": [rule for rule, dummy in broken]}
    if newer:
        return "superseded", f"{title} is older than {newer}, so the kubelet no longer has its key.", {}
    if not request.made_by_node:
        return _of_a_shared_login(request, sources)
    if request.kind == "client":
        return "approvable", f"{title} is the node's own renewal.", {}
    return _by_its_addresses(request, sources)


def _of_a_shared_login(request: Request, sources: Sources) -> _Verdict:
    objection = objection_to_joining(request, sources.records, sources.known)
    if objection is None:
        return "approvable", f"{_title(request)} is the first of a node that nodecert_new_nodes admits.", {}
    reason = f"{_title(request)} was made by {request.requester}, who can ask in any node's name. {objection}"
    return "untied", reason, {}


def _by_its_addresses(request: Request, sources: Sources) -> _Verdict:
    unknown, evidence = sources.unvouched(request.addresses), {"sources": sources.listed}
    if not unknown:
        return "approvable", f"{_title(request)} is the node's own, and each of its addresses is vouched for.", evidence
    asked = f"{_title(request)} names {some(unknown, MOST_LISTED)}"
    if sources.records.machines is None:
        reason = f"{asked}. Whether its Machine or the inventory vouches for that, a node cannot see."
        return "undetermined", reason, evidence
    reason = f"{asked}, which nothing vouches for: {'; '.join(sources.accounts(unknown))}."
    return "csr_unknown_address", reason, {"unknown_addresses": unknown, **evidence}
