# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a Puppet CA holds for one name, as the node or the delegate has read it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...module_utils._node.evidence import RequestSummary
from ...module_utils._puppet.ca_receipts import PlannedRepair
from ...module_utils._puppet.ca_types import CaReading, EarlierEvidence, EarlierSerial
from ...module_utils._puppet.evidence import CaCrls, PublicRecord
from ...module_utils._puppet.set_aside import set_aside_record
from .._model.evidence import Answer
from .._model.pki import Certificate, Crl, load_certificate, load_certificates


class CaAnswer(Answer, CaReading, total=False):
    pass


@dataclass(frozen=True)
class CaRecord:
    certificate: Certificate | None
    request: RequestSummary | None
    crls: tuple[Crl, ...]

    @classmethod
    def load(cls, raw: PublicRecord, crl: CaCrls) -> CaRecord | None:
        """Return None if the record could not be read."""
        if problem_with(raw, crl):
            return None
        certificates = load_certificates(raw["certificate"]["certificates"])
        return cls(
            certificate=certificates[0] if certificates else None,
            request=raw["request"]["request"],
            crls=tuple(map(Crl.load, crl["crls"] or ())),
        )


def problem_with(raw: PublicRecord, crl: CaCrls) -> str | None:
    """Say why a record is unknown. A denied CRL is no reason, since a CA may keep it private."""
    for part in (raw["certificate"], raw["request"]):
        if part["state"] not in ("present", "missing"):
            return part["problem"]
    if crl["state"] == "failed":
        return crl["problem"]
    return None


@dataclass(frozen=True)
class EarlierCertificate:
    """A certificate of the name other than the one in its record."""

    serial: str
    not_after: int
    # The name under which its record was set aside. Without one, only the CA host can revoke it by itself.
    record: str | None = None
    certificate: Certificate | None = None

    @classmethod
    def load(cls, raw: EarlierEvidence) -> EarlierCertificate:
        certificate = load_certificate(raw["certificate"]) if raw["certificate"] else None
        return cls(raw["serial"], raw["not_after"], raw["record"], certificate)

    @classmethod
    def of(cls, cert: Certificate, record: str | None = None) -> EarlierCertificate:
        return cls(cert.serial, cert.not_after, record, cert)

    @property
    def awaits_revocation(self) -> bool:
        """Whether a repair set it aside in order to revoke it."""
        set_aside = set_aside_record(self.record or "")
        return set_aside is not None and not set_aside.lapses

    def as_argument(self) -> EarlierSerial:
        return {"serial": self.serial, "not_after": self.not_after, "record": self.record}


@dataclass(frozen=True)
class DelegateReading:
    """What the delegate read about one name over verified TLS, and what the operator trusts."""

    bundle: tuple[Certificate, ...]
    previous_bundle: tuple[Certificate, ...]
    record: CaRecord | None
    problem: str | None
    # Whether the CA has failed. Otherwise a problem is that it has denied the delegate a part.
    has_failed: bool
    # The steps that the CA would not let the delegate take.
    denied: Sequence[str]
    # The state that the CA gives the record. Only a delegate with a credential learns it.
    status: str | None
    # The node keeps this ticket, so that a later repair can tell that the revocation was ours.
    ticket: Mapping[str, object] | None
    # Its counterpart for a repair that revokes nothing before the swap, so that it claims no retirement as its own.
    ticket_without_revocation: Mapping[str, object] | None
    # The serials that an earlier repair of this node has revoked.
    own_revocations: Sequence[str]
    # The serials of the node's last unfinished repair, and its variables that still hold, if its ticket is genuine.
    unfinished_repair: PlannedRepair | None
    # Whether the name may have been retired since that repair began.
    may_be_retired: bool
    was_retired: bool
    earlier: Sequence[EarlierCertificate]
    # Those of the serials in the question that are revoked, as far as the delegate can tell.
    revoked: Sequence[str]
    # Whether the delegate is the CA host, and so can free the name without revoking or losing its certificate.
    can_set_aside: bool
    # Seconds since the server last heard from the name. Only a delegate on the CA host knows.
    last_heard: int | None
    # Whether that may be wrong, since the CA host's PuppetDB did not answer.
    is_puppetdb_silent: bool

    @classmethod
    def load(cls, answer: CaAnswer | None, name: str) -> DelegateReading | None:
        if not answer or name not in answer.get("records", ()):
            return None
        raw, crl = answer["records"][name], answer["crl"]
        return cls(
            bundle=load_certificates(answer["bundle"]),
            previous_bundle=load_certificates(answer["previous_bundle"]),
            record=CaRecord.load(raw, crl),
            problem=problem_with(raw, crl) or crl["problem"],
            has_failed="failed" in (raw["certificate"]["state"], raw["request"]["state"], crl["state"]),
            denied=raw["denied"],
            status=raw["status"],
            ticket=raw["ticket"],
            ticket_without_revocation=raw.get("ticket_without_revocation"),
            own_revocations=raw["own_revocations"],
            unfinished_repair=raw["unfinished_repair"],
            may_be_retired=raw["may_be_retired"],
            earlier=[EarlierCertificate.load(each) for each in raw["earlier"]],
            revoked=answer["revoked"],
            can_set_aside=answer["can_set_aside"],
            was_retired=raw["was_retired"],
            last_heard=raw["last_heard"],
            is_puppetdb_silent=raw["is_puppetdb_silent"],
        )

    @property
    def certificate(self) -> Certificate | None:
        return self.record.certificate if self.record else None

    @property
    def is_revoked(self) -> bool:
        """Whether the certificate that the CA holds is revoked."""
        if not self.record or not self.record.certificate:
            return False
        if self.status == "revoked":
            return True
        # The first CRL is that of the CA which answered.
        crls = self.record.crls
        return bool(crls) and self.record.certificate.serial in crls[0].revoked
