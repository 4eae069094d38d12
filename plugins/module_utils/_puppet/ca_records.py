# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a Puppet CA for the operator, and for the plan of a repair."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from typing import Any, Mapping, Sequence

from .._node import material
from .ca_access import CaError
from .ca_admin import CaAdmin, require_name
from .ca_receipts import retirement_of


def read_records(ca: CaAdmin, names: Sequence[str], serials: Sequence[str], *, check_access: bool) -> dict[str, Any]:
    records: dict[str, dict[str, Any]] = {}
    for name in names:
        require_name(name)
        records[name] = {"certificate": ca.reader.certificate(name), "request": ca.reader.request(name)}
    if check_access:
        for name, denied in ca.denials(names).items():
            records[name]["denied"] = denied
    held = material.summaries(*(record["certificate"] for record in records.values()))
    crl = ca.reader.crl([*serials, *(each["serial"] for each in held)])
    return {"time": ca.reader.time, "bundle": ca.access.bundle, "records": records, "crl": crl}


def read_listing(ca: CaAdmin) -> dict[str, Any]:
    """A refusal is part of the result."""
    if not ca.access.secret:
        return {"certificates": None, "listing_problem": None}
    try:
        return {"certificates": ca.listing(), "listing_problem": None}
    except CaError as error:
        return {"certificates": None, "listing_problem": str(error)}


def add_history(ca: CaAdmin, records: Mapping[str, dict[str, Any]], tickets: Mapping[str, Any]) -> None:
    """Add to each record what only the delegate can know. `tickets` has those that each name's node holds."""
    serials = []
    for of_one_node in tickets.values():
        serials += [str(ticket.get("serial")) for ticket in of_one_node]
    dates = ca.revocation_dates(serials) if serials else {}
    now = ca.reader.time["date"] if ca.reader.time else time.time()
    for name, record in records.items():
        held = material.summaries(record["certificate"])
        record.update(status=None, ticket=None)
        if held and ca.access.secret:
            record["status"] = ca.status(name)
            record["ticket"] = ca.receipts.ticket(name, held[0]["serial"], now)
        record.update(
            own_revocations=ca.receipts.own_revocations(name, tickets.get(name, ()), dates),
            was_retired=ca.receipts.has(retirement_of(name)),
            last_heard=_last_heard(ca.access.fact_caches, name),
        )


def _last_heard(fact_caches: Sequence[str], name: str) -> int | None:
    """Seconds since the server on this host last got facts from that name."""
    times = []
    for folder in fact_caches:
        for suffix in ("json", "yaml"):
            with suppress(OSError):
                times.append(os.stat(os.path.join(folder, f"{name}.{suffix}")).st_mtime)
    if not times:
        return None
    return round(time.time() - max(times))
