# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The types of the evidence that every agent has. The Ruby and PowerShell on a node give the same fields."""

from __future__ import annotations

from typing import TypedDict


class RequestSummary(TypedDict):
    # The common name, unless there are none or several.
    name: str | None
    fingerprint: str
    key_sha256: str
    alt_names: list[str]
    # By OID.
    extensions: dict[str, str]


class CertificateSummary(RequestSummary):
    serial: str
    # As base64 DER.
    issuer: str
    not_before: int
    not_after: int


class _CrlDates(TypedDict, total=False):
    # When each serial in `revoked` was revoked.
    revoked_at: dict[str, int]


class CrlSummary(_CrlDates):
    issuer: str
    this_update: int
    next_update: int | None
    # Only those serials that were asked about.
    revoked: list[str]
    digest_algorithm: str | None
    digest: str | None
    signature: str


class HasCertificates(TypedDict):
    # Each as base64 DER.
    certificates: list[str] | None


class FileEvidence(TypedDict):
    path: str
    # It is present, damaged, or the state of a FileProblem.
    state: str
    problem: str | None


class CertificateEvidence(FileEvidence, HasCertificates):
    pass


class KeyEvidence(FileEvidence):
    # The digest of the public key. It is None if the key is absent, or the node cannot read it.
    sha256: str | None


class PairEvidence(TypedDict):
    cert: CertificateEvidence
    key: KeyEvidence


class RequestEvidence(FileEvidence):
    request: RequestSummary | None


class CrlEvidence(FileEvidence):
    crls: list[CrlSummary] | None


class FilesToMatch(TypedDict, total=False):
    """Files that should carry one public key."""

    cert: CertificateEvidence
    key: KeyEvidence
    request: RequestEvidence


class ConnectionEvidence(HasCertificates):
    host: str
    port: int
    proxy: str | None
    protocol: str | None
    # These three are those of a ConnectionProblem. Without one, the stage is `complete`.
    stage: str
    reason: str | None
    detail: str | None


class HandshakeEvidence(ConnectionEvidence):
    # It is accepted, refused, not_sent or not_loaded.
    client_certificate: str


class DateReading(TypedDict, total=False):
    """A server's Date header, between two readings of this machine's clock. A cluster's answer has only the date."""

    date: float
    sent: float
    received: float


class TimeService(TypedDict):
    name: str | None
    # Whether a source answers and is trusted, so that a resync can work.
    has_source: bool
    synced: bool | None
    source: str | None
    # The node's clock minus the source's.
    offset_seconds: float | None
    rtc_in_local_time: bool | None
    detail: str | None
    # The service, running or not, that could be given time servers because the node has no source.
    configurable: str | None


class ClockEvidence(TypedDict):
    # The node's time around the probe.
    started: float
    ended: float
    service: TimeService | None


class QuarantineEvidence(TypedDict):
    """Who holds the node's lease, and what the repairs of one name have left."""

    holder: str | None
    # The folder of the last repair that was cut short. The next four fields are of all such repairs.
    unfinished: str | None
    certificates: list[str]
    # The paths, by the digest of the public key.
    staged_keys: dict[str, str]
    tickets: list[dict[str, object]]
    goals: list[dict[str, object]]
    # The certificates that other repairs have replaced, also under a name that the node had before.
    replaced: list[str]
