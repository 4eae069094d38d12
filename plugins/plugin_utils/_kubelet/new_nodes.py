# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether nodecert_new_nodes admits a client request that was made with a bootstrap credential."""

from __future__ import annotations

from .._model.pki import address_key
from .cluster import Records
from .requests import Request, moment
from .vouching import Known

BY_MACHINES = "machines"
_BOOTSTRAP_GROUP = "system:bootstrappers"
_OPENSHIFT_BOOTSTRAPPER = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"
# The time around a Machine's creation in which its node may ask. OpenShift's own approver allows the same.
_EARLIEST, _LATEST = -10, 2 * 3600


def objection_to_joining(request: Request, records: Records, known: Known) -> str | None:
    name = request.node or ""
    is_named = name in known.new_nodes and name != BY_MACHINES
    if not is_named and BY_MACHINES not in known.new_nodes:
        return "Nothing ties it to the node."
    if _BOOTSTRAP_GROUP not in request.groups and request.requester != _OPENSHIFT_BOOTSTRAPPER:
        return "That is no bootstrap credential."
    if records.nodes is None:
        return "Whether the Node exists is not known, since the credential lacks the permission list on nodes."
    if name in records.nodes:
        return f"The Node {name} exists, so nodecert_new_nodes does not give its name away."
    if any(each.kind == "client" and each.state in ("approved", "issued") for each in records.requests[name]):
        return f"An earlier client request of {name} was approved."
    if not is_named and not _has_new_machine(request, records):
        return f"No Machine without a node, made in the two hours before, has the name {name}."
    return None


def _has_new_machine(request: Request, records: Records) -> bool:
    machines = [each for each in (records.machines or {}).get("items", ()) if not each["node"]]
    return any(
        request.node in [address_key(address) for address in each["addresses"]]
        and _EARLIEST <= request.created - moment(each["created"]) <= _LATEST
        for each in machines
    )
