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
from .evidence import PuppetNode
from .settings import PuppetPolicy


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


def with_kept_variables(policy: PuppetPolicy, node: PuppetNode) -> PuppetPolicy:
    """Add those variables of the unfinished repair which the delegate finds still to hold."""
    reading = node.delegate_at_same_ca
    if not reading or not reading.unfinished_repair:
        return policy
    parsers = parsers_of(PuppetPolicy)
    kept = reading.unfinished_repair["variables"]
    return replace(policy, **{name: parsers[name](value) for name, value in kept.items()})
