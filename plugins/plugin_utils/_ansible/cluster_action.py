# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The base of kubelet_csr_info and kubelet_csr_approval."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.utils.display import Display

from ...module_utils._kubernetes.options import MACHINE_NAMESPACE, access_options
from .._fleet.settings import VARIABLES
from .._kubelet.approval import Approver, ClusterProblem, Scope
from .._kubelet.vouching import OutsideEvidence
from .._model.pki import address_key
from .._model.settings import PolicyError
from .action import Action
from .recorded_approvals import recording_approvals
from .recorder import Recorder

CLUSTER_OPTIONS: dict[str, Any] = {
    **access_options(),
    "nodes": {"type": "list", "elements": "str"},
    "addresses": {"type": "dict", "default": {}},
    "overrule_denials": {"type": "list", "elements": "str", "default": []},
    "machine_namespace": {"type": "str", "default": MACHINE_NAMESPACE},
}


class ClusterAction(Action):
    """Reads a cluster, and returns its requests with their verdicts."""

    argument_spec: Mapping[str, Any] = CLUSTER_OPTIONS

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        access = {name: arguments[name] for name in access_options()}
        recorder = Recorder(self)
        approver = Approver(recording_approvals(self.try_module, recorder, {}), access, _scope(arguments))
        try:
            approver.read()
            result = self.use(approver, arguments)
        except ClusterProblem as problem:
            return {"failed": True, "msg": str(problem)}
        if recorder.problem:
            Display().warning(recorder.problem)
        requests = [judged.describe() for judged in approver.requests]
        return {**result, "requests": requests, "verified": approver.answer["verified"]}

    def use(self, approver: Approver, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Act on the cluster once it is read, and return further fields of the result."""
        return {}


def _scope(arguments: Mapping[str, Any]) -> Scope:
    try:
        addresses_by_node = VARIABLES["addresses"](arguments["addresses"])
    except PolicyError as error:
        raise PolicyError(f"Each entry of addresses {error}, or a list of them.") from None
    holders = {}
    for node, addresses in addresses_by_node.items():
        for address in addresses:
            holders[address_key(address)] = [node]
    known = {}
    for node, addresses in addresses_by_node.items():
        known[node] = OutsideEvidence([node, *addresses], others=holders)
    for node in map(str.lower, arguments["overrule_denials"]):
        known[node] = known.get(node, OutsideEvidence()).overruling_denials()
    nodes = None
    if arguments["nodes"] is not None:
        nodes = {node.lower() for node in arguments["nodes"]}
    return Scope(known, nodes, machine_namespace=arguments["machine_namespace"])
