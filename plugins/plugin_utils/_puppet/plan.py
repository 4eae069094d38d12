# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The smallest repair of a Puppet agent: keep its certificate, else fetch one, else sign its request, else re-enrol."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._node.x509 import to_pem
from .._model.findings import Finding
from .._model.holds import is_blocked
from .._model.pki import DAY, Certificate
from .._model.settings import Policy
from .._model.steps import BUNDLE_FAULTS, Hold, Step, non_empty
from . import holds as puppet_holds
from .evidence import PuppetNode
from .identity import Identity, previous_certificate, vouched_identity

# A Puppet CA dates a certificate back by one day.
_JUST_ISSUED = 2 * DAY


@dataclass(frozen=True)
class Plan:
    steps: Sequence[Step] = ()
    holds: Sequence[Hold] = field(default_factory=list)
    new_key: bool = False
    hands_crl: bool = False


def ca_arguments(policy: Policy) -> dict[str, Any]:
    names = ("ca_url", "ca_bundle", "ca_cert", "ca_key")
    # A CA that signs is slower than one that is only read.
    return {**non_empty({name: getattr(policy, f"puppet_{name}") for name in names}), "timeout": 3 * policy.timeout}


def agent_arguments(policy: Policy) -> dict[str, Any]:
    settings = dict(policy.puppet_settings)
    named = {"puppet_config": policy.puppet_config, "puppet_proxy_password": settings.pop("http_proxy_password", None)}
    return non_empty({**named, "puppet_settings": settings})


def plan_repair(
    node: PuppetNode, findings: Sequence[Finding], policy: Policy, answer: Mapping[str, Any] | None
) -> Plan:
    plan = _plan(node, findings, policy, answer)
    # Nothing lifts this hold, so it would mislead to say what lifts the others.
    return replace(plan, holds=list(puppet_holds.infrastructure(node)) or plan.holds)


def _plan(node: PuppetNode, findings: Sequence[Finding], policy: Policy, answer: Mapping[str, Any] | None) -> Plan:
    holds = list(puppet_holds.authority(node, answer))
    codes = {finding.code for finding in findings}
    if not node.record or is_blocked(codes) or node.needs_more_crls_than_it_reads:
        return Plan(holds=holds)

    steps, new_key, identity = _Steps(node, policy), False, None
    changes: list[Step] = []
    if "key_unusable" not in codes and _will_do(node, node.cert, policy):
        pass
    elif "key_unusable" not in codes and _will_do(node, node.held_cert, policy):
        changes = [steps.fetch(node.held_cert)]
    else:
        request = _own_request(node)
        identity, objections = vouched_identity(node, policy, request)
        holds += [*puppet_holds.revoked(node, policy), *objections]
        # A request that has lost part of the old identity is made anew.
        new_key = not request or not (objections or Identity.of_request(node.name, request) == identity)
        changes = [*(steps.clear_ca() if new_key else ()), *steps.enrol(identity, None if new_key else request)]

    names = {step.step for step in changes}
    install = _trust_to_install(node, codes, enrolling=bool(changes), revoking="revoke" in names)
    # A repair that was cut after its last change still owes the proof, and the news of the new key.
    if not changes and not install and not node.quarantine["unfinished"]:
        return Plan(holds=holds)
    holds += [*puppet_holds.permissions(node, names), *puppet_holds.unfit_trust(node, install)]
    holds += puppet_holds.shared_serial(node, answer) if "revoke" in names else ()
    first = steps.quarantine(identity if new_key else None)
    return Plan([first, *changes, *steps.install_trust(install), *steps.prove()], holds, new_key, "crl" in install)


def _will_do(node: PuppetNode, certificate: Certificate | None, policy: Policy) -> bool:
    if not certificate or not node.is_good(certificate):
        return False
    # With a CA whose certificates are shorter than nodecert_renew_within, every run would otherwise renew.
    is_new = node.now - certificate.not_before < _JUST_ISSUED
    return is_new or certificate.not_after - node.now >= (policy.renew_within or 0) * DAY


def _own_request(node: PuppetNode) -> Mapping[str, Any] | None:
    request = node.pending
    if not request or node.held_cert or request["key_sha256"] != node.key.sha256 or request["name"] != node.name:
        return None
    # A key that came with another name's certificate is not this node's alone.
    return None if node.key.fits(node.cert) and not node.own_cert else request


