# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a Puppet CA's records and its listing."""

from __future__ import annotations

from typing import Sequence

from .._node import material
from .ca_access import AccessError, CaError, brought_up_to_date
from .ca_admin import CaAdmin, require_name
from .ca_types import CaReading, NameReading


def read_records(ca: CaAdmin, names: Sequence[str], serials: Sequence[str], *, check_access: bool) -> CaReading:
    records: dict[str, NameReading] = {}
    for name in names:
        require_name(name)
        records[name] = {"certificate": ca.reader.certificate(name), "request": ca.reader.request(name)}
    if check_access:
        for name, denied in ca.denials(names).items():
            records[name]["denied"] = denied
    held = material.summaries(*(record["certificate"] for record in records.values()))
    crl = ca.reader.crl([*serials, *(each["serial"] for each in held)])
    bundle = brought_up_to_date(ca.access.bundle, ca.reader.bundle["certificates"] or [])
    return {"time": ca.reader.time, "bundle": bundle, "records": records, "crl": crl}


def read_listing(ca: CaAdmin) -> CaReading:
    """A refusal is part of the result."""
    if not ca.access.secret:
        return {"certificates": None, "listing_problem": None}
    try:
        return {"certificates": ca.listing(), "listing_problem": None}
    except CaError as error:
        return {
            "certificates": None,
            "listing_problem": str(error),
            "is_listing_denied": isinstance(error, AccessError),
        }
