# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Put a goal's steps in the one order that is safe.

Whatever is new waits beside the agent's folder, is proved there, and only then takes the place of the old. What the
node no longer needs is revoked last.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from .._model.goals import Goal
from .._model.pki import crl_of
from .._model.steps import BUNDLE_FAULTS, Approval, Effect, Hold, Plan, Step
from . import holds, overrides, stored
from .ca_record import EarlierCertificate
from .case import Case
from .destination import Destination
from .evidence import PuppetNode
from .identity import Identity
from .replacement import Replacement
from .steps import CaSteps, NodeSteps
from .trust_rules import has_fresher_crl


def assemble(
    case: Case,
    goal: Goal,
    replacement: Replacement,
    *,
    also_revoke: Iterable[EarlierCertificate] = (),
    last_at_ca: Sequence[Step] = (),
    destination: Destination | None = None,
) -> Plan:
    """`also_revoke` has earlier certificates that would otherwise lapse. `last_at_ca` follows the swap.

    With `destination`, the agent's settings change too, and then all files must change at once.
    """
    node = case.node
    if case.is_blocked:
        return Plan(goal)
    on_node = NodeSteps(node, case.policy, destination)
    names = {step.step for step in replacement.steps}
    trust = trust_to_install(case, enrolling=bool(replacement.steps), revoking="revoke" in names)
    pair = []
    if replacement.steps:
        pair = ["hostprivkey", "hostcert"] if replacement.has_new_key else ["hostcert"]
    if destination:
        staged = [*pair, *trust, "config"]
        swap, after_swap = [on_node.move(staged, destination)], []
    else:
        staged = [*pair, *trust]
        swap = [on_node.swap(pair)] if pair else []
        after_swap = list(_after_swap(case, on_node, trust))

    earlier = _earlier_to_revoke(case, replacement, also_revoke)
    is_own_among_earlier = bool(node.cert and node.cert.serial in {each.serial for each in earlier})
    revokes = "revoke" in names or is_own_among_earlier or bool(last_at_ca)
    first = on_node.quarantine(
        goal,
        identity=replacement.identity if replacement.makes_key else None,
        previous=case.previous if "sign" in names else None,
        staged_key=replacement.staged_key,
        rehearse=staged,
        revokes_first="revoke" in names,
        # A move revokes nothing at the old CA.
        revokes_what_worked=revokes and goal.is_asked and bool(pair) and not destination,
    )
    steps = [first, *_tidying(case, replacement, earlier), *replacement.steps, on_node.prove(staged), *swap]
    steps[-1] = replace(steps[-1], effects=[*steps[-1].effects, *_effects(case, replacement)])
    steps += after_swap
    if earlier:
        steps.append(CaSteps(node.name, case.policy).revoke(None, earlier))
    steps += last_at_ca
    # The node shows the repair as unfinished until the CA has done its part too.
    if steps[-1].at_authority:
        steps.append(on_node.finish())
    steps[-1] = replace(steps[-1], arguments={**steps[-1].arguments, "is_last": True})

    return Plan(
        goal,
        [*steps, on_node.release()],
        [
            *_holds(case, replacement, steps, trust, earlier),
            *holds.shared_files(node, staged),
            *overrides.holds(node, case.policy, staged, steps),
        ],
        resumes=case.has_begun_to_replace,
        max_lag=case.policy.max_clock_skew if "hostcrl" in trust else None,
        approval=Approval(stored.approved_steps(case, replacement, trust), list(_approved_identity(case, replacement))),
    )


def _after_swap(case: Case, on_node: NodeSteps, trust: Sequence[str]) -> Iterator[Step]:
    if trust:
        yield on_node.install_trust(trust)
    if case.node.old_daemon:
        yield on_node.restart()


