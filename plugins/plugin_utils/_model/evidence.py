# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The evidence that every agent has: files, a handshake, and a clock."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypedDict

from ...module_utils._node.evidence import CertificateEvidence, CrlEvidence, DateReading, HandshakeEvidence, KeyEvidence
from .identity import DescribedKey
from .pki import Certificate, Crl, load_certificates


class Answer(TypedDict, total=False):
    """What the delegate has read at an authority. Each agent's answer extends it."""

    agent: str
    # Why the authority could not be read.
    problem: str
    # Whether a credential or an access variable would cure that.
    lacks_access: bool
    time: DateReading | None
    # The controller's time around the module's run.
    asked: float
    answered: float
    # Whether any host needed the answer.
    for_hosts: bool


class DescribedOffset(TypedDict):
    offset_seconds: float
    uncertainty_seconds: float
    reference: str


@dataclass(frozen=True)
class File:
    path: str
    state: str
    problem: str | None

    @property
    def is_present(self) -> bool:
        return self.state == "present"

    @property
    def is_out_of_reach(self) -> bool:
        """Whether the probe could learn nothing about the file's content."""
        return self.state not in ("present", "missing", "damaged")


@dataclass(frozen=True)
class CertificateFile(File):
    certificates: tuple[Certificate, ...]

    @classmethod
    def load(cls, raw: CertificateEvidence) -> CertificateFile:
        path = raw["path"]
        try:
            certificates = load_certificates(raw["certificates"])
        except ValueError:
            return cls(path, "damaged", f"{path} is unusable: it is not a valid certificate", ())
        return cls(path, raw["state"], raw["problem"], certificates)

    @property
    def first(self) -> Certificate | None:
        return self.certificates[0] if self.certificates else None


@dataclass(frozen=True)
class CrlFile(File):
    crls: tuple[Crl, ...]

    @classmethod
    def load(cls, raw: CrlEvidence) -> CrlFile:
        return cls(raw["path"], raw["state"], raw["problem"], tuple(map(Crl.load, raw["crls"] or ())))


@dataclass(frozen=True)
class KeyFile(File):
    sha256: str | None

    @classmethod
    def load(cls, raw: KeyEvidence) -> KeyFile:
        return cls(raw["path"], raw["state"], raw["problem"], raw["sha256"])

    def fits(self, certificate: Certificate | None) -> bool:
        return certificate is not None and certificate.key_sha256 == self.sha256

    def describe(self) -> DescribedKey:
        return {"path": self.path, "state": self.state, "sha256": self.sha256}


@dataclass(frozen=True)
class Handshake:
    host: str
    port: int
    proxy: str | None
    protocol: str | None
    stage: str
    reason: str | None
    detail: str | None
    client_certificate: str
    certificates: tuple[Certificate, ...]

    @classmethod
    def load(cls, raw: HandshakeEvidence) -> Handshake:
        return cls(
            host=raw["host"],
            port=raw["port"],
            proxy=raw["proxy"],
            protocol=raw["protocol"],
            stage=raw["stage"],
            reason=raw["reason"],
            detail=raw["detail"],
            client_certificate=raw["client_certificate"],
            certificates=load_certificates(raw["certificates"]),
        )

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def leaf(self) -> Certificate | None:
        return self.certificates[0] if self.certificates else None

    def describe(self) -> dict[str, Any]:
        described = dict(vars(self))
        del described["certificates"]
        described["server_certificate"] = self.leaf.describe() if self.leaf else None
        return described


@dataclass(frozen=True)
class Offset:
    """One clock minus another lies between `low` and `high` seconds."""

    low: float
    high: float
    reference: str

    @classmethod
    def from_date_header(cls, reading: DateReading | None) -> Offset | None:
        """The header has whole seconds, and was written between the request and the reply."""
        if reading is None:
            return None
        low = reading["sent"] - reading["date"] - 1
        high = reading["received"] - reading["date"]
        return cls(low, high, "authority")

    @property
    def seconds(self) -> float:
        return (self.low + self.high) / 2

    @property
    def at_least(self) -> float:
        """The smallest size that the offset can have."""
        return max(self.low, -self.high, 0)

    def describe(self) -> DescribedOffset:
        return {
            "offset_seconds": round(self.seconds, 1),
            "uncertainty_seconds": round((self.high - self.low) / 2, 1),
            "reference": self.reference,
        }


def delegates_time(answer: Answer | None, controller_time: float) -> float | None:
    """Return the authority's time as the delegate read it, plus any time until the probe ran."""
    if not answer or not (reading := answer.get("time")):
        return None
    return reading["date"] + 1 + max(controller_time - answer["answered"], 0)


@dataclass(frozen=True)
class ValidityPeriod:
    """The time in which the agent accepts a certificate or CRL."""

    what: str
    start: float
    end: float | None

    @classmethod
    def of(cls, what: str, certificate: Certificate) -> ValidityPeriod:
        return cls(what, certificate.not_before, certificate.not_after)

    def holds(self, moment: float) -> bool:
        return self.start <= moment and (self.end is None or moment <= self.end)
