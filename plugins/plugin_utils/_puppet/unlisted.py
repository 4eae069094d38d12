# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a Puppet CA knows of the names that the inventory does not have."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Set
from contextlib import suppress
from typing import TypedDict

from ...module_utils._puppet.ca_reader import name_problem
from ...module_utils._puppet.ca_types import ListedName
from .._model.pki import iso, load_certificate, seconds_of
from .._model.unlisted import HEARD_LATELY
from .ca_record import CaAnswer

# Each takes a request. A slice, to which most of the fleet is unlisted, must not take minutes.
_MOST_CERTIFICATES = 2000


class UnlistedRow(TypedDict, total=False):
    """An entry of the report's `unlisted`. report.schema.json explains each field."""

    name: str
    authority: str | None
    state: str
    serial: str | None
    fingerprint: str | None
    not_before: str | None
    not_after: str | None
    alt_names: list[str]
    trusted_facts: dict[str, str] | None
    checked: str
    last_heard: str | None
    server_hears: str
    puppetdb_answered: bool
    other_server: str | None
    # The report adds these.
    last_seen: str | None
    verdict: str
    reason: str


def short_name(name: str) -> str:
    """A host and a certname that agree in this may well be one machine. An address is not shortened."""
    return name if re.fullmatch(r"[\d.]+", name) else name.lower().partition(".")[0]


def worth_reading(listing: Iterable[ListedName], examined_names: Set[str], other_hosts: Iterable[str]) -> list[str]:
    """Return the names whose certificates are to be read, the longest silent first."""
    others = set(map(short_name, other_hosts))
    entries = [each for each in unlisted_entries(listing, examined_names) if each["state"] == "signed"]
    entries = [each for each in entries if short_name(each["name"]) not in others and not name_problem(each["name"])]
    entries.sort(key=lambda each: -(each["last_heard"] or 2**40))
    return [each["name"] for each in entries[:_MOST_CERTIFICATES]]


def rows(answer: CaAnswer, known_names: Set[str], authority: str | None) -> list[UnlistedRow]:
    """Return the report's `unlisted`, as yet without verdicts."""
    listing = answer["certificates"] or []
    now = answer["answered"]
    # A certificate ends by the CA's clock.
    reading = answer.get("time")
    ca_time = reading["date"] if reading else now
    hears = _server_hears([each for each in listing if each["name"] in known_names and each["state"] == "signed"])
    servers = [each for each in listing if each["is_other_server"] and not each["replaces"]]
    other_server = min((each["name"] for each in servers if each["state"] == "signed"), default=None)
    result = []
    for entry in unlisted_entries(listing, known_names):
        row: UnlistedRow = {
            "name": entry["name"],
            "state": entry["state"],
            "serial": entry["serial"],
            "fingerprint": entry["fingerprint"],
            "not_before": None,
            "last_seen": None,
            "trusted_facts": None,
            "authority": authority,
            "not_after": _time(entry["not_after"]),
            "alt_names": [],
            "last_heard": None if entry["last_heard"] is None else iso(now - entry["last_heard"]),
            "server_hears": hears,
            "puppetdb_answered": answer["puppetdb_answered"],
            "other_server": other_server,
            "checked": iso(now),
        }
        if encoded := entry.get("encoded"):
            with suppress(ValueError):
                cert = load_certificate(encoded).describe()
                row["not_before"], row["not_after"], row["serial"] = (
                    cert["not_before"],
                    cert["not_after"],
                    cert["serial"],
                )
                row["alt_names"], row["trusted_facts"] = cert["alt_names"], cert["trusted_facts"]
        if row["state"] == "signed" and row["not_after"] and seconds_of(row["not_after"]) < ca_time:
            row["state"] = "expired"
        result.append(row)
    return result


def unlisted_entries(listing: Iterable[ListedName], known_names: Set[str]) -> list[ListedName]:
    return [
        entry
        for entry in listing
        if entry["state"] in ("signed", "requested")
        and not (entry["name"] in known_names or entry["is_infrastructure"] or entry["replaces"])
    ]


def _server_hears(listed: Collection[ListedName]) -> str:
    """The inventory's own names show how much the server's silence about another name is worth."""
    lately = sum(entry["last_heard"] is not None and entry["last_heard"] <= HEARD_LATELY for entry in listed)
    if 2 * lately > len(listed):
        return "most"
    # Agents that get their catalogs from a compiler leave no facts here, or only old ones.
    return "some" if lately and 2 * lately == len(listed) else "few"


def _time(text: str | None) -> str | None:
    try:
        return iso(seconds_of(text)) if text else None
    except ValueError:
        return None