def trust_to_install(case: Case, *, enrolling: bool = False, revoking: bool = False) -> list[str]:
    node = case.node
    install = []
    lacks_bundle = enrolling and not node.bundle_file.is_present
    needs_bundle = lacks_bundle or bool(case.codes & BUNDLE_FAULTS)
    if needs_bundle:
        install.append("localcacert")
    if node.checks_revocation and (revoking or _needs_crl(case, enrolling=enrolling, gets_bundle=needs_bundle)):
        install.append("hostcrl")
    elif needs_bundle and _has_crl_of_another_ca(node):
        # The agent does not read it today, and would fail on the day that certificate_revocation is turned on.
        install.append("hostcrl")
    return install


def _has_crl_of_another_ca(node: PuppetNode) -> bool:
    return bool(node.crls and node.crls_at_ca) and not any(crl_of(ca, node.crls) for ca in node.authority_bundle)


def _needs_crl(case: Case, *, enrolling: bool, gets_bundle: bool) -> bool:
    node = case.node
    if "crl_unusable" in case.codes:
        return True
    if "crl_expiring" in case.codes and has_fresher_crl(node):
        return True
    if gets_bundle:
        return has_fresher_crl(node) or bool(node.crl_problem(node.crls, node.authority_bundle))
    return enrolling and bool(node.crl_problem(node.crls, node.bundle))


def _effects(case: Case, replacement: Replacement) -> Iterator[Effect]:
    """Return what the node's own steps amount to."""
    node = case.node
    if replacement.identity and (node.cert or node.cert_at_ca):
        yield "replaces_identity"
    if replacement.has_new_key or node.key.sha256 in node.staged_keys or stored.has_installed_its_key(case):
        yield "changes_key"


def _earlier_to_revoke(
    case: Case, replacement: Replacement, also_revoke: Iterable[EarlierCertificate]
) -> list[EarlierCertificate]:
    reading = case.node.delegate_at_same_ca
    by_serial = {each.serial: each for each in also_revoke}
    if reading and (replacement.steps or case.is_unfinished):
        for each in (*reading.earlier, replacement.set_aside):
            if each and each.awaits_revocation:
                by_serial[each.serial] = each
    return [each for serial, each in by_serial.items() if serial != replacement.serial]


def _tidying(case: Case, replacement: Replacement, to_revoke: Sequence[EarlierCertificate]) -> Iterator[Step]:
    """The record of a certificate that has lapsed goes when the name is next signed."""
    node, reading = case.node, case.node.delegate_at_same_ca
    if not reading or not replacement.identity:
        return
    for each in reading.earlier:
        if each.record and each.certificate and each.not_after < node.now and each not in to_revoke:
            yield CaSteps(node.name, case.policy).delete_lapsed(each.record, each.certificate)


def _holds(
    case: Case,
    replacement: Replacement,
    steps: Sequence[Step],
    trust: Sequence[str],
    earlier: Sequence[EarlierCertificate],
) -> Iterator[Hold]:
    node = case.node
    infrastructure = list(holds.infrastructure(node, case.answer))
    # A load balancer or an administrator's host is no authority, so only a repair brings it the renewed CA.
    only_renews_trust = trust and not replacement.steps and not case.codes & {"ca_changed", "ca_bundle_damaged"}
    if infrastructure and (node.infrastructure_files or not only_renews_trust):
        # Nothing lifts this hold, so it would mislead to say what lifts the others.
        yield from infrastructure
        return
    yield from holds.authority(node, case.answer)
    yield from replacement.holds
    serials = [each.serial for each in earlier]
    if node.cert_at_ca and any(step.step == "revoke" for step in replacement.steps):
        serials.append(node.cert_at_ca.serial)
    yield from holds.shared_serials(node.name, serials, case.answer)
    yield from holds.permissions(node.delegate, node.name, steps)
    yield from holds.unfit_trust(node, trust)


def _approved_identity(case: Case, replacement: Replacement) -> Iterator[object]:
    """An approval already covers the certificates and the request, so add only what differs."""
    node = case.node
    covered = [Identity.of_certificate(node.cert_at_ca or node.cert)]
    request = node.request_at_ca
    if request and not node.cert_at_ca and node.has_key(request["key_sha256"]):
        covered.append(Identity.of_request(node.name, request))
    if replacement.identity and replacement.identity not in covered:
        yield replacement.identity.as_arguments()
