# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The types of an authority's evidence, which commands.rb gathers, and of the steps that renew it."""

from __future__ import annotations

from typing import Sequence, TypedDict

from ..._node.evidence import CertificateEvidence, CrlEvidence, FileEvidence, KeyEvidence, QuarantineEvidence
from ..._node.orders import RepairArguments, StepResult


class ServiceFiles(TypedDict):
    """Puppet Server or PuppetDB, with the paths of the files that it reads."""

    name: str
    host: str
    port: int
    cert: str
    key: str
    bundle: str
    crl: str


class ServiceEvidence(ServiceFiles):
    has_unit: bool
    # The certificate that it shows to a client, unless it is down.
    presents: str | None


class CaEvidence(TypedDict):
    bundle: CertificateEvidence
    key: KeyEvidence
    root_key: KeyEvidence
    crls: list[CrlEvidence]
    serial: FileEvidence
    inventory: str
    signed: str


class AuthorityEvidence(TypedDict, total=False):
    """With a `problem`, there is nothing else."""

    problem: str | None
    now: float
    version: str
    revocation: str
    ruby: str
    # The folder of the quarantine.
    root: str
    quarantine: QuarantineEvidence
    recent_goals: list[dict[str, object]]
    ca: CaEvidence | None
    services: list[ServiceEvidence]
    # One for each service.
    keys: list[KeyEvidence]
    # The files of the services and of the host's own agent.
    certs: list[CertificateEvidence]
    bundles: list[CertificateEvidence]
    crls: list[CrlEvidence]


class ServiceArguments(ServiceFiles):
    # A name that its certificate serves.
    known_as: str
    command: str | None
    must_run: bool


class SignerArguments(TypedDict, total=False):
    # The CA's certificate as PEM, and the path of its key.
    certificate: str
    key: str | None
    # The new start and end of its CRL, if that is due.
    dates: Sequence[int] | None


class CaFiles(TypedDict, total=False):
    bundle: str
    crl: str
    # The names of the results that hold the extended CAs.
    extended: list[str]


class RenewalArguments(RepairArguments, total=False):
    """Every step has the first five. A new certificate comes under the name that its step had as `result`."""

    root: str
    ruby: str
    script: str
    revocation: str
    timeout: int
    # quarantine and swap: the paths to replace, and by path the certificates that were seen.
    files: list[str]
    examined: dict[str, list[str]]
    # extend_ca and renew_certificate.
    certificate: str
    dates: list[int]
    signer: SignerArguments
    result: str
    # renew_certificate: the paths of the CA's files.
    record: str
    serial_file: str
    inventory: str
    crl: str
    may_be_revoked: bool
    # renew_crl.
    path: str
    signers: list[SignerArguments]
    # swap. A host without `ca` has fetched `bundle` and `crls`.
    ca: CaFiles | None
    bundle: str
    crls: str
    # The names of results, by the fingerprint that they replace, and by the path of the CA's record.
    successors: dict[str, str]
    records: dict[str, str]
    # swap and reload.
    services: list[ServiceArguments]
    verify: bool
    ca_crls: list[str]
    # A step that the CA host takes for another, and the CAs that it must have extended by then.
    for_peer: bool
    outdated: list[str]


class FetchedTrust(StepResult):
    bundle: str
    crls: str
