# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find the clusters that approve_csrs must visit, or approve what passes in one of them, from its delegate."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.variables import other_policies, play_policy, require_selected
from ..plugin_utils._kubelet.approval import Approvals, Approver, ClusterProblem, Scope
from ..plugin_utils._kubelet.clusters import ClusterPart, cluster_parts, left_out
from ..plugin_utils._kubelet.evidence import KINDS
from ..plugin_utils._model.findings import some
from ..plugin_utils._model.settings import Policy, PolicyError
from ..plugin_utils._report import kubelet_approvals as report


class ActionModule(Action):
    argument_spec = {"hosts": {"type": "list", "elements": "str"}, "cluster": {"type": "str"}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if arguments["cluster"]:
            return self._approve(arguments["cluster"])
        return self._find_clusters(arguments["hosts"])

    def _find_clusters(self, hosts: list[str]) -> dict[str, Any]:
        default = Policy.parse(self.host, self.variables())
        is_limited = "ansible_limit" in self.task_vars
        if is_limited:
            within = set(map(str, self.task_vars["ansible_play_hosts_all"]))
            hosts = [host for host in hosts if host in within]
        is_narrowed = is_limited or default.hosts != "all"
        if is_narrowed and not hosts:
            raise PolicyError("No host of the inventory matches nodecert_hosts and --limit, so nothing is approved.")
        policies = [self._policy_of(host) for host in hosts]
        require_selected(self._task, {policy.hosts for policy in policies}, hosts)
        if unplaced := left_out(policies):
            Display().warning(
                f"Other hosts name a cluster or a delegate, so these are left out: {some(unplaced)}. "
                "Set nodecert_agents to say whether they have a kubelet."
            )
        clusters, bystanders = [], list(other_policies(self.task_vars, set(hosts), self._policy_of))
        for number, part in enumerate(cluster_parts(policies, default, bystanders)):
            self.state.notes.put(f"cluster {number}", {"part": asdict(part), "is_narrowed": is_narrowed})
            clusters.append({"id": f"cluster {number}", "delegate": part.delegate})
        if not clusters:
            raise PolicyError("nodecert_agents gives none of these hosts a kubelet, so no cluster is visited.")
        return {"clusters": clusters}

    def _policy_of(self, host: str) -> Policy:
        try:
            return play_policy(self._task, self._templar, host)
        except PolicyError as error:
            raise PolicyError(f"{host}: {error}") from None

    def _approve(self, cluster: str) -> dict[str, Any]:
        note = self.state.notes.get(cluster)
        part, dry_run = ClusterPart(**note["part"]), bool(self._task.check_mode)
        known = {node: part.known(node) for node in (*part.addresses, *part.overruled)}
        nodes = None if part.takes_unlisted and not note["is_narrowed"] else part.hosts.keys()
        try:
            approver = self._read(part, Scope(known, nodes, KINDS, part.machine_namespace, part.known(None)))
        except ClusterProblem as problem:
            for host in {host for hosts in part.hosts.values() for host in hosts} or [part.delegate]:
                self.state.entries.put(host, report.failure_entry(str(problem)))
            return {"msg": str(problem)}
        waits = {"machine_wait": part.machine_wait, "issue_timeout": part.issue_timeout}
        approvals = approver.approve(**waits, dry_run=dry_run)

        untied = self._keep_entries(approver, approvals, part)
        findings = report.fleet_findings(approver.judged.get(None, []), untied, self._repair_command())
        self.state.fleet_findings.put(cluster, findings)
        return {"changed": bool(approvals.approved), "approved": len(approvals.approved)}

    def _read(self, part: ClusterPart, scope: Scope) -> Approver:
        approver = Approver(self.try_module, part.access, scope)
        approver.read()
        if scope.nodes is None and part.leaves:
            # Only a reading tells which other nodes there are. None stands for the requests that name no node.
            nodes: set[Any] = approver.judged.keys() - part.leaves
            approver.narrow_to(nodes | part.hosts.keys())
        return approver

    def _keep_entries(self, approver: Approver, approvals: Approvals, part: ClusterPart) -> dict[str, list[str]]:
        """Gives the nodes whose client request only a repair can answer, each with the hosts that it is."""
        manner, untied = {"dry_run": bool(self._task.check_mode), "awaited": part.issue_timeout > 0}, {}
        inventory = set(map(str, self.task_vars["groups"]["all"]))
        for node, judged in ((node, judged) for node, judged in approver.judged.items() if node):
            hosts = part.hosts.get(node, [])
            name = hosts[0] if hosts else node
            if report.is_untied(judged):
                untied[node] = hosts
            # Another cluster may have a node of this name, and the inventory a host that is not this node.
            is_taken = name in self.state.entries or (not hosts and name in inventory)
            key = f"{node} at {approver.answer['server']}" if is_taken else name
            self.state.entries.put(
                key, report.node_entry(judged, hosts, approvals.approved, approvals.errors, **manner)
            )
        return untied

    def _repair_command(self) -> list[str]:
        sources = [word for source in self.task_vars.get("ansible_inventory_sources") or () for word in ("-i", source)]
        playbook = Path(self.task_vars["playbook_dir"], "repair.yml")
        playbook = playbook.relative_to(Path.cwd()) if playbook.is_relative_to(Path.cwd()) else playbook
        return ["ansible-playbook", *map(str, sources), str(playbook)]
