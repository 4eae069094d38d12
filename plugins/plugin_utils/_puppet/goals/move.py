# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Send an agent to nodecert_puppet_new_server, with a certificate of that server's CA.

The plan is an ordinary one, for the node as it would be under the new settings. The old CA is left as it is.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._model.findings import Finding, some
from ..._model.goals import MOVE
from ..._model.pki import iso, load_certificates, shown_serial
from ..._model.steps import Hold, Plan
from .. import holds, move_rules
from ..assembly import assemble
from ..case import Case
from ..catalogue import found
from ..destination import Destination, route_of, shown
from ..replacement import Replacement, as_needed
from . import reissue


def plan(case: Case) -> Plan | None:
    asked, destination = case.policy.puppet_new_server, case.destination
    if asked and not route_of(asked):
        return Plan(MOVE, holds=[_malformed(asked)])
    if not destination:
        return None
    there = Case(destination.node, destination.findings, case.policy, case.answer)
    # Without the variable, only the ticket of a move that was cut short can name the server.
    if route_of(there.policy.puppet_new_server) != destination.server:
        return None
    if not destination.edits and not destination.wrong_flags and not case.has_begun(MOVE):
        return None
    held = list(holds.infrastructure(case.node, case.answer)) or list(_obstacles(there, destination))
    if held:
        return Plan(MOVE, holds=held)

    planned = assemble(there, MOVE, _replacement(there, destination), destination=destination)
    at_ca = there.node.cert_at_ca
    return replace(
        planned.with_approval_of(destination.edits, at_ca and at_ca.fingerprint),
        holds=[*planned.holds, *holds.revoked(case.node, case.policy)],
        # A move that was begun goes first, and then those whose certificates end soonest.
        deadline=case.node.cert.not_after if case.node.cert and not case.has_begun(MOVE) else 0,
        afterwards=[*move_rules.config_managed(destination), *_still_valid(there)],
    )


def _replacement(there: Case, destination: Destination) -> Replacement:
    if destination.has_another_ca:
        replacement = as_needed(there, needs_new_key=True)
        others = [hold for hold in replacement.holds if hold.code != "name_in_use"]
        return replace(replacement, holds=[*others, *_name_taken(there)])
    return as_needed(there, needs_new_key=reissue.is_asked(there))


def _malformed(address: str) -> Hold:
    # An address with an @ may hold a password.
    quoted = "" if "@" in address else f", not {address!r:.80}"
    return Hold(
        "new_server_unusable",
        "nodecert_puppet_new_server must be a host name or an IPv4 address, with or without a port, "
        f"such as puppet8.example.com:8140{quoted}.",
    )


def _obstacles(there: Case, destination: Destination) -> Iterator[Hold]:
    node, server = there.node, shown(destination.server)
    if destination.wrong_flags:
        flags = some(f"--{name}={value}" for name, value in destination.wrong_flags.items())
        yield Hold(
            "setting_from_flag",
            f"The agent runs with {flags}, which would beat the new settings in {destination.path}. "
            "Put that setting into the file, and take it out of the service's options, "
            "or out of the crontab and nodecert_puppet_settings.",
        )
    if destination.followers and destination.edits:
        values = some(f"{name} = {value}" for name, value in destination.followers.items())
        yield Hold(
            "new_server_unusable",
            "The agent's name or paths are built from $server or a like setting, so it would lose its files in the "
            f"move. In {destination.path}, write out the present value: {values}",
        )
    if node.release and node.release < (3, 5):
        yield Hold("new_server_unusable", f"Puppet {node.config['version']} cannot edit its settings. Upgrade it.")
    if there.old_name and not node.own_cert:
        yield Hold("previous_name_unsettled", "Finish the host's rename at its old CA first, and then move it.")
    if there.is_blocked:
        causes = " ".join(finding.message for finding in there.obstacles) or node.record_problem
        yield Hold("new_server_unusable", f"The agent could not work with {server}. {causes}")
    elif node.delegate and not node.reaches_operators_ca:
        yield Hold(
            "new_server_unusable",
            f"The certificate of {server} does not verify against nodecert_puppet_ca_bundle. "
            "For a move, the CA access variables must describe the new CA.",
        )
    elif node.delegate and node.cert and destination.has_another_ca and node.chain_of(node.cert, node.delegate.bundle):
        yield Hold(
            "ca_access_missing",
            "nodecert_puppet_ca_bundle has the old CA too. Give that one in nodecert_puppet_previous_bundle alone.",
        )


def _name_taken(there: Case) -> Iterator[Hold]:
    """The node has never used this CA, so a record for a key that it lacks may be another machine's."""
    node = there.node
    cert, request = node.cert_at_ca, node.request_at_ca
    if cert:
        what, key = f"a certificate, serial {shown_serial(cert.serial)},", cert.key_sha256
    elif request:
        what, key = "a request", request["key_sha256"]
    else:
        return
    # A revoked certificate has a hold of its own.
    if not node.has_key(key) and not there.policy.forces(node.name) and not (cert and node.is_revoked(cert)):
        yield Hold(
            "name_in_use",
            f"The new CA already has {what} for {node.name} with the key {key[:16]}, which is not this node's. "
            f"If no other machine needs it, add: nodecert_force_reenrol: [{node.name}]",
        )


def _still_valid(there: Case) -> Iterator[Finding]:
    node = there.node
    # A move that was cut short after its swap has the old certificate only in the quarantine.
    for cert in (node.own_cert, *load_certificates(node.quarantine["certificates"])):
        if cert and cert.is_valid_at(node.now) and not node.is_from_its_ca(cert):
            message = (
                f"The old CA has not revoked the old certificate of {node.name}, serial {shown_serial(cert.serial)}. "
                f"It is valid until {iso(cert.not_after)}, so quarantine_restore can move the node back."
            )
            advice = (
                "When no node needs the way back, switch the old CA off. To retire single names there, run the "
                "decommission playbook with the old CA's access variables and the names in nodecert_decommission."
            )
            yield replace(found("old_key_still_valid", message, advice=advice), agent="puppet")
            return
