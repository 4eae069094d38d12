# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plan the smallest repair of a Puppet agent.

The plan keeps the node's certificate if it can. Otherwise it fetches the CA's, or has the node's
pending request signed, or as a last resort enrols the node again. Whatever is new waits beside the
agent's folder, is proved there, and only then takes the place of the old.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._model.findings import Finding
from .._model.goals import ENROL, REISSUE, RENAME, RENEW, TRUST
from .._model.holds import is_blocked
from .._model.pki import DAY, Certificate
from .._model.settings import Policy
from .._model.steps import BUNDLE_FAULTS, Approval, Effect, Hold, Plan, Step
from . import holds
from .ca_record import DelegateReading
from .evidence import PuppetNode
from .identity import (
    Identity,
    asked_identity,
    certificate_to_carry_over,
    covers,
    earlier_identities,
    vouched_identity,
)
from .identity_rules import renews_itself
from .retirement import plan_retirement
from .steps import CaSteps, NodeSteps
from .trust_rules import has_fresher_crl

# A Puppet CA dates a certificate back by one day.
_JUST_ISSUED = 2 * DAY
# A certificate that ends sooner is left to lapse, so that its node works throughout the renewal.
_LAPSES_SOON = 90 * DAY
# No change of the node's files cures these.
_BEYOND_REPAIR = {"config_invalid", "ca_pin_mismatch", "identity_rejected", "agent_refuses"}


def previous_name(node: PuppetNode, policy: Policy) -> str | None:
    if policy.previous_name in ("none", node.name):
        return None
    return policy.previous_name


@dataclass
class _Draft:
    holds: list[Hold]
    steps: list[Step] = field(default_factory=list)
    replaces_identity: bool = False
    changes_key: bool = False
    risks_outage: bool = False
    renews_before: float | None = None
    max_lag: float | None = None
    pins: list[Any] = field(default_factory=list)
    approved_as: list[str] | None = None
    other_names: list[str] = field(default_factory=list)
    is_wanted: bool = False
    mistake: str | None = None


