# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The ways in which a node comes by a certificate, from the smallest change to the largest.

It takes up what an earlier repair had signed, fetches the CA's copy, has its pending request signed, or asks anew.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...module_utils._node.evidence import RequestSummary
from ...module_utils._puppet.set_aside import set_aside_name
from .._model.pki import Certificate
from .._model.steps import Hold, Step
from . import holds
from .ca_record import EarlierCertificate
from .case import Case
from .evidence import PuppetNode
from .identity import Identity, asked_identity, earlier_identities, vouched_identity
from .steps import CaSteps, NodeSteps


@dataclass(frozen=True)
class Replacement:
    """The steps that bring a certificate to the node, beside the agent's folder. Without any, it keeps its own."""

    steps: Sequence[Step] = ()
    holds: Sequence[Hold] = ()
    # The serial that the node will have, unless that is yet to be signed.
    serial: str | None = None
    # What is signed, and whether the node first makes a key and a request for it.
    identity: Identity | None = None
    makes_key: bool = False
    # The path of an earlier repair's key, with which this one goes on.
    staged_key: str | None = None
    # The record that the steps set aside.
    set_aside: EarlierCertificate | None = None

    @property
    def has_new_key(self) -> bool:
        return self.makes_key or self.staged_key is not None


def kept(case: Case) -> Replacement:
    return Replacement(serial=case.node.cert.serial if case.node.cert else None)


def resumed(case: Case) -> Replacement | None:
    """Go on with the certificate that an unfinished repair has had signed, if there is one."""
    node, at_ca = case.node, case.node.cert_at_ca
    if node.cert and node.cert.key_sha256 in node.staged_keys and case.is_usable(node.cert):
        return kept(case)
    if at_ca and at_ca.key_sha256 in node.staged_keys and node.is_in_force(at_ca):
        return replace(_fetched(case, at_ca), staged_key=node.staged_keys[at_ca.key_sha256])
    return None


def as_needed(case: Case, *, needs_new_key: bool) -> Replacement:
    """For a goal that is about something else, and keeps a certificate that will do."""
    if needs_new_key:
        return resumed(case) or issued(case, needs_new_key=True)
    return smallest(case) if case.needs_certificate else resumed(case) or kept(case)


def smallest(case: Case) -> Replacement:
    """For a node that needs a certificate."""
    at_ca = case.node.cert_at_ca
    begun = resumed(case)
    if begun:
        return begun
    if at_ca and case.is_usable(at_ca) and not case.has_lost_facts(at_ca) and not _must_replace_key(case):
        return _fetched(case, at_ca)
    return issued(case)


def issued(case: Case, *, needs_new_key: bool = False, lapses: bool = False) -> Replacement:
    """Have the CA sign a request. With `lapses`, the certificate that it holds is not revoked."""
    node, policy = case.node, case.policy
    on_node, at_ca = NodeSteps(node, policy), CaSteps(node.name, policy)
    request = _own_request(node)
    earlier_names = [] if node.own_cert else earlier_identities(node)
    identity, objections = vouched_identity(
        node, policy, previous=case.previous, request=request, unverified=_left_behind(case, earlier_names)
    )
    signs_pending = request is not None and _may_sign(case, request, identity, needs_new_key=needs_new_key)
    refusals = list(holds.refusals(node, asked_identity(node, request), identity, new_key=not signs_pending))
    held = [
        *holds.revoked(node, policy),
        *(refusals or objections),
        *holds.other_holder(node, policy),
        *holds.previous_name_unsettled([cert.name for cert in earlier_names], policy),
    ]
    if request and signs_pending:
        key = request["key_sha256"]
        steps = [at_ca.sign(identity, key), on_node.fetch(None)]
        return Replacement(steps, held, identity=identity, staged_key=node.staged_keys.get(key))

    set_aside = _record_to_set_aside(node, lapses=lapses)
    steps = list(_free_the_name(case, set_aside, lapses=lapses))
    # A request with a challenge password goes from the node to its CA, and nowhere else.
    steps.append(on_node.request() if node.request_may_be_secret else at_ca.request(identity))
    steps += [at_ca.sign(identity, None), on_node.fetch(None)]
    return Replacement(steps, held, identity=identity, makes_key=True, set_aside=set_aside)


def _fetched(case: Case, cert: Certificate) -> Replacement:
    return Replacement([NodeSteps(case.node, case.policy).fetch(cert)], serial=cert.serial)


def _record_to_set_aside(node: PuppetNode, *, lapses: bool) -> EarlierCertificate | None:
    cert = node.cert_at_ca
    if not cert or node.is_revoked(cert) or not node.delegate or not node.delegate.can_set_aside:
        return None
    return EarlierCertificate.of(cert, set_aside_name(node.name, cert.serial, lapses=lapses))


def _free_the_name(case: Case, set_aside: EarlierCertificate | None, *, lapses: bool) -> Iterator[Step]:
    """A Puppet CA takes no request for a name that it has a record of."""
    node, cert = case.node, case.node.cert_at_ca
    at_ca = CaSteps(node.name, case.policy)
    if cert and set_aside:
        yield at_ca.set_aside(cert, lapses=lapses)
    elif cert and node.is_revoked(cert):
        yield at_ca.delete_certificate(cert)
    elif cert and lapses:
        yield at_ca.delete_certificate(cert, renews=True)
    elif cert:
        # With the API alone, a node that works is down from here until the swap.
        yield at_ca.revoke(cert, risks_outage=node.works or node.is_good(cert))
        yield at_ca.delete_certificate(cert)
    # The CA deletes a name's request with its certificate.
    if node.request_at_ca and (set_aside or not cert):
        yield at_ca.delete_request(node.request_at_ca)


def _own_request(node: PuppetNode) -> RequestSummary | None:
    """Return the pending request, if the node has its key and the CA could sign it."""
    request = node.request_at_ca
    if not request or node.cert_at_ca:
        return None
    return request if node.has_key(request["key_sha256"]) and request["name"] == node.name else None


def _may_sign(case: Case, request: RequestSummary, identity: Identity, *, needs_new_key: bool) -> bool:
    node = case.node
    # A request that has lost part of the identity is made anew.
    if Identity.of_request(node.name, request) != identity:
        return False
    if request["key_sha256"] in node.staged_keys:
        return True
    # The revoked certificate may be gone from the node, and then only the operator knows of it.
    if _was_key_revoked(node) or node.name in case.policy.reenrol_revoked:
        return False
    return not needs_new_key and not _must_replace_key(case)


def _must_replace_key(case: Case) -> bool:
    """A key that another name has is shared, and a key that was revoked may have leaked."""
    node = case.node
    if node.key.sha256 in node.staged_keys:
        return False
    if node.key.fits(node.cert) and not node.own_cert:
        return True
    if any(key == node.key.sha256 for dummy, key in node.other_pairs):
        return True
    # If somebody has signed a revoked key again, that stands unless the operator objects.
    return _was_key_revoked(node) and node.name in case.policy.reenrol_revoked


def _was_key_revoked(node: PuppetNode) -> bool:
    return node.cert is not None and node.key.fits(node.cert) and node.is_revoked(node.cert)


def _left_behind(case: Case, earlier_names: Sequence[Certificate]) -> list[Certificate]:
    """Return the node's old certificates from which nothing can be carried over."""
    if case.previous:
        return []
    own = case.node.from_old_ca[0] if case.node.from_old_ca else case.node.own_cert
    return [cert for cert in (*earlier_names, own) if cert]
