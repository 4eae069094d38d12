# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""On the delegate: which variables of a node's last ticket still hold, for this run and for the ticket that it leaves.

`given` has the variables of this run, and `serials` that of each name's certificate at the CA.
"""

from __future__ import annotations

from typing import Any, Mapping

from .ca_receipts import PlannedRepair

# These say what is to be signed, so they hold only as long as nothing has been.
_UNTIL_SIGNED = ("force_reenrol", "fix_drift", "puppet_extensions", "addresses")


def still_asked(
    name: str, ticket: Mapping[str, Any], given: Mapping[str, Any], serials: Mapping[str, str | None]
) -> PlannedRepair:
    """A run that itself asks for a new certificate has the last word.

    A variable also lapses when its name has had another certificate since. Else a node could use an old ticket again.
    """
    kept = dict(ticket.get("variables", {}))
    serial, previous_serial = ticket["serial"], ticket.get("previous_serial")
    if "force_reenrol" in given or "fix_drift" in given or serials[name] not in (None, serial):
        kept = {variable: value for variable, value in kept.items() if variable not in _UNTIL_SIGNED}
    if "previous_name" in given or serials.get(kept.get("previous_name", "")) not in (None, previous_serial):
        kept.pop("previous_name", None)
    if "puppet_new_server" in given:
        kept.pop("puppet_new_server", None)
    if "puppet_ca_allows" in kept:
        kept["puppet_ca_allows"] = sorted({*kept["puppet_ca_allows"], *given.get("puppet_ca_allows", ())})
    return PlannedRepair(variables=kept, serial=serial, previous_serial=previous_serial)


def for_next_ticket(
    name: str, unfinished: PlannedRepair | None, given: Mapping[str, Any], serials: Mapping[str, str | None]
) -> PlannedRepair:
    """What is still asked passes on, since the repair may be cut short again."""
    kept = unfinished["variables"] if unfinished else {}
    if unfinished and "previous_name" in kept:
        previous_serial = unfinished["previous_serial"]
    else:
        previous_serial = serials.get(given.get("previous_name", ""))
    return PlannedRepair(variables={**given, **kept}, serial=serials[name], previous_serial=previous_serial)