class Planner:
    def __init__(
        self,
        node: PuppetNode,
        findings: Sequence[Finding],
        policy: Policy,
        answer: Mapping[str, Any] | None,
    ) -> None:
        self._node = node
        self._findings = findings
        self._policy = policy
        self._answer = answer
        self._codes = {finding.code for finding in findings}
        self._errors = {finding.code for finding in findings if finding.severity == "error"}
        self._on_node = NodeSteps(node, policy)
        self._at_ca = CaSteps(node.name, policy)
        self._old_name = previous_name(node, policy)
        self._old_reading = DelegateReading.load(answer, self._old_name) if self._old_name else None
        self._previous = certificate_to_carry_over(node, self._old_name, self._old_reading)
        self._plan = _Draft(holds=list(holds.authority(node, answer)))
        # Planning sets this if the node is to make a new key and request.
        self._new_identity: Identity | None = None
        # Planning sets this if the node is to go on with the key of an earlier repair.
        self._staged_key: str | None = None

    def plan(self) -> Plan:
        node, plan = self._node, self._plan
        if self._policy.renews_authority:
            return Plan()
        is_due = node.cert is not None and self._is_due(node.cert)
        plan.is_wanted = self._is_reissue() or is_due
        if self._can_be_repaired():
            self._add_steps()
        infrastructure = list(holds.infrastructure(node, self._answer))
        if infrastructure:
            # Nothing lifts this hold, so it would mislead to say what lifts the others.
            plan.holds = infrastructure
        goal = None
        if self._is_reissue():
            goal = REISSUE
        elif plan.renews_before is not None or (is_due and not plan.steps):
            goal = RENEW
        elif plan.other_names or (plan.is_wanted and not is_due):
            goal = RENAME
        elif plan.steps:
            goal = ENROL if any(step.step == "swap" for step in plan.steps) else TRUST
        known: tuple[Effect, ...] = ("replaces_identity", "changes_key", "risks_outage")
        effects = [effect for effect in known if getattr(plan, effect)]
        last = [step for step in plan.steps if step.arguments.get("is_last")]
        return Plan(
            goal,
            [replace(step, effects=effects) if step in last else step for step in plan.steps],
            plan.holds,
            resumes=bool(node.quarantine["unfinished"]),
            deadline=plan.renews_before or 0,
            max_lag=plan.max_lag,
            approval=Approval(plan.approved_as, plan.pins),
            other_names=plan.other_names,
            mistake=plan.mistake,
        )

    def _can_be_repaired(self) -> bool:
        if not self._node.record or self._node.needs_more_crls_than_it_reads:
            return False
        return not is_blocked(self._findings) and not self._errors & _BEYOND_REPAIR

    def _add_steps(self) -> None:
        node, plan = self._node, self._plan
        changes = self._certificate_steps()
        names = {step.step for step in changes}
        trust = self._trust_to_install(enrolling=bool(changes), revoking="revoke" in names)
        retirement = self._retirement()
        has_work = bool(changes or trust or retirement)
        # A repair that was cut short after its last change must still prove and report it.
        if not has_work and not node.quarantine["unfinished"]:
            return

        has_new_key = bool(self._new_identity or self._staged_key)
        pair = []
        if changes:
            pair = ["hostprivkey", "hostcert"] if has_new_key else ["hostcert"]
        first = self._on_node.quarantine(
            identity=self._new_identity,
            previous=self._previous if "sign" in names else None,
            staged_key=self._staged_key,
            revokes="revoke" in names,
        )
        steps = [first, *changes, self._on_node.prove([*pair, *trust])]
        if pair:
            steps.append(self._on_node.swap(pair))
        if trust:
            steps.append(self._on_node.install_trust(trust))
        steps[-1] = replace(steps[-1], arguments={**steps[-1].arguments, "is_last": True})
        plan.steps = [*steps, *retirement, self._on_node.release()]

        plan.holds += holds.permissions(node.delegate, node.name, names)
        plan.holds += holds.unfit_trust(node, trust)
        plan.changes_key = has_new_key or self._unfinished_repair_changed_key()
        if "hostcrl" in trust:
            plan.max_lag = self._policy.max_clock_skew
        plan.approved_as = self._approved_as(changes, trust)

    def _certificate_steps(self) -> list[Step]:
        node, at_ca = self._node, self._node.cert_at_ca
        if at_ca and self._resumes_with(at_ca):
            self._staged_key = node.staged_keys[at_ca.key_sha256]
            return [self._on_node.fetch(at_ca)]
        if node.works and not node.cert:
            return []  # The agent reads a certificate that we cannot.
        if self._can_keep(node.cert):
            return []
        if self._can_keep(at_ca) and not self._must_replace_key():
            return [self._on_node.fetch(at_ca)]
        return self._enrol()

    def _resumes_with(self, at_ca: Certificate) -> bool:
        """Whether an earlier repair got this certificate signed, and did not install it."""
        node = self._node
        if at_ca.key_sha256 not in node.staged_keys or node.key.fits(at_ca):
            return False
        # Resuming would leave in force the old certificate, which a reissue must revoke.
        if self._is_reissue() and node.is_good(node.cert):
            return False
        return node.is_in_force(at_ca)

    def _can_keep(self, cert: Certificate | None) -> bool:
        node = self._node
        if not cert or not self._is_usable(cert):
            return False
        if cert.key_sha256 in node.staged_keys:
            return True  # The repair that was cut short has made it.
        # An agent that enrolled by itself, between two steps or after a rename, has lost facts.
        if cert == node.cert_at_ca and not covers(cert, self._previous):
            return False
        return not self._is_reissue() and not self._is_due(cert)

    def _is_usable(self, cert: Certificate) -> bool:
        if "key_unusable" in self._codes:
            return False
        if "cert_too_weak" in self._errors and cert.weakness:
            return False
        return self._node.is_good(cert)

    def _is_reissue(self) -> bool:
        """Whether the operator asks for a new certificate, with the old one revoked."""
        fixes_drift = self._policy.fix_drift and "identity_drift" in self._codes
        return self._policy.forces(self._node.name) or fixes_drift

    def _is_due(self, cert: Certificate) -> bool:
        """Whether the certificate is due for renewal."""
        node = self._node
        if node.staged_keys and not node.cert_at_ca:
            return True  # A renewal was cut short, and has left the CA without a record.
        # If the CA's certificates are shorter than nodecert_renew_within, every run would renew.
        if node.now - cert.not_before < _JUST_ISSUED:
            return False
        if renews_itself(node, cert):
            return False
        return cert.not_after - node.now < (self._policy.renew_within or 0) * DAY

    def _must_replace_key(self) -> bool:
        """A key that another name has is shared, and a key that was revoked may have leaked."""
        node = self._node
        if node.key.sha256 in node.staged_keys:
            return False
        if node.key.fits(node.cert) and not node.own_cert:
            return True
        if any(key == node.key.sha256 for dummy, key in node.other_pairs):
            return True
        # If somebody has signed a revoked key again, that stands unless the operator objects.
        return self._was_key_revoked() and node.name in self._policy.reenrol_revoked

    def _was_key_revoked(self) -> bool:
        node = self._node
        if not node.cert or not node.key.fits(node.cert):
            return False
        return node.is_revoked(node.cert)

    def _own_request(self) -> Mapping[str, Any] | None:
        """Return the pending request, if the node has its key and the CA could sign it."""
        node, request = self._node, self._node.request_at_ca
        if not request or node.cert_at_ca:
            return None
        has_key = request["key_sha256"] in (node.key.sha256, *node.staged_keys)
        if has_key and request["name"] == node.name:
            return request
        return None

    def _may_sign(self, request: Mapping[str, Any], identity: Identity) -> bool:
        node = self._node
        # A request that has lost part of the identity is made anew.
        if Identity.of_request(node.name, request) != identity:
            return False
        if request["key_sha256"] in node.staged_keys:
            return True
        # The revoked certificate may be gone from the node, and then only the operator knows of it.
        if self._was_key_revoked() or node.name in self._policy.reenrol_revoked:
            return False
        return not self._must_replace_key() and not self._is_reissue()

    def _enrol(self) -> list[Step]:
        node, policy, plan = self._node, self._policy, self._plan
        request = self._own_request()
        earlier = [] if node.own_cert else earlier_identities(node)
        identity, objections = vouched_identity(
            node,
            policy,
            previous=self._previous,
            request=request,
            unverified=self._left_behind(earlier),
        )
        signs_pending = request is not None and self._may_sign(request, identity)
        asked = asked_identity(node, request)
        refusals = list(holds.refusals(node, asked, identity, new_key=not signs_pending))
        plan.holds += holds.revoked(node, policy)
        plan.holds += refusals or objections
        plan.holds += holds.other_holder(node, policy)
        plan.holds += holds.previous_name_unsettled(earlier, policy)
        plan.replaces_identity = bool(node.cert_at_ca or node.cert)
        self._pin(identity, request)
        self._note_renewal()

        if request and signs_pending:
            key = request["key_sha256"]
            self._staged_key = node.staged_keys.get(key)
            return [self._at_ca.sign(identity, key), self._on_node.fetch(None)]
        self._new_identity = identity
        steps = self._clear_record()
        if node.request_may_be_secret:
            # A request with a challenge password goes from the node to its CA, and nowhere else.
            steps.append(self._on_node.request())
        else:
            steps.append(self._at_ca.request(identity))
        return [*steps, self._at_ca.sign(identity, None), self._on_node.fetch(None)]

    def _clear_record(self) -> list[Step]:
        """A Puppet CA takes no request for a name that it has a record of."""
        node, plan, at_ca = self._node, self._plan, self._node.cert_at_ca
        if self._is_reissue():
            plan.holds += holds.cannot_revoke(node)
        if not at_ca:
            if node.request_at_ca:
                return [self._at_ca.delete_request(node.request_at_ca)]
            return []
        if node.is_revoked(at_ca):
            return [self._at_ca.delete_certificate(at_ca)]
        is_renewal = plan.renews_before is not None and node.key.fits(at_ca)
        if is_renewal and at_ca.not_after - node.now <= _LAPSES_SOON:
            return [self._at_ca.delete_certificate(at_ca, renews=True)]
        plan.holds += holds.shared_serial(node.name, at_ca, self._answer)
        plan.risks_outage = node.is_good(at_ca)
        return [self._at_ca.revoke(at_ca), self._at_ca.delete_certificate(at_ca)]

    def _note_renewal(self) -> None:
        """Mark the plan as a renewal if the certificate works, and is replaced only for its age."""
        node, cert = self._node, self._node.cert
        if not cert or not node.is_good(cert):
            return
        if self._errors & {"cert_too_weak", "key_unusable"}:
            return
        if self._is_due(cert) and not self._is_reissue():
            # A renewal that was begun goes before all others.
            self._plan.renews_before = 0 if node.staged_keys else cert.not_after

    def _left_behind(self, earlier: Sequence[Certificate]) -> list[Certificate]:
        """Return the node's old certificates from which nothing can be carried over."""
        if self._previous:
            return []
        certificates = list(earlier)
        if self._node.own_cert:
            certificates.append(self._node.own_cert)
        return certificates

    def _retirement(self) -> list[Step]:
        """Return the steps that retire the old name. They come after the proof of the new one."""
        node, plan, name = self._node, self._plan, self._old_name
        if not name or not node.reaches_operators_ca:
            return []
        retirement = plan_retirement(name, self._policy, self._answer)
        if self._old_reading and not self._old_reading.record:
            # The repair could neither carry the old name's facts over nor retire it.
            plan.holds += retirement.holds
            plan.is_wanted = True
        elif retirement.steps:
            plan.holds += retirement.holds
            plan.replaces_identity |= retirement.replaces_identity
            plan.other_names = [name]
            plan.pins.append([name, retirement.steps[0].arguments["fingerprint"]])
        elif self._is_old_name_unknown():
            plan.mistake = f"nodecert_previous_name is {name}, but neither the CA nor the node knows that name."
        return list(retirement.steps)

    def _is_old_name_unknown(self) -> bool:
        node = self._node
        if not self._old_reading:
            return False
        if self._old_reading.was_retired or node.works:
            return False
        names = [cert.name for cert, dummy in node.other_pairs]
        if node.cert:
            names.append(node.cert.name)
        return self._old_name not in names

    def _trust_to_install(self, *, enrolling: bool, revoking: bool) -> list[str]:
        node = self._node
        install = []
        lacks_bundle = enrolling and not node.bundle_file.is_present
        needs_bundle = lacks_bundle or bool(self._codes & BUNDLE_FAULTS)
        if needs_bundle:
            install.append("localcacert")
        if not node.checks_revocation:
            return install
        if revoking or self._needs_crl(enrolling=enrolling, gets_bundle=needs_bundle):
            install.append("hostcrl")
        return install

    def _needs_crl(self, *, enrolling: bool, gets_bundle: bool) -> bool:
        node = self._node
        if "crl_unusable" in self._codes:
            return True
        if "crl_expiring" in self._codes and has_fresher_crl(node):
            return True
        if gets_bundle:
            return bool(node.crl_problem(node.crls, node.authority_bundle))
        return enrolling and bool(node.crl_problem(node.crls, node.bundle))

    def _unfinished_repair_changed_key(self) -> bool:
        node = self._node
        if not node.quarantine["unfinished"]:
            return False
        if node.staged_keys:
            return node.key.sha256 in node.staged_keys
        # Release 0.1.0 staged no key, but put the new one straight into the agent's folder.
        return bool(node.quarantine["certificates"])

    def _pin(self, identity: Identity, request: Mapping[str, Any] | None) -> None:
        """An approval already pins the certificates and the request, so add only what differs."""
        node = self._node
        pinned = [Identity.of_certificate(node.cert_at_ca or node.cert)]
        if request:
            pinned.append(Identity.of_request(node.name, request))
        if identity not in pinned:
            self._plan.pins.append(identity.as_arguments())
        if self._is_reissue():
            self._plan.pins.append("reissue")

    def _approved_as(self, changes: Sequence[Step], trust: Sequence[str]) -> list[str]:
        """Name the steps as format 1 of the approved plan does.

        That format has no step swap, and counts every replaced certificate as revoked.
        """
        names = [step.step for step in changes]
        is_renewal = any(step.arguments.get("renews") for step in changes)
        if is_renewal:
            names.insert(0, "revoke")
        would_get_crl = is_renewal and self._node.checks_revocation
        if trust or would_get_crl:
            names.append("install_trust")
        return ["quarantine", *names, "prove", "release"]