def _trust_to_install(node: PuppetNode, codes: set[str], *, enrolling: bool, revoking: bool) -> list[str]:
    bundle = bool(codes & BUNDLE_FAULTS) or (enrolling and not node.bundle_file.is_present)
    trusted = node.authority_bundle if bundle else node.bundle
    crl = "crl_unusable" in codes or revoking or ((bundle or enrolling) and bool(node.crl_problem(node.crls, trusted)))
    return ["bundle"] * bundle + ["crl"] * (crl and node.settings["certificate_revocation"] != "false")


class _Steps:
    def __init__(self, node: PuppetNode, policy: Policy) -> None:
        self._node, self._policy = node, policy

    def quarantine(self, identity: Identity | None) -> Step:
        node, previous = self._node, previous_certificate(self._node)
        message = "Check that the repair can finish"
        if identity:
            had_files = {node.key.state, node.cert_file.state} != {"missing"}
            message += ", make a new key" + (", and move the old files aside" if had_files else "")
        return self._on_node(
            "quarantine",
            message,
            gives=("key_sha256", "request") if identity else (),
            expected={"key_sha256": node.key.sha256, "fingerprint": node.cert and node.cert.fingerprint},
            identity=identity and identity.as_arguments(),
            certificate=to_pem([previous.encoded]) if identity and previous else None,
            hand_over=bool(identity) and not node.request_may_be_secret,
            lock_timeout=self._policy.lock_timeout,
        )

    def clear_ca(self) -> Iterator[Step]:
        node = self._node
        if node.held_cert:
            held = {"fingerprint": node.held_cert.fingerprint}
            if not node.is_revoked(node.held_cert):
                message = f"Revoke serial {node.held_cert.serial} of {node.name}, and confirm it on the CRL"
                yield self._at_ca("revoke", message, **held)
            yield self._at_ca("delete", f"Delete the CA's certificate for {node.name}", **held)
        elif node.pending:
            message = f"Delete the request for {node.name} with the key {node.pending['key_sha256'][:16]}"
            yield self._at_ca("delete", message, fingerprint=node.pending["fingerprint"])

    def enrol(self, identity: Identity, request: Mapping[str, Any] | None) -> Iterator[Step]:
        message = f"Request a certificate for {self._node.name}"
        if not request and self._node.request_may_be_secret:
            yield self._on_node("request", message)
        elif not request:
            # This way the name is without a certificate for a moment, and not for the length of two tasks.
            yield self._at_ca("request", message, takes=("request",))
        yield self._at_ca(
            "sign",
            "Sign the request whose key is on the node",
            gives=("certificate",),
            takes=() if request else ("key_sha256",),
            key_sha256=request and request["key_sha256"],
            **identity.as_arguments(),
        )
        yield self.fetch(None)

    def fetch(self, certificate: Certificate | None) -> Step:
        message = f"Install the CA's certificate as {self._node.cert_file.path}"
        if certificate:
            return self._on_node("fetch", message, certificate=to_pem([certificate.encoded]))
        return self._on_node("fetch", message, takes=("certificate",))

    def install_trust(self, install: list[str]) -> Iterator[Step]:
        if install:
            parts = " and ".join({"bundle": "the operator's CA bundle", "crl": "a fresh CRL"}[each] for each in install)
            max_lag = int(self._policy.max_clock_skew) + 5
            yield self._on_node("install_trust", f"Install {parts}", install=install, max_lag=max_lag)

    def prove(self) -> Iterator[Step]:
        yield self._on_node("prove", "Prove the result with an authenticated request")
        yield self._on_node("release", "Release the node")

    def _on_node(
        self, step: str, message: str, *, gives: Sequence[str] = (), takes: Sequence[str] = (), **more: Any
    ) -> Step:
        node = self._node
        routes = {role: {"host": h.host, "port": h.port} for role, h in (("ca", node.ca), ("server", node.server)) if h}
        arguments = {
            "step": step,
            "name": node.name,
            "timeout": 3 * self._policy.timeout,
            "bundle": to_pem(each.encoded for each in node.authority_bundle),
            **routes,
            **agent_arguments(self._policy),
            **more,
        }
        takes = ("holder", "supersedes", *takes)
        return Step(step, "puppet", message, "puppet_agent_step", arguments, gives, takes, cleanup=step == "release")

    def _at_ca(
        self, step: str, message: str, *, gives: Sequence[str] = (), takes: Sequence[str] = (), **more: Any
    ) -> Step:
        arguments = {"name": self._node.name, **ca_arguments(self._policy), **more}
        return Step(step, "puppet", message, "puppet_ca_step", arguments, gives, takes, on_delegate=True)
