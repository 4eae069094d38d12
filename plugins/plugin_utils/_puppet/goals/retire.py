# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Put a name out of force for good, because it is in nodecert_decommission. It need not have a host."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....module_utils._puppet.infrastructure import sign_of_infrastructure
from ..._model.findings import some
from ..._model.goals import RETIRE
from ..._model.steps import Hold, Plan, Step
from ..._model.unlisted import HEARD_LATELY
from .. import holds
from ..ca_record import CaAnswer, DelegateReading
from ..earlier import earlier_certificates
from ..evidence import PuppetNode
from ..identity import Identity
from ..kept_goal import is_called_off
from ..retirement import plan_retirement
from ..settings import PuppetPolicy
from ..steps import NodeSteps


def plan(
    name: str,
    policy: PuppetPolicy,
    answer: CaAnswer | None,
    hosts: Sequence[tuple[PuppetNode, PuppetPolicy]],
    doubts: Sequence[str],
) -> Plan:
    """`hosts` has the inventory's agents of that name. `doubts` say why one that answers could not be judged."""
    nodes = [node for node, dummy in hosts]
    reading = DelegateReading.load(answer, name)
    planned = plan_retirement(name, policy, answer, earlier_certificates(name, reading, nodes))
    if not answer or not reading or not reading.record:
        return planned
    planned = replace(planned, steps=[*planned.steps, *_call_off_repair(hosts)])
    if not planned.steps:
        mistake = f"nodecert_decommission names {name}, which the CA does not know."
        return Plan(mistake=None if reading.was_retired else mistake)
    own = list(holds.name_of_the_ca(name, reading, answer))
    if own:
        return replace(planned, holds=own)
    signs = list(_signs_on_hosts([node for node in nodes if not _has_left(node, reading)], doubts))
    if reading.earlier or (reading.certificate and not reading.is_revoked):
        signs += _signs_at_ca(name, reading, answer["server_names"])
    if not signs or name in policy.force_retire:
        return planned
    message = f"{name} may be in use: {'; '.join(signs)}. To retire it anyway, add: nodecert_force_retire: [{name}]"
    return replace(planned, holds=[*planned.holds, Hold("name_still_alive", message)])


def _call_off_repair(hosts: Sequence[tuple[PuppetNode, PuppetPolicy]]) -> list[Step]:
    """An unfinished repair that set out to revoke would take this revocation for its own, and enrol the node again."""
    for node, policy in hosts:
        if is_called_off(node) or all(ticket.get("spares") for ticket in node.quarantine["tickets"]):
            continue
        on_node = NodeSteps(node, policy)
        note = on_node.quarantine(
            RETIRE, identity=None, previous=None, staged_key=None, rehearse=(), revokes_first=True
        )
        # That repair may still hold the lease.
        arguments = {**note.arguments, "supersedes": node.quarantine["holder"]}
        message = f"Call off the unfinished repair of {policy.host}"
        return [
            replace(note, message=message, arguments=arguments, inputs=("holder",), delegate=policy.host),
            replace(on_node.release(), cleanup=False, delegate=policy.host),
        ]
    return []


def _has_left(node: PuppetNode, reading: DelegateReading) -> bool:
    """Whether the agent has moved, so that neither its certificate nor its server's is from this CA."""
    certificates = [*node.server_certs, *filter(None, [node.cert])]
    return bool(node.server_certs) and not any(node.chain_of(cert, reading.bundle) for cert in certificates)


def _signs_on_hosts(nodes: Sequence[PuppetNode], doubts: Sequence[str]) -> Iterator[str]:
    if any(node.works for node in nodes):
        yield "its host is in the inventory, and its agent works"
    elif doubts:
        yield f"its host answers, and its agent cannot be judged ({doubts[0].rstrip('.')})"


def _signs_at_ca(name: str, reading: DelegateReading, servers: Sequence[str]) -> Iterator[str]:
    cert = reading.certificate
    if reading.last_heard is not None and reading.last_heard < HEARD_LATELY:
        yield f"the server heard from it {reading.last_heard // 60} minutes ago"
    elif reading.is_puppetdb_silent:
        yield "the PuppetDB in the CA host's puppetdb.conf does not answer, so its last run is not known"
    # A Puppet certificate needs other names only to serve under them, as a compiler does under its load balancer's.
    alt_names = Identity.of_certificate(cert).alt_names
    if alt_names:
        yield f"its certificate has the alt names {some(sorted(alt_names))}, as a server's does"
    elif cert:
        yield from filter(None, [sign_of_infrastructure(name, cert.extensions, cert.alt_names, servers)])
