# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the record of changes knows of a CA's names, where the delegate has no notes, as under AWX."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from ...module_utils._puppet.ca_types import CaQuestion, CaReading, NameReading
from .._model.goals import RENEW, RETIRE
from .._model.pki import iso, load_certificates, seconds_of
from .goals.renew import LAPSES_SOON

# The record's lines from a time on.
LinesSince = Callable[[str], Sequence[Mapping[str, Any]]]


def complete(reading: CaReading, question: CaQuestion, lines_since: LinesSince, now: float) -> None:
    records = reading["records"]
    _add_retirements(records, lines_since)
    # A name without variables has no node: it is to be retired, or is a renamed host's old one.
    spared = {name for name, variables in question["variables"].items() if not variables.get("force_reenrol")}
    to_revoke = records.keys() - spared
    # The CA host has every serial in its inventory.
    if to_revoke and not reading["can_set_aside"]:
        lines = lines_since(iso(now - LAPSES_SOON))
        for name in to_revoke:
            _add_lapsing(records[name], [line for line in lines if line["name"] == name], reading["revoked"], now)


def _add_retirements(records: Mapping[str, NameReading], lines_since: LinesSince) -> None:
    """The delegate would take a retirement for the unfinished repair's own revocation."""
    begun = {name: iso(since) for name, record in records.items() if (since := record["unfinished_since"])}
    for line in lines_since(min(begun.values())) if begun else ():
        if line["goal"] == RETIRE.name and line["name"] in begun and line["time"] >= begun[line["name"]]:
            records[line["name"]]["may_be_retired"] = True


def _add_lapsing(record: NameReading, lines: Iterable[Mapping[str, Any]], revoked: Collection[str], now: float) -> None:
    """A renewal through the API deletes the CA's record of a certificate that stays valid."""
    ends = {}
    known = {*revoked, *(each["serial"] for each in record["earlier"])}
    known.update(cert.serial for cert in load_certificates(record["certificate"]["certificates"]))
    for line in lines:
        if (line["change"], line["goal"]) == ("delete", RENEW.name) and line["old"]:
            ends[line["old"]["serial"]] = seconds_of(line["old"]["not_after"])
        elif (line["change"], line["outcome"]) == ("revoke", "done"):
            known.add(line["details"].get("serial"))
    for serial, end in ends.items():
        if end > now and serial not in known:
            record["earlier"].append({"serial": serial, "not_after": end, "record": None, "certificate": None})
