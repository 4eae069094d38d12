# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a repair that was cut short had been asked, so that a later run finishes it without those variables.

The node keeps the goal's name, which can only get it a new key for the identity that it has. The variables could give
it another identity, so they count only from a ticket that the CA credential has signed.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from .._model.goals import RETIRE
from .._model.settings import parsers_of
from .ca_record import CaAnswer, DelegateReading
from .evidence import PuppetNode
from .settings import PuppetPolicy

# These say what is to be signed, so they hold only as long as nothing has been.
_UNTIL_SIGNED = ("force_reenrol", "fix_drift", "puppet_extensions", "addresses")


def variables_to_keep(policy: PuppetPolicy, name: str) -> dict[str, object]:
    """The lifting of revoked_on_purpose is not among them: the name may be revoked again before the next run."""
    variables = {
        "force_reenrol": policy.forces(name),
        "fix_drift": policy.fix_drift,
        "puppet_extensions": policy.puppet_extensions,
        "addresses": list(policy.addresses_of(name)),
        "puppet_ca_allows": list(policy.puppet_ca_allows),
        "previous_name": policy.previous_name,
        "puppet_new_server": policy.puppet_new_server,
    }
    return {variable: value for variable, value in variables.items() if value}


def kept_goal(node: PuppetNode) -> str | None:
    names = [kept.get("goal") for kept in node.quarantine["goals"]]
    return str(names[-1]) if names else None


def is_called_off(node: PuppetNode) -> bool:
    """Whether the name was retired after its repair was cut short. The node's word will do, as it only keeps it out."""
    return any(kept.get("goal") == RETIRE.name for kept in node.quarantine["goals"])


def claimed_previous_name(node: PuppetNode) -> str | None:
    """Return the old name in the node's last ticket. That is reason enough to read its record, and for no more."""
    for ticket in node.quarantine["tickets"][-1:]:
        variables = ticket.get("variables")
        if isinstance(variables, Mapping) and isinstance(variables.get("previous_name"), str):
            return variables["previous_name"]
    return None


def with_kept_variables(policy: PuppetPolicy, node: PuppetNode, answer: CaAnswer | None) -> PuppetPolicy:
    """Add the variables of the unfinished repair. A run that itself asks for a new certificate has the last word."""
    reading = node.delegate_at_same_ca
    if not reading or not reading.unfinished_repair:
        return policy
    kept = dict(reading.unfinished_repair["variables"])
    if policy.forces(node.name) or policy.fix_drift or not _is_still(reading, reading.unfinished_repair["serial"]):
        kept = {name: value for name, value in kept.items() if name not in _UNTIL_SIGNED}
    old_reading = DelegateReading.load(answer, kept.get("previous_name", ""))
    if policy.previous_name or not _is_still(old_reading, reading.unfinished_repair["previous_serial"]):
        kept.pop("previous_name", None)
    if policy.puppet_new_server:
        kept.pop("puppet_new_server", None)
    kept["puppet_ca_allows"] = sorted({*policy.puppet_ca_allows, *kept.get("puppet_ca_allows", ())})
    parsers = parsers_of(PuppetPolicy)
    return replace(policy, **{name: parsers[name](value) for name, value in kept.items()})


def _is_still(reading: DelegateReading | None, serial: str | None) -> bool:
    """Whether the name has had no other certificate since. Else a node could use an old ticket again."""
    return not reading or not reading.certificate or reading.certificate.serial == serial
