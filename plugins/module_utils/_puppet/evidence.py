# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The evidence about a Puppet agent. ruby/evidence.rb gathers it, and quick.py for a node that is beyond doubt."""

from __future__ import annotations

from typing import Literal, TypedDict

from .._node.evidence import (
    CertificateEvidence,
    CrlEvidence,
    CrlSummary,
    DateReading,
    HandshakeEvidence,
    HasCertificates,
    KeyEvidence,
    QuarantineEvidence,
    RequestEvidence,
    RequestSummary,
)

PemSetting = Literal["hostprivkey", "hostcert", "localcacert", "hostcrl"]


class CaReply(TypedDict):
    # One of present, missing, denied and failed.
    state: str
    problem: str | None


class CaCertificates(CaReply, HasCertificates):
    pass


class CaBundle(CaCertificates):
    # What ca_fingerprint pins.
    sha256: str


class CaRequest(CaReply):
    request: RequestSummary | None


class CaCrls(CaReply):
    crls: list[CrlSummary] | None


class PublicRecord(TypedDict):
    certificate: CaCertificates
    request: CaRequest


class Route(TypedDict):
    host: str
    port: int


class RefusedValue(TypedDict):
    name: str
    line: int | None


class Settings(TypedDict, total=False):
    """Puppet's settings, by their own names unless a comment says otherwise."""

    certname: str
    confdir: str
    vardir: str
    ssldir: str
    cadir: str
    hostcert: str
    hostprivkey: str
    hostpubkey: str
    hostcsr: str
    localcacert: str
    hostcrl: str
    passfile: str
    csr_attributes: str
    agent_catalog_run_lockfile: str
    agent_disabled_lockfile: str
    ssl_lockfile: str
    environment: str
    dns_alt_names: list[str]
    certificate_revocation: str
    ca_fingerprint: str
    key_type: str
    keylength: int
    named_curve: str
    runinterval: int
    hostcert_renewal_interval: int
    # The name under which the agent asks for its catalog.
    node_name: str
    # Which of certname, key_type, keylength and named_curve are set.
    explicit: list[str]
    # Only the agent's library gives these three. `lines` has the settings that a finding may have to name.
    lastrunfile: str
    refused_values: list[RefusedValue]
    lines: dict[str, int | None]


class Config(TypedDict, total=False):
    # One of ok, not_found, unreadable, invalid and unknown. Only the first has settings.
    state: str
    path: str | None
    searched: list[str]
    problem: str | None
    line: int | None
    ruby: str | None
    version: str | None
    is_running: bool
    settings: Settings
    ca_routes: list[Route]
    server_routes: list[Route]
    stray_ssldirs: list[str]
    # The files that every run writes. The agent's library adds the folders that the next run would make.
    written_paths: list[str]
    # The files and folders whose modes that run would set. Only the library knows them.
    wrong_modes: list[str]


class Verdict(TypedDict, total=False):
    """The word of the agent's own library, from ruby/agent.rb and ruby/last_run.rb."""

    # One of works, fails, not_tried and no_answer.
    state: str
    # Only fails and no_answer have one.
    message: str
    # Why it cannot load a file, by the file's setting.
    unusable: dict[str, str]
    security_level: int | None
    # The HTTP status of an answer that ends the run, and the setting to which that answer objects.
    status: int
    setting: str | None
    # The server's error for the node's record, where the run goes on without the record.
    classifier: str | None
    # Whether the agent has run with its present certificate and settings, and the server's error in that run.
    has_run: bool
    no_catalog: str | None
    # Whether that run got its catalog, and ended at the prerun_command.
    prerun_failed: bool


class OtherPair(TypedDict):
    """A certificate that the agent's folder holds under another name, and the key of that name."""

    certificate: str
    key_sha256: str | None


class Unwritable(TypedDict):
    path: str
    reason: str


class OldDaemon(TypedDict):
    """A daemon of Puppet 6.5 to 6.27 or 7.0 to 7.16. It loads its SSL files once, and then writes its pid file."""

    pid: int
    pid_file: str
    # The settings of the files that are newer than the daemon's copies.
    changed: list[PemSetting]
    # One that detaches writes its pid file before it waits for a certificate, and so may have fetched this one.
    is_detached: bool


class SeenAtCa(PublicRecord):
    """The CA's public records, as the node read them."""

    time: DateReading | None
    bundle: CaBundle
    crl: CaCrls
    is_ruby_master: bool


class ExtensionRequests(TypedDict):
    """What csr_attributes.yaml asks for."""

    # One of ok, missing and invalid.
    state: str
    problem: str | None
    extensions: dict[str, str]
    has_custom_attributes: bool


class ConfEntry(TypedDict):
    """One setting in puppet.conf."""

    section: str
    name: str
    value: str


class DestinationEvidence(TypedDict):
    """From ruby/move.rb. The controller's Destination explains it."""

    server: Route
    ca: Route
    # The handshakes, `authority`, `proof` and `crl` there.
    seen: PuppetEvidence
    path: str
    entries: list[ConfEntry]
    flags: dict[str, str]
    followers: dict[str, str]
    managed_by: list[str]
    has_daemon: bool
    filetimeout: int


class PuppetEvidence(TypedDict, total=False):
    """Unless the configuration is ok, there is only `config`, and perhaps `agent`."""

    config: Config
    cert: CertificateEvidence
    key: KeyEvidence
    request: RequestEvidence
    bundle: CertificateEvidence
    crl: CrlEvidence
    # The server's handshake is None where the CA's is with the same server.
    ca_handshake: HandshakeEvidence | None
    server_handshake: HandshakeEvidence | None
    authority: SeenAtCa | None
    # The HTTP status with which the server answered when the node asked for its own record.
    proof: int | None
    # The seconds since the agent's last run ended.
    last_run_age: float | None
    disabled: str | None
    quarantine: QuarantineEvidence
    other_pairs: list[OtherPair]
    # The paths of this name's keys in stray ssldirs, by the digest of their public half.
    keys_elsewhere: dict[str, str]
    # Files that show a CA or a PuppetDB living on this identity.
    infrastructure: list[str]
    uptime: float | None
    unwritable: list[Unwritable]
    old_daemon: OldDaemon | None
    # The config, cert and key that the agent would have without nodecert_puppet_settings.
    without_overrides: PuppetEvidence
    # The rest is there only if the agent's library was asked.
    agent: Verdict
    extension_requests: ExtensionRequests
    digests: dict[str, str | None]
    destination: DestinationEvidence
