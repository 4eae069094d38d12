# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The smallest repair of a Puppet agent: keep its certificate, else fetch one, else sign its request, else re-enrol.

Whatever is new waits beside the agent's folder, is proved there, and only then takes the place of the old.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._model.findings import Finding
from .._model.holds import is_blocked
from .._model.pki import DAY, Certificate
from .._model.settings import Policy
from .._model.steps import BUNDLE_FAULTS, Plan, Step
from . import holds
from .evidence import Operator, PuppetNode
from .identity import Identity, asked_identity, is_verified, previous_certificate, vouched_identity
from .identity_rules import earlier_identities, renews_itself
from .retirement import plan_retirement
from .rules import has_fresher_crl
from .steps import CaSteps, NodeSteps

# A Puppet CA dates a certificate back by one day.
_JUST_ISSUED = 2 * DAY
# A certificate that ends sooner is left to lapse, so that its node works throughout the renewal.
_LAPSES_SOON = 90 * DAY
# No change of the node's files cures these.
_BEYOND_REPAIR = {"config_invalid", "ca_pin_mismatch", "identity_rejected", "agent_refuses"}


def previous_name(node: PuppetNode, policy: Policy) -> str | None:
    return None if policy.previous_name in ("none", node.name) else policy.previous_name


class Planner:
    def __init__(
        self, node: PuppetNode, findings: Sequence[Finding], policy: Policy, answer: Mapping[str, Any] | None
    ) -> None:
        self._node, self._findings, self._policy, self._answer = node, findings, policy, answer
        self._codes = {finding.code for finding in findings}
        self._errors = {finding.code for finding in findings if finding.severity == "error"}
        self._on_node, self._at_ca = NodeSteps(node, policy), CaSteps(node.name, policy)
        self._staged_keys = node.quarantine["staged_keys"]
        self._old_name = previous_name(node, policy)
        self._of_old_name = Operator.load(answer, self._old_name) if self._old_name else None
        self._previous = self._previous_certificate()
        self._plan = Plan(holds=list(holds.authority(node, answer)))
        # What the plan has decided so far: the identity of a new request, or the earlier repair's key to go on with.
        self._new_identity: Identity | None = None
        self._staged_key: str | None = None

    def plan(self) -> Plan:
        node, plan = self._node, self._plan
        plan.is_wanted = self._is_reissue() or (node.cert is not None and self._is_due(node.cert))
        if self._can_be_repaired():
            self._add_steps()
        # Nothing lifts this hold, so it would mislead to say what lifts the others.
        plan.holds = list(holds.infrastructure(node, self._answer)) or plan.holds
        return plan

    def _can_be_repaired(self) -> bool:
        node = self._node
        if not node.record or is_blocked(self._findings) or node.needs_more_crls_than_it_reads:
            return False
        return not self._codes & _BEYOND_REPAIR

    def _add_steps(self) -> None:
        node, plan = self._node, self._plan
        changes = self._certificate_steps()
        names = {step.step for step in changes}
        trust = self._trust_to_install(enrolling=bool(changes), revoking="revoke" in names)
        retirement = self._retirement()
        # A repair that was cut after its last change still owes the proof, and the news of the new key.
        if not (changes or trust or retirement or node.quarantine["unfinished"]):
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

        plan.holds += [*holds.permissions(node.operator, node.name, names), *holds.unfit_trust(node, trust)]
        plan.changes_key = has_new_key or (bool(node.quarantine["unfinished"]) and self._may_have_new_key())
        plan.max_lag = self._policy.max_clock_skew if "hostcrl" in trust else None
        plan.approved_as = self._approved_as(changes, trust)

    def _certificate_steps(self) -> list[Step]:
        node, held = self._node, self._node.held_cert
        if held and held.key_sha256 in self._staged_keys and not node.key.fits(held) and self._resumes_with(held):
            self._staged_key = self._staged_keys[held.key_sha256]
            return [self._on_node.fetch(held)]
        if node.works and not node.cert:
            return []  # The agent reads a certificate that we cannot.
        if self._will_do(node.cert):
            return []
        if self._will_do(held) and not self._key_is_spent():
            return [self._on_node.fetch(held)]
        return self._enrol()

    def _resumes_with(self, held: Certificate) -> bool:
        """An earlier repair's new certificate is taken up, unless the old one should now be revoked and cannot be."""
        return self._node.is_in_force(held) and not (self._is_reissue() and self._node.is_good(self._node.cert))

    def _will_do(self, cert: Certificate | None) -> bool:
        node = self._node
        if not cert or not node.is_good(cert) or "key_unusable" in self._codes:
            return False
        if "cert_too_weak" in self._errors and cert.weakness:
            return False
        if cert.key_sha256 in self._staged_keys:
            return True  # The repair that was cut short has made it.
        # An agent that enrolled by itself, between two steps or after a rename, lacks the old trusted facts.
        lacks_facts = not Identity.of_certificate(cert).covers(Identity.of_certificate(self._previous))
        if lacks_facts and (cert == node.held_cert):
            return False
        return not self._is_reissue() and not self._is_due(cert)

    def _is_reissue(self) -> bool:
        return self._policy.forces(self._node.name) or (self._policy.fix_drift and "identity_drift" in self._codes)

    def _is_due(self, cert: Certificate) -> bool:
        node = self._node
        if self._staged_keys and not node.held_cert:
            return True  # A renewal was cut short, and has left the CA without a record.
        # With a CA whose certificates are shorter than nodecert_renew_within, every run would otherwise renew.
        if node.now - cert.not_before < _JUST_ISSUED or renews_itself(node, cert):
            return False
        return cert.not_after - node.now < (self._policy.renew_within or 0) * DAY

    def _key_is_spent(self) -> bool:
        """A key that was revoked may have leaked, and one that came with another name's certificate is shared."""
        node = self._node
        if node.key.sha256 in self._staged_keys:
            return False
        is_shared = node.key.fits(node.cert) and not node.own_cert
        is_shared = is_shared or any(key == node.key.sha256 for dummy, key in node.other_pairs)
        # Where somebody at the CA has signed a revoked key again, that stands unless the operator says otherwise.
        return is_shared or (self._was_key_revoked() and node.name in self._policy.reenrol_revoked)

    def _was_key_revoked(self) -> bool:
        node = self._node
        return node.cert is not None and node.key.fits(node.cert) and node.is_revoked(node.cert)

    def _own_request(self) -> Mapping[str, Any] | None:
        node, request = self._node, self._node.pending
        if not request or node.held_cert or request["name"] != node.name:
            return None
        return request if request["key_sha256"] in (node.key.sha256, *self._staged_keys) else None

    def _may_sign(self, request: Mapping[str, Any], identity: Identity) -> bool:
        node = self._node
        # A request that has lost part of the identity is made anew.
        if Identity.of_request(node.name, request) != identity:
            return False
        if request["key_sha256"] in self._staged_keys:
            return True
        # The revoked certificate may be gone from the node, and then only the operator knows of it.
        may_be_revoked = self._was_key_revoked() or node.name in self._policy.reenrol_revoked
        return not (may_be_revoked or self._key_is_spent() or self._is_reissue())

    def _enrol(self) -> list[Step]:
        node, policy, plan = self._node, self._policy, self._plan
        request, earlier = self._own_request(), [] if node.own_cert else earlier_identities(node)
        identity, objections = vouched_identity(
            node, policy, previous=self._previous, request=request, unverified=self._left_behind(earlier)
        )
        reuses = request is not None and self._may_sign(request, identity)
        refusals = list(holds.refusals(node, asked_identity(node, request), identity, new_key=not reuses))
        plan.holds += [*holds.revoked(node, policy), *(refusals or objections)]
        plan.holds += [*holds.other_holder(node, policy), *holds.previous_name_unsettled(node, earlier, policy)]
        plan.replaces_identity = bool(node.held_cert or node.cert)
        self._pin(identity, request)

        if request and reuses:
            self._staged_key = self._staged_keys.get(request["key_sha256"])
            self._note_renewal()
            return [self._at_ca.sign(identity, request["key_sha256"]), self._on_node.fetch(None)]
        self._new_identity = identity
        # A request with a challenge password goes from the node to its CA, and nowhere else.
        submit = self._on_node.request() if node.request_may_be_secret else self._at_ca.request(identity)
        return [*self._clear_record(), submit, self._at_ca.sign(identity, None), self._on_node.fetch(None)]

    def _clear_record(self) -> list[Step]:
        """A Puppet CA takes no request for a name that it has a record of."""
        node, plan, held = self._node, self._plan, self._node.held_cert
        self._note_renewal()
        if self._is_reissue():
            plan.holds += holds.cannot_revoke(node)
        if not held:
            return [self._at_ca.delete_request(node.pending)] if node.pending else []
        if node.is_revoked(held):
            return [self._at_ca.delete_certificate(held)]
        if plan.renews_before is not None and node.key.fits(held) and held.not_after - node.now <= _LAPSES_SOON:
            return [self._at_ca.delete_certificate(held, renews=True)]
        plan.holds += holds.shared_serial(node.name, held, self._answer)
        plan.risks_outage = node.is_good(held)
        return [self._at_ca.revoke(held), self._at_ca.delete_certificate(held)]

    def _note_renewal(self) -> None:
        cert = self._node.cert
        is_sound = (
            cert is not None and self._node.is_good(cert) and not self._errors & {"cert_too_weak", "key_unusable"}
        )
        if cert and is_sound and self._is_due(cert) and not self._is_reissue():
            # One that was begun goes first.
            self._plan.renews_before = 0 if self._staged_keys else cert.not_after

    def _previous_certificate(self) -> Certificate | None:
        """The one whose identity carries over. After a rename that is the old name's, as long as the CA has it."""
        own = previous_certificate(self._node)
        record = self._of_old_name and self._of_old_name.record
        if record and record.certificate:
            is_complete = own is not None and Identity.of_certificate(own).covers(
                Identity.of_certificate(record.certificate)
            )
            return own if is_complete else record.certificate
        local = (cert for cert in earlier_identities(self._node) if cert.name == self._old_name)
        return own or next((cert for cert in local if is_verified(self._node, cert)), None)

    def _left_behind(self, earlier: Sequence[Certificate]) -> list[Certificate]:
        """The node's old certificates from which nothing can be carried over."""
        if self._previous:
            return []
        return [*earlier, *filter(None, [self._node.own_cert])]

    def _retirement(self) -> list[Step]:
        """The old name goes only after the new one has been proved."""
        node, plan, name = self._node, self._plan, self._old_name
        if not name or not node.reaches_operators_ca:
            return []
        retirement = plan_retirement(name, self._policy, self._answer)
        is_known = any(cert.name == name for cert, dummy in node.other_pairs) or (node.cert and node.cert.name == name)
        if self._of_old_name and not (retirement.steps or is_known or self._of_old_name.was_retired or node.works):
            plan.mistake = f"nodecert_previous_name is {name}, but neither the CA nor the node knows that name."
        if retirement.steps:
            plan.holds += retirement.holds
            plan.replaces_identity |= retirement.replaces_identity
            plan.other_names = [name]
            plan.pins.append([name, retirement.steps[0].arguments["fingerprint"]])
        return retirement.steps

    def _trust_to_install(self, *, enrolling: bool, revoking: bool) -> list[str]:
        node, install = self._node, []
        if self._codes & BUNDLE_FAULTS or (enrolling and not node.bundle_file.is_present):
            install.append("localcacert")
        if node.settings["certificate_revocation"] == "false":
            return install
        trusted = node.authority_bundle if install else node.bundle
        is_unusable = "crl_unusable" in self._codes or ((install or enrolling) and node.crl_problem(node.crls, trusted))
        is_ending = "crl_expiring" in self._codes and has_fresher_crl(node)
        if is_unusable or is_ending or revoking:
            install.append("hostcrl")
        return install

    def _may_have_new_key(self) -> bool:
        """A quarantine of release 0.1.0 has no key of its own, since that went straight into the agent's folder."""
        return (
            self._node.key.sha256 in self._staged_keys
            if self._staged_keys
            else bool(self._node.quarantine["certificates"])
        )

    def _pin(self, identity: Identity, request: Mapping[str, Any] | None) -> None:
        """An approval pins the node's certificate and the CA's record, and with them the identity that they have."""
        node = self._node
        pinned = [Identity.of_certificate(node.held_cert or node.cert)]
        if request:
            pinned.append(Identity.of_request(node.name, request))
        if identity not in pinned:
            self._plan.pins.append(identity.as_arguments())
        if self._is_reissue():
            self._plan.pins.append("reissue")

    def _approved_as(self, changes: Sequence[Step], trust: Sequence[str]) -> list[str]:
        """Format 1 of the approved plan knows a replaced certificate as revoked, and has no step swap."""
        names = [step.step for step in changes]
        is_renewal = any(step.arguments.get("renews") for step in changes)
        if is_renewal:
            names.insert(0, "revoke")
        if trust or (is_renewal and self._node.settings["certificate_revocation"] != "false"):
            names.append("install_trust")
        return ["quarantine", *names, "prove", "release"]
