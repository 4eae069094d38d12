# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether a kubelet's request may be approved, and if not, why."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._kubernetes.items import NODE_PREFIX
from .._model.findings import some
from .._model.pki import Certificate, address_key, iso
from .._model.settings import Policy
from .cluster import Records, chain_of
from .request_form import breaches
from .requests import Request

# The signer dates each certificate back by this many seconds.
_BACKDATING = 300
_MOST_LISTED = 20


@dataclass(frozen=True)
class Known:
    """What is known about a node from outside its cluster."""

    # None for a node that the inventory does not have.
    addresses: Sequence[str] | None = None
    # By kind, the good certificates that a probe saw on the node.
    certificates: Mapping[str, Certificate] = field(default_factory=dict)


@dataclass(frozen=True)
class Judged:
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


def inventory_addresses(policy: Policy, node: str) -> list[str] | None:
    """A host vouches for a node only if it gives the node its name."""
    return sorted({*policy.vouched_names, *policy.addresses_of(node)}) if node in policy.vouched_names else None


def judge_node(records: Records, node: str | None, known: Known) -> list[Judged]:
    """Every request that names this node, oldest first."""
    requests = records.requests.get(node, [])
    sources = _Sources(records, node or "", known)
    # A stranger's request must not be able to push the node's own aside.
    decisive = {each.signer: each for each in requests if each.made_by_node or _enrolled_it(each)}
    anonymous = {each.signer: each for each in requests if each.kind == "client" and not breaches(each)}
    judged = []
    for request in requests:
        rivals = [decisive.get(request.signer), None if request.made_by_node else anonymous.get(request.signer)]
        newer = next((each.name for each in rivals if each and each.age_order > request.age_order), None)
        held = known.certificates.get(request.kind)
        # The cluster forgets an issued request after an hour, and a pending one only after a day.
        if not newer and held and request.state == "pending" and request.created < held.not_before + _BACKDATING:
            newer = "the certificate on the node"
        verdict, reason, evidence = _decided(request) or _undecided(request, newer, sources)
        judged.append(Judged(request, verdict, reason, bool(newer), evidence))
    return judged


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


def _undecided(request: Request, newer: str | None, sources: _Sources) -> _Verdict:
    title, broken = _title(request), breaches(request)
    if broken:
        reason = f"{title} is not a kubelet's: {'; '.join(how for dummy, how in broken)}."
        return "csr_refused", reason, {"rules": [rule for rule, dummy in broken]}
    if newer:
        return "superseded", f"{title} is older than {newer}, so the kubelet no longer has its key.", {}
    if not request.made_by_node:
        reason = (
            f"{title} was made by {request.requester}, who can ask in any node's name. Nothing ties it to the node."
        )
        return "untied", reason, {}
    if request.kind == "client":
        return "approvable", f"{title} is the node's own renewal.", {}
    return sources.judge(request)


class _Sources:
    """All that may vouch for a node's addresses. A node writes its own Node status, so that is not among them."""

    def __init__(self, records: Records, node: str, known: Known) -> None:
        self._records, self._node, self._known = records, node, known

    def judge(self, request: Request) -> _Verdict:
        certificate, machines = self._certificate(), self._records.machines_of(self._node)
        sources = {
            "certificate": [name.partition(":")[2] for name in certificate.alt_names] if certificate else None,
            "machine": [address for each in machines for address in each["addresses"]] if machines else None,
            "inventory": None if self._known.addresses is None else list(self._known.addresses),
        }
        vouched = {address_key(address) for listed in sources.values() for address in listed or ()}
        unknown = [address for address in request.addresses if address_key(address) not in vouched]
        if not unknown:
            reason = f"{_title(request)} is the node's own, and each of its addresses is vouched for."
            return "approvable", reason, {"sources": sources}
        asked = f"{_title(request)} names {some(unknown, _MOST_LISTED)}"
        if self._records.machines is None:
            reason = f"{asked}. Whether its Machine or the inventory vouches for that, a node cannot see."
            return "undetermined", reason, {"sources": sources}
        reason = f"{asked}, which nothing vouches for: {'; '.join(self._accounts(sources))}."
        return "csr_unknown_address", reason, {"unknown_addresses": unknown, "sources": sources}

    def _certificate(self) -> Certificate | None:
        """The newest that the node has or asked for, while it is valid. An address that it has lost stays lost."""
        records = self._records
        own = [each for each in records.requests.get(self._node, ()) if each.state == "issued" and each.made_by_node]
        listed = [each.certificate for each in reversed(own) if each.kind == "serving" and each.has_kubelet_signer]
        verified = (
            each
            for each in (self._known.certificates.get("serving"), *listed)
            if each and each.name == NODE_PREFIX + self._node and chain_of(each, records.trusted)
        )
        newest = max(verified, key=lambda each: each.not_before, default=None)
        return newest if newest and newest.is_valid_at(records.now) else None

    def _accounts(self, sources: Mapping[str, Sequence[str] | None]) -> Iterator[str]:
        certificate, machine, inventory = (
            None if listed is None else some(listed, _MOST_LISTED) or "no address" for listed in sources.values()
        )
        yield f"its current certificate holds {certificate}" if certificate else "no valid certificate of it is known"
        names = some(each["name"] for each in self._records.machines_of(self._node))
        yield f"the Machine {names} holds {machine}" if machine else _no_machine(self._records.machines or {})
        yield f"the inventory holds {inventory}" if inventory else "the inventory does not have the node"


def _no_machine(machines: Mapping[str, Any]) -> str:
    if machines["problems"]:
        return f"Machines were not read. {machines['problems'][0].rstrip('.')}"
    if not machines["kinds"]:
        return "the cluster has no Machines"
    return f"no Machine in {machines['namespace']} refers to the node"
