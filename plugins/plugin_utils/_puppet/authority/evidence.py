# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The files of a CA host, a compiler or a PuppetDB host, as the module puppet_authority_info reads them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict, cast

from ....module_utils._puppet.authority.renewal_types import AuthorityEvidence, CaEvidence
from ....module_utils._puppet.authority.services import SERVER
from ....module_utils._puppet.evidence import PuppetEvidence
from ..._model.evidence import CertificateFile, CrlFile, File, KeyFile
from ..._model.pki import Certificate, crl_of, issuers_of, load_certificate
from ..._model.steps import Run
from ..evidence import SurveyedEvidence
from ..settings import PuppetPolicy
from ..steps import agent_arguments
from .script import authority_script


def survey(run: Run, policy: PuppetPolicy, evidence: PuppetEvidence) -> SurveyedEvidence | None:
    """Return the field to add to the agent's evidence, or None if the host is no authority."""
    config = evidence["config"]
    if config["state"] == "not_found":
        return None
    if config["state"] == "unreadable":
        return {}  # It may be one, and the agent's diagnosis says why that cannot be told.
    result, problem = run("puppet_authority_info", {**agent_arguments(policy), "script": authority_script()})
    found: AuthorityEvidence | None = {"problem": problem} if problem else result.get("evidence")
    if not found:
        return None
    try:
        Authority.of(policy.host, {"as_authority": found})
    except (AttributeError, LookupError, TypeError, ValueError):
        return {"as_authority": {"problem": "the module's answer cannot be read"}}
    return {"as_authority": found}


class KeptRenewal(TypedDict, total=False):
    """The goal that a renewal leaves in its quarantine."""

    goal: str
    parts: list[str]
    days: int | None
    # The mark of each thing that it renews.
    marks: list[str]


@dataclass(frozen=True)
class Service:
    """Puppet Server or PuppetDB, with the files that it reads."""

    name: str
    host: str
    port: int
    has_unit: bool
    cert: CertificateFile
    key: KeyFile
    bundle: CertificateFile
    crl: CrlFile
    # What it shows to a client, unless it is down.
    presents: Certificate | None

    @property
    def superseded_cert(self) -> Certificate | None:
        """The certificate with which it still runs, although a successor is in its file."""
        running, filed = self.presents, self.cert.first
        if running and filed and running.subject == filed.subject and running.not_after < filed.not_after:
            return running
        return None

    @property
    def paths(self) -> list[str]:
        return [file.path for file in (self.cert, self.key, self.bundle, self.crl)]


@dataclass(frozen=True)
class Ca:
    bundle: CertificateFile
    key: KeyFile
    root_key: KeyFile
    # The full CRL, and then that of the infrastructure, if there is one.
    crl_files: tuple[CrlFile, ...]
    serial: File
    inventory: str
    signed: str

    @classmethod
    def load(cls, raw: CaEvidence) -> Ca:
        serial = raw["serial"]
        return cls(
            CertificateFile.load(raw["bundle"]),
            KeyFile.load(raw["key"]),
            KeyFile.load(raw["root_key"]),
            tuple(map(CrlFile.load, raw["crls"])),
            File(serial["path"], serial["state"], serial["problem"]),
            raw["inventory"],
            raw["signed"],
        )

    @cached_property
    def chain(self) -> tuple[Certificate, ...]:
        """The CA's own certificates, from the signing one up to the root. The bundle may hold other CAs too."""
        held = self.bundle.certificates
        own = [cert for cert in held if self.key.fits(cert)] or held[:1]
        if not own:
            return ()
        signing = max(own, key=lambda cert: cert.not_after)
        if signing.is_root:
            return (signing,)
        above = issuers_of(signing, held)
        return (signing, *above) if above else ()

    def issuer_of(self, cert: Certificate) -> Certificate:
        return self.chain[min(self.chain.index(cert) + 1, len(self.chain) - 1)]

    def key_of(self, cert: Certificate) -> KeyFile | None:
        return next((key for key in (self.key, self.root_key) if key.fits(cert)), None)

    def has_issued(self, cert: Certificate) -> bool:
        return bool(self.chain) and (issuers_of(cert, self.chain) or ())[:1] == self.chain[:1]

    def has_revoked(self, cert: Certificate) -> bool:
        crl = crl_of(self.chain[0], self.crl_files[0].crls)
        return crl is not None and cert.serial in crl.revoked


class Authority:
    """One host. The cert, bundle and CRL files are those of its services, and of its own agent."""

    def __init__(self, host: str, raw: AuthorityEvidence) -> None:
        self.host = host
        self.now = int(raw["now"])
        self.version = raw["version"]
        self.revocation = raw["revocation"]
        self.ruby = raw["ruby"]
        self.root = raw["root"]
        self.unfinished = raw["quarantine"]["unfinished"]
        self.unfinished_goals = cast(Sequence[KeptRenewal], raw["quarantine"]["goals"])
        self.recent_goals = cast(Sequence[KeptRenewal], raw["recent_goals"])
        self.ca = Ca.load(raw["ca"]) if raw["ca"] else None
        self.cert_files = {each["path"]: CertificateFile.load(each) for each in raw["certs"]}
        self.bundle_files = {each["path"]: CertificateFile.load(each) for each in raw["bundles"]}
        self.crl_files = {each["path"]: CrlFile.load(each) for each in raw["crls"]}
        self.services = [
            Service(
                name=service["name"],
                host=service["host"],
                port=service["port"],
                has_unit=service["has_unit"],
                cert=self.cert_files[service["cert"]],
                key=KeyFile.load(key),
                bundle=self.bundle_files[service["bundle"]],
                crl=self.crl_files[service["crl"]],
                presents=load_certificate(service["presents"]) if service["presents"] else None,
            )
            for service, key in zip(raw["services"], raw["keys"], strict=True)
        ]

    @classmethod
    def of(cls, host: str, evidence: SurveyedEvidence) -> Authority | None:
        """`evidence` is the agent's. There is no result if the host's files could not be surveyed."""
        raw = evidence.get("as_authority")
        return cls(host, raw) if raw and not raw["problem"] else None

    @property
    def served(self) -> list[Certificate]:
        return list(dict.fromkeys(service.cert.first for service in self.services if service.cert.first))

    def signer_among(self, peers: Mapping[str, SurveyedEvidence], preferred: str) -> Authority | None:
        """Return the host of this run whose CA has signed this host's certificates."""
        if self.ca:
            return self
        signers = [peer for peer, ca in _cas_among(peers) if any(map(ca.has_issued, self.served))]
        return min(signers, key=lambda peer: (peer.host != preferred, peer.is_down, peer.host), default=None)

    @property
    def is_down(self) -> bool:
        return not any(service.presents for service in self.services if service.name == SERVER)

    def hosts_with_same_ca(self, peers: Mapping[str, SurveyedEvidence]) -> list[str]:
        """Return the other hosts of this run that hold this host's CA."""
        own = self.ca.chain[:1] if self.ca else ()
        return [peer.host for peer, ca in _cas_among(peers) if peer.host != self.host and any(map(ca.key.fits, own))]


def _cas_among(peers: Mapping[str, SurveyedEvidence]) -> Iterator[tuple[Authority, Ca]]:
    for host in sorted(peers):
        has_ca = peers[host].get("as_authority", {}).get("ca")
        peer = Authority.of(host, peers[host]) if has_ca else None
        if peer and peer.ca:
            yield peer, peer.ca
