# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""On the delegate: read all that a plan needs to know from a Puppet CA."""

from __future__ import annotations

from typing import Mapping, Sequence

from .._node import material
from . import ca_records
from .ca_access import open_access, trusted_certificates
from .ca_admin import CaAdmin
from .ca_earlier import read_earlier
from .ca_kept_variables import for_next_ticket, still_asked
from .ca_life import last_heard
from .ca_receipts import newest_of, retirement_of
from .ca_types import CaAccess, CaQuestion, CaReading, ListedName, ListedSerial, NameReading
from .set_aside import set_aside_record


def answer(access: CaAccess, question: CaQuestion) -> CaReading:
    names = question["names"]
    previous = trusted_certificates(question["previous_bundle"]) if question["previous_bundle"] else []
    ca = CaAdmin(open_access(access))
    result = ca_records.read_records(ca, names, question["serials"], check_access=True)
    listed: Sequence[ListedSerial] = question["listed"]
    if question["listing"]:
        result.update(ca_records.read_listing(ca))
        listed = result["certificates"] or []
        result["unrevoked"] = _unrevoked(result["certificates"] or ())

    heard = last_heard(ca, {*names, *(entry["name"] for entry in listed)})
    if question["listing"]:
        result["puppetdb_answered"] = heard.puppetdb == "answered"
    for entry in result.get("certificates") or ():
        entry["last_heard"] = heard.seconds_ago.get(entry["name"])
    earlier = read_earlier(ca, names, [entry["name"] for entry in listed])
    serials = {name: _serial_of(record) for name, record in result["records"].items()}
    newest_serial = newest_of([*serials.values(), *(entry["serial"] for entry in listed)])
    for name, record in result["records"].items():
        record["status"] = ca.status(name) if serials[name] and ca.access.secret else None
        record["earlier"] = [each for each in earlier[name] if each["record"] or each["serial"] != serials[name]]
        record["was_retired"] = ca.receipts.has(retirement_of(name))
        record["last_heard"] = heard.seconds_ago.get(name)
        record["is_puppetdb_silent"] = heard.puppetdb == "silent"
        record["ticket"] = None
        _add_from_tickets(record, ca, name, question, serials)
        if name in question["variables"] and ca.access.secret:
            planned = for_next_ticket(name, record["unfinished_repair"], question["variables"][name], serials)
            # The plan is still to be made, and takes the one that fits it.
            record["ticket"], record["ticket_without_revocation"] = (
                ca.receipts.ticket(name, planned, now=ca.now, newest_serial=newest_serial, revokes=revokes)
                for revokes in (True, False)
            )
    return {
        **result,
        "previous_bundle": previous,
        "own_names": ca.own_names,
        "server_names": ca.server_names,
        "revoked": [serial for serial in question["serials"] if serial in ca.revocations],
        "can_set_aside": ca.can_set_aside,
    }


def certificates_of(access: CaAccess, names: Sequence[str]) -> dict[str, str]:
    """The listing lacks their trusted facts."""
    ca = CaAdmin(open_access(access))
    held = {name: ca.reader.certificate(name)["certificates"] for name in names}
    return {name: certificates[0] for name, certificates in held.items() if certificates}


def _unrevoked(listing: Sequence[ListedName]) -> list[str]:
    signed = {entry["name"] for entry in listing if entry["state"] == "signed"}
    records = filter(None, map(set_aside_record, signed))
    return sorted({record.stem for record in records if not record.lapses and record.stem in signed})


def _serial_of(record: NameReading) -> str | None:
    held = material.summaries(record["certificate"])
    return held[0]["serial"] if held else None


def _add_from_tickets(
    record: NameReading, ca: CaAdmin, name: str, question: CaQuestion, serials: Mapping[str, str | None]
) -> None:
    """Say what the unfinished repairs of a node were asked, and what has become of its record since."""
    genuine = ca.receipts.genuine(name, question["tickets"].get(name, ()))
    record["own_revocations"] = [
        ticket["serial"] for ticket in genuine if ca.receipts.has_revoked(name, ticket, ca.revocations)
    ]
    record.update({"unfinished_repair": None, "unfinished_since": None, "may_be_retired": False})
    if genuine:
        last = genuine[-1]
        record["unfinished_since"] = last["time"]
        record["unfinished_repair"] = still_asked(name, last, question["variables"].get(name, {}), serials)
        record["may_be_retired"] = ca.receipts.may_be_retired_since(name, last, ca.revocations)
