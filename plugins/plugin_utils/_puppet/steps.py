# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of a Puppet repair, each with its own arguments. assembly.py puts them in order."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from ...module_utils._node.evidence import RequestSummary
from ...module_utils._node.journal import PREVIOUS_CERTIFICATE, TICKET
from ...module_utils._node.x509 import to_pem
from ...module_utils._puppet.ca_types import CaAccess, CaArguments
from ...module_utils._puppet.step_types import (
    CaRoute,
    FetchArguments,
    MoveArguments,
    NodeArguments,
    ProveArguments,
    QuarantineArguments,
    StepSettings,
)
from .._model.changes import Change, change
from .._model.findings import some, with_ignores
from .._model.goals import Goal
from .._model.pki import SHORTEST_RSA_KEY, Certificate, iso, shown_serial
from .._model.steps import Effect, Step
from .ca_record import EarlierCertificate
from .catalogue import found
from .destination import Destination, shown
from .evidence import PuppetNode
from .identity import Identity
from .settings import PuppetPolicy
from .staging import agent_files

_TRUST = {"localcacert": "the operator's CA bundle", "hostcrl": "a fresh CRL"}


def ca_arguments(policy: PuppetPolicy) -> CaAccess:
    return {
        "ca_url": policy.puppet_ca_url,
        "ca_bundle": policy.puppet_ca_bundle,
        "ca_cert": policy.puppet_ca_cert,
        "ca_key": policy.puppet_ca_key,
        # A CA that signs is slower than one that is only read.
        "timeout": 3 * policy.timeout,
    }


def agent_arguments(policy: PuppetPolicy) -> dict[str, object]:
    return {"puppet_config": policy.puppet_config, "puppet_settings": dict(policy.puppet_settings)}


class CaSteps:
    """The steps at the CA, for one name."""

    def __init__(self, name: str, policy: PuppetPolicy, *, retires: bool = False) -> None:
        self._name, self._policy, self._retires = name, policy, retires

    def set_aside(self, cert: Certificate, *, lapses: bool) -> Step:
        message = f"Set the CA's record of {self._name} aside. Its certificate goes on working"
        recorded = change("set_aside", self._name, old=cert)
        return self._step("set_aside", message, {"fingerprint": cert.fingerprint, "lapses": lapses}, recorded)

    def revoke(
        self, cert: Certificate | None, earlier: Sequence[EarlierCertificate] = (), *, risks_outage: bool = False
    ) -> Step:
        """Revoke the certificate in the name's record, earlier ones, or both."""
        revoked = [EarlierCertificate.of(cert), *earlier] if cert else earlier
        serials = some(shown_serial(each.serial) for each in revoked)
        step = self._step(
            "revoke",
            f"Revoke serial {serials} of {self._name}, and confirm it on the CRL",
            {"fingerprint": cert.fingerprint if cert else None, "earlier": [each.as_argument() for each in earlier]},
            *(change("revoke", self._name, old=each.certificate, serial=each.serial) for each in revoked),
        )
        effects: list[Effect] = ["replaces_identity", "risks_outage"] if risks_outage else ["replaces_identity"]
        return replace(step, effects=effects)

    def delete_certificate(self, cert: Certificate, *, renews: bool = False) -> Step:
        message = f"Delete the CA's certificate for {self._name}"
        if renews:
            message += ". It is not revoked, so the node goes on working"
        deletion = change("retire" if self._retires else "delete", self._name, old=cert)
        return self._step("delete", message, {"fingerprint": cert.fingerprint, "renews": renews}, deletion)

    def delete_lapsed(self, record: str, cert: Certificate) -> Step:
        message = f"Delete the record of serial {shown_serial(cert.serial)} of {self._name}, which has ended"
        deletion = change("delete", self._name, old=cert)
        return self._step(
            "delete", message, {"name": record, "fingerprint": cert.fingerprint, "renews": True}, deletion
        )

    def delete_request(self, request: RequestSummary) -> Step:
        message = f"Delete the request for {self._name} with the key {request['key_sha256'][:16]}"
        deletion = change("retire" if self._retires else "delete", self._name, request=request["fingerprint"])
        return self._step("delete", message, {"fingerprint": request["fingerprint"], "renews": False}, deletion)

    def request(self, identity: Identity) -> Step:
        return self._step(
            "request",
            f"Request a certificate for {self._name}",
            {**identity.as_arguments()},
            inputs=("request", "key_sha256"),
        )

    def sign(self, identity: Identity, key_sha256: str | None) -> Step:
        """Without `key_sha256`, the key is the one that the node makes in this repair."""
        return self._step(
            "sign",
            "Sign the request whose key is on the node",
            {**identity.as_arguments(), "key_sha256": key_sha256},
            change("sign", self._name),
            outputs=("certificate",),
            inputs=() if key_sha256 else ("key_sha256",),
        )

    def _step(
        self,
        step: str,
        message: str,
        own: CaArguments,
        *changes: Change,
        outputs: Sequence[str] = (),
        inputs: Sequence[str] = (),
    ) -> Step:
        arguments: CaArguments = {
            "name": self._name,
            "access": ca_arguments(self._policy),
            "retires": self._retires,
            **own,
        }
        return Step(
            step, "puppet", message, arguments, at_authority=True, changes=changes, outputs=outputs, inputs=inputs
        )


