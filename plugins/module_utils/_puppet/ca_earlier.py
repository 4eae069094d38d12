# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A name's earlier certificates: those that are still valid, although the CA's record of the name is another."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from typing import Iterable, Sequence

from .._node import material, x509
from .ca_access import CaError
from .ca_admin import CaAdmin
from .ca_states import Expected, Record
from .ca_types import EarlierEvidence, EarlierSerial
from .set_aside import set_aside_name, set_aside_record, stem_of


def read_earlier(ca: CaAdmin, names: Sequence[str], listed: Iterable[str]) -> dict[str, list[EarlierEvidence]]:
    """By name, the records that were set aside, and the valid serials that have no record.

    The latter are in the inventory of a CA on this host, or in the notes of the delegate that deleted their record.
    The name's present serial may be among them. `listed` has the names in the CA's listing.
    """
    records = defaultdict(list)
    for record in ca.host.signed_names() if ca.host else listed:
        parts = set_aside_record(record)
        if parts:
            records[parts.stem].append(record)
    issued = ca.host.issued_to(set(names)) if ca.host else {}

    by_name = {}
    for name in names:
        earlier: dict[str, EarlierEvidence] = {}
        for serial, end in {**ca.receipts.lapsing(name), **issued.get(name, {})}.items():
            if end > ca.now and serial not in ca.revocations:
                earlier[serial] = {"serial": serial, "not_after": end, "record": None, "certificate": None}
        for record in records[stem_of(name)]:
            found = _read_record(ca, record)
            if found:
                earlier[found["serial"]] = found
        by_name[name] = list(earlier.values())
    return by_name


def _read_record(ca: CaAdmin, record: str) -> EarlierEvidence | None:
    held = ca.read(lambda: ca.reader.certificate(record))
    for summary, encoded in zip(material.summaries(held), held["certificates"] or ()):
        return {
            "serial": summary["serial"],
            "not_after": summary["not_after"],
            "record": record,
            "certificate": encoded,
        }
    return None


def revoke_earlier(ca: CaAdmin, name: str, earlier: EarlierSerial) -> bool:
    """Put one certificate out of force, and no other. Return whether that changed anything."""
    record_name = earlier["record"]
    if not record_name:
        if not ca.can_set_aside or earlier["serial"] in ca.read_revocations():
            return False
        record_name = set_aside_name(name, earlier["serial"], lapses=False)
        # The CA takes only the serial from the record that it revokes, so any certificate can stand in.
        ca.add_record(record_name, x509.to_pem([x509.with_serial(ca.server_certificate, earlier["serial"])]))
    record = Record(ca, record_name, check_mode=False)
    if record.state == "absent":
        return False
    record.make_absent(Expected())
    return True


def revoke_by_name(ca: CaAdmin, name: str) -> None:
    """From Puppet Server 8.2.2 on, this revokes every serial of the name, even without a record. Others refuse."""
    with suppress(CaError):
        ca.revoke(name)
