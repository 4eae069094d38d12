# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps that renew an authority, each with its own arguments. The goal renew_authority puts them in order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ....module_utils._node.x509 import to_pem
from ....module_utils._puppet.authority.renewal_types import (
    CaFiles,
    RenewalArguments,
    ServiceArguments,
    SignerArguments,
)
from ....module_utils._puppet.authority.services import SERVER
from ..._model.changes import change
from ..._model.pki import Certificate, iso
from ..._model.steps import Step
from ..settings import PuppetPolicy
from .due import Renewal
from .evidence import Authority, Ca, KeptRenewal, Service
from .script import authority_script

_MODULE = "puppet_authority_steps"


def result_of(cert: Certificate) -> str:
    """The name under which the step that renews a certificate gives it."""
    return f"successor_{cert.fingerprint[:16]}"


def reload_command(service: Service, policy: PuppetPolicy) -> str | None:
    return policy.puppet_server_reload_command if service.name == SERVER else policy.puppetdb_reload_command


class Steps:
    """The steps for `host`. Those that need the CA's keys or files are taken on `signer`, which may be the same."""

    def __init__(
        self, host: Authority, signer: Authority, ca: Ca, policy: PuppetPolicy, extended: Sequence[Renewal]
    ) -> None:
        self._host, self._signer, self._ca, self._policy = host, signer, ca, policy
        self._extended = extended

    def quarantine(self, goal: KeptRenewal, files: Sequence[str]) -> Step:
        host = self._host
        examined = {}
        for file in (*host.cert_files.values(), *host.bundle_files.values(), *([host.ca.bundle] if host.ca else [])):
            if file.is_present:
                examined[file.path] = [cert.encoded for cert in file.certificates]
        message = "Check that every file can be replaced"
        return self._step("quarantine", message, {"goal": goal, "files": list(files), "examined": examined})

    def extend_ca(self, renewal: Renewal) -> Step:
        cert = renewal.cert
        step = self._signing("extend_ca", f"Extend the CA {cert.subject}", renewal, self._ca.issuer_of(cert), {})
        return replace(step, changes=[change("extend_ca", cert.name or cert.subject, old=cert)])

    def renew_crl(self, path: str, renewals: Sequence[Renewal]) -> Step:
        dates = {renewal.cert: renewal.dates for renewal in renewals}
        # The signing CA's key also takes up a revocation that was made meanwhile.
        signers: list[SignerArguments] = [
            {**self._signer_arguments(cert), "dates": dates.get(cert)}
            for cert in self._ca.chain
            if self._ca.key_of(cert)
        ]
        listed = "; ".join(f"that of {renewal.cert.subject} {renewal.ends}" for renewal in renewals)
        step = self._step(
            "renew_crl", f"Sign the CRLs in {path} anew, with every entry: {listed}", {"path": path, "signers": signers}
        )
        changes = [
            change("renew_crl", each.cert.name, path=path, old_end=iso(each.old_end), new_end=iso(each.dates[1]))
            for each in renewals
        ]
        return replace(step, changes=changes)

    def renew_certificate(self, renewal: Renewal) -> Step:
        cert, ca = renewal.cert, self._ca
        step = self._signing(
            "renew_certificate",
            f"Renew the certificate of {cert.name}, with its key, alt names and extensions",
            renewal,
            ca.chain[0],
            {
                "record": self.record_of(cert),
                "serial_file": ca.serial.path,
                "inventory": ca.inventory,
                "crl": ca.crl_files[0].path,
                "may_be_revoked": cert.name in self._policy.reenrol_revoked,
            },
        )
        return self._at_signer(replace(step, changes=[change("renew_certificate", cert.name, old=cert)]))

    def fetch(self) -> Step:
        step = self._step("fetch", f"Take the CA's bundle and CRL from {self._signer.host}", {})
        return self._at_signer(replace(step, outputs=("bundle", "crls")))

    def swap(self, message: str, own: RenewalArguments, *, inputs: Sequence[str], existing: Mapping[str, str]) -> Step:
        """`existing` has the results that no step needs to give, since the certificate exists."""
        ca: CaFiles | None = None
        if self._host.ca:
            ca = {**self._ca_files(), "extended": [result_of(each.cert) for each in self._extended]}
            inputs = [*inputs, *ca["extended"]]
        else:
            inputs = [*inputs, "bundle", "crls"]
        services = [self._service_arguments(service) for service in self._host.services]
        step = self._step("swap", message, {**own, "ca": ca, "services": services})
        return replace(step, arguments={**step.arguments, **existing}, inputs=(*step.inputs, *inputs))

    def reload(self, services: Sequence[Service], *, verify: bool) -> Step:
        names = " and ".join(service.name for service in services) or "nothing"
        step = self._step(
            "reload",
            f"Reload {names}, and have Puppet's library prove the result. If that fails, put the old files back",
            {
                "services": [self._service_arguments(service) for service in services],
                "verify": verify,
                "ca_crls": [file.path for file in self._host.ca.crl_files] if self._host.ca else [],
                "is_last": True,
            },
        )
        # The CA host goes first, since the others take their files from it.
        return step if self._host.ca else replace(step, effects=["risks_outage"])

    def release(self) -> Step:
        return replace(self._step("release", "Release the host", {}), cleanup=True)

    def record_of(self, cert: Certificate) -> str:
        return f"{self._ca.signed}/{cert.name}.pem"

    def _signing(self, name: str, message: str, renewal: Renewal, issuer: Certificate, own: RenewalArguments) -> Step:
        result = result_of(renewal.cert)
        step = self._step(
            name,
            f"{message}: it {renewal.ends}",
            {
                **own,
                "certificate": to_pem([renewal.cert.encoded]),
                "dates": list(renewal.dates),
                "signer": self._signer_arguments(issuer),
                "result": result,
            },
        )
        return replace(step, outputs=(result,))

    def _signer_arguments(self, cert: Certificate) -> SignerArguments:
        key = self._ca.key_of(cert)
        return {"certificate": to_pem([cert.encoded]), "key": key.path if key else None}

    def _ca_files(self) -> CaFiles:
        return {"bundle": self._ca.bundle.path, "crl": self._ca.crl_files[0].path}

    def _service_arguments(self, service: Service) -> ServiceArguments:
        [cert, *dummy] = service.cert.certificates
        held = [cert, *service.bundle.certificates]
        return {
            "cert": service.cert.path,
            "key": service.key.path,
            "bundle": service.bundle.path,
            "crl": service.crl.path,
            "name": service.name,
            "host": service.host,
            "port": service.port,
            "known_as": cert.host_names[0].replace("*", "any"),
            "command": reload_command(service, self._policy),
            # PuppetDB's database may go on serving its own copy of a certificate that has ended.
            "must_run": service.name == SERVER or all(each.is_valid_at(self._host.now) for each in held),
        }

    def _at_signer(self, step: Step) -> Step:
        signer = self._signer
        if signer is self._host:
            return step
        on_signer: RenewalArguments = {
            "root": signer.root,
            "ruby": signer.ruby,
            "ca": self._ca_files(),
            "outdated": [each.cert.encoded for each in self._extended],
            "for_peer": True,
            "is_first": True,
            "is_last": True,
        }
        return replace(step, at_authority=True, delegate=signer.host, arguments={**step.arguments, **on_signer})

    def _step(self, name: str, message: str, own: RenewalArguments) -> Step:
        host = self._host
        arguments: RenewalArguments = {
            "root": host.root,
            "ruby": host.ruby,
            "script": authority_script(),
            "revocation": host.revocation,
            "timeout": self._policy.timeout,
            **own,
        }
        return Step(name, "puppet", message, arguments, module=_MODULE, inputs=("holder", "supersedes"))