class NodeSteps:
    """The steps on the node. Files are named by their settings, such as hostcert."""

    def __init__(self, node: PuppetNode, policy: PuppetPolicy, destination: Destination | None = None) -> None:
        self._node, self._policy, self._destination = node, policy, destination

    def quarantine(
        self,
        goal: Goal,
        *,
        identity: Identity | None,
        previous: Certificate | None,
        staged_key: str | None,
        rehearse: Sequence[str],
        revokes_first: bool,
        revokes_what_worked: bool = False,
    ) -> Step:
        """Describe the first step of every repair.

        With `identity`, the step makes a new key and a request.
        With `staged_key`, it takes up the key of an earlier repair.
        It rehearses the replacement of the files in `rehearse`.
        """
        node = self._node
        message = "Check that the repair can finish"
        outputs: Sequence[str] = ()
        kept_goal: dict[str, object] = {"goal": goal.name}
        if revokes_what_worked:
            kept_goal["revokes"] = True  # So quarantine_restore will not put those files back.
        if self._destination:
            kept_goal["destination"] = {"server": self._destination.server, "ca": self._destination.ca}
        if identity:
            message += ", and make a new key beside the agent's folder"
            outputs = ("key_sha256", "request")
        keep = {PREVIOUS_CERTIFICATE: to_pem([previous.encoded])} if previous else {}
        if node.delegate:
            revokes = revokes_first or node.delegate.is_revoked
            ticket = node.delegate.ticket if revokes else node.delegate.ticket_without_revocation
            if ticket:
                keep[TICKET] = json.dumps(ticket)
        arguments = QuarantineArguments(
            goal=kept_goal,
            digests=node.digests,
            needs_ruby=identity is not None or "hostcrl" in rehearse,
            identity=identity.as_arguments() if identity else None,
            hand_over=not node.request_may_be_secret,
            staged_key=staged_key,
            keep=keep,
        )
        return self._step("quarantine", message, rehearse, arguments, outputs=outputs)

    def request(self) -> Step:
        return self._step("request", f"Request a certificate for {self._node.name}")

    def fetch(self, certificate: Certificate | None) -> Step:
        """Without `certificate`, the step takes the one that this repair has had signed."""
        message = "Put the CA's certificate beside the agent's folder"
        if certificate:
            return self._step("fetch", message, ["hostcert"], FetchArguments(certificate=to_pem([certificate.encoded])))
        return self._step("fetch", message, ["hostcert"], inputs=("certificate",))

    def prove(self, staged: Sequence[str]) -> Step:
        message = "Have the agent's library prove the files with an authenticated request"
        arguments = ProveArguments(max_lag=int(self._policy.max_clock_skew) + 5)
        if self._destination:
            message += f" to {shown(self._destination.server)}"
            arguments["edits"] = self._destination.edits
            # An agent that works is not sent to a server whose classifier fails, unless the operator expects that.
            [fault] = with_ignores([found("server_fails", "")], self._policy.ignore, iso(self._node.now)[:10])
            arguments["needs_classifier"] = not fault.ignored
        return self._step("prove", message, staged, arguments)

    def move(self, staged: Sequence[str], destination: Destination) -> Step:
        settings = ", ".join(f"{edit['name']} = {edit['value']} in [{edit['section']}]" for edit in destination.edits)
        message = f"Set {settings}" if settings else "Keep the new settings"
        if len(staged) > 1:
            message += ", install the new files at the same moment, and keep the old ones"
        if destination.has_daemon and destination.reread == "restart":
            message += ". Restart the agent's daemon"
        arguments = MoveArguments(config_digest=self._node.digests.get(destination.path), reread=destination.reread)
        step = self._step("swap", message, staged, arguments)
        recorded = change("move", self._node.name, old=self._node.cert, server=shown(destination.server))
        return replace(step, effects=["changes_server"], changes=[recorded])

    def swap(self, staged: Sequence[str]) -> Step:
        what = "key and certificate" if "hostprivkey" in staged else "certificate"
        message = f"Install the new {what}, and keep the old files"
        return self._step("swap", message, staged)

    def install_trust(self, staged: Sequence[str]) -> Step:
        message = f"Install {' and '.join(_TRUST[name] for name in staged)}"
        return self._step("install_trust", message, staged)

    def restart(self) -> Step:
        return self._step("restart", "Restart the agent's daemon, which in this version loads its files only once")

    def finish(self) -> Step:
        return self._step("finish", "Note on the node that the repair is finished")

    def release(self) -> Step:
        return self._step("release", "Release the node")

    def _step(
        self,
        step: str,
        message: str,
        files: Sequence[str] = (),
        own: QuarantineArguments | FetchArguments | ProveArguments | MoveArguments | None = None,
        *,
        outputs: Sequence[str] = (),
        inputs: Sequence[str] = (),
    ) -> Step:
        node, policy = self._node, self._policy
        settings = cast(StepSettings, dict(node.settings))
        settings["keylength"] = max(settings["keylength"], SHORTEST_RSA_KEY)
        if self._destination:
            settings["config"] = self._destination.path
        ca, handshake = None, node.ca_handshake
        if handshake:
            ca = CaRoute(host=handshake.host, port=handshake.port, has_proxy=bool(handshake.proxy))
        bundle = to_pem(cert.encoded for cert in node.authority_bundle)
        common = NodeArguments(
            settings=settings,
            files=agent_files(files, settings, bundle),
            ca=ca,
            bundle=bundle,
            timeout=3 * policy.timeout,
            lock_timeout=policy.lock_timeout,
            puppet_config=policy.puppet_config,
            puppet_settings=dict(policy.puppet_settings),
        )
        return Step(
            step,
            "puppet",
            message,
            {**common, **(own or {})},
            outputs=outputs,
            inputs=("holder", "supersedes", *inputs),
            cleanup=step == "release",
        )
