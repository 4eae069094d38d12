# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Approve what passes in one cluster, from its delegate, and keep each node's report entry."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._kubelet.approval import Approvals, Approver, ClusterProblem, Scope
from ..plugin_utils._kubelet.clusters import Errand
from ..plugin_utils._kubelet.evidence import KINDS
from ..plugin_utils._kubelet.verdicts import Known
from ..plugin_utils._report import kubelet_approvals as report


class ActionModule(Action):
    argument_spec = {"cluster": {"type": "str", "required": True}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        note = self.ledger.notes.get(arguments["cluster"])
        errand, dry_run = Errand(**note["errand"]), bool(self._task.check_mode)
        known = {node: Known(addresses) for node, addresses in errand.addresses.items()}
        nodes = None if errand.takes_strangers and not note["is_narrowed"] else errand.hosts.keys()
        try:
            approver = self._read(errand, Scope(known, nodes, KINDS, errand.machine_namespace))
        except ClusterProblem as problem:
            for host in {host for hosts in errand.hosts.values() for host in hosts} or [errand.delegate]:
                self.ledger.other_hosts.put(host, report.failure_entry(str(problem)))
            return {"msg": str(problem)}
        waits = {"machine_wait": errand.machine_wait, "issue_timeout": errand.issue_timeout}
        approvals = approver.approve(**waits, dry_run=dry_run)

        untied = self._keep_entries(approver, approvals, errand)
        findings = report.fleet_findings(approver.judged.get(None, []), untied, self._repair_command())
        self.ledger.other_fleet.put(arguments["cluster"], findings)
        return {"changed": bool(approvals.approved), "approved": len(approvals.approved)}

    def _read(self, errand: Errand, scope: Scope) -> Approver:
        approver = Approver(self.try_module, errand.access, scope)
        approver.read()
        if scope.nodes is None and errand.leaves:
            # Only a reading tells which other nodes there are. None stands for the requests that name no node.
            nodes: set[Any] = approver.judged.keys() - errand.leaves
            return self._read(errand, replace(scope, nodes=nodes | errand.hosts.keys()))
        return approver

    def _keep_entries(self, approver: Approver, approvals: Approvals, errand: Errand) -> dict[str, list[str]]:
        """Gives the nodes whose client request only a repair can answer, each with the hosts that it is."""
        manner, untied = {"dry_run": bool(self._task.check_mode), "awaited": errand.issue_timeout > 0}, {}
        inventory = set(map(str, self.task_vars["groups"]["all"]))
        for node, judged in ((node, judged) for node, judged in approver.judged.items() if node):
            hosts = errand.hosts.get(node, [])
            name = hosts[0] if hosts else node
            if report.is_untied(judged):
                untied[node] = hosts
            # Another cluster may have a node of this name, and the inventory a host that is not this node.
            is_taken = name in self.ledger.other_hosts or (not hosts and name in inventory)
            key = f"{node} at {approver.answer['server']}" if is_taken else name
            self.ledger.other_hosts.put(
                key, report.node_entry(judged, hosts, approvals.approved, approvals.errors, **manner)
            )
        return untied

    def _repair_command(self) -> list[str]:
        sources = [word for source in self.task_vars.get("ansible_inventory_sources") or () for word in ("-i", source)]
        playbook = Path(self.task_vars["playbook_dir"], "repair.yml")
        playbook = playbook.relative_to(Path.cwd()) if playbook.is_relative_to(Path.cwd()) else playbook
        return ["ansible-playbook", *map(str, sources), str(playbook)]
