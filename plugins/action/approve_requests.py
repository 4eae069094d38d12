# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The action behind approve_csrs.

With `hosts`, it finds the clusters to visit. With `cluster`, it approves what passes in one of them,
from that cluster's delegate.
"""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.recorded_approvals import Owner, recording_approvals
from ..plugin_utils._ansible.recorder import Recorder
from ..plugin_utils._ansible.repair_command import repair_command
from ..plugin_utils._ansible.variables import other_policies, play_policy, require_selected
from ..plugin_utils._fleet.settings import HostPolicy
from ..plugin_utils._kubelet.approval import Approvals, Approver, ClusterProblem, Scope
from ..plugin_utils._kubelet.clusters import ClusterPart, cluster_parts, left_out
from ..plugin_utils._model.findings import some
from ..plugin_utils._model.settings import PolicyError
from ..plugin_utils._report import kubelet_approvals as report


class ActionModule(Action):
    argument_spec = {
        "hosts": {"type": "list", "elements": "str"},
        "cluster": {"type": "str"},
    }

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if arguments["cluster"]:
            return self._approve(arguments["cluster"])
        return self._find_clusters(arguments["hosts"])

    def _find_clusters(self, hosts: list[str]) -> dict[str, Any]:
        default = HostPolicy.parse(self.host, self.variables())
        is_limited = "ansible_limit" in self.task_vars
        if is_limited:
            within = set(map(str, self.task_vars["ansible_play_hosts_all"]))
            hosts = [host for host in hosts if host in within]
        is_narrowed = is_limited or default.hosts != "all"
        if is_narrowed and not hosts:
            raise PolicyError("No host of the inventory matches nodecert_hosts and --limit, so nothing is approved.")
        policies = [self._policy_of(host) for host in hosts]
        require_selected(self._task, {policy.hosts for policy in policies}, hosts)
        unplaced = left_out(policies)
        if unplaced:
            Display().warning(
                f"Other hosts name a cluster or a delegate, so these are left out: {some(unplaced)}. "
                "Set nodecert_agents to say whether they have a kubelet."
            )
        bystanders = list(other_policies(self.task_vars, set(hosts), self._policy_of))
        clusters = []
        for number, part in enumerate(cluster_parts(policies, default, bystanders)):
            cluster_id = f"cluster {number}"
            self.state.notes.put(cluster_id, {"part": asdict(part), "is_narrowed": is_narrowed})
            clusters.append({"id": cluster_id, "delegate": part.delegate})
        if not clusters:
            raise PolicyError("nodecert_agents gives none of these hosts a kubelet, so no cluster is visited.")
        recorder = Recorder(self)
        recorder.go_by(min(hosts, default=self.host))
        recorder.require_writable()
        return {"clusters": clusters}

    def _policy_of(self, host: str) -> HostPolicy:
        try:
            return play_policy(self._task, self._templar, host)
        except PolicyError as error:
            raise PolicyError(f"{host}: {error}") from None

    def _approve(self, cluster_id: str) -> dict[str, Any]:
        note = self.state.notes.get(cluster_id)
        part = ClusterPart(**note["part"])
        try:
            approver = self._read(part, is_narrowed=note["is_narrowed"])
        except ClusterProblem as problem:
            self._keep_failure(part, str(problem))
            return {"msg": str(problem)}
        approvals = approver.approve(
            machine_wait=part.machine_wait,
            issue_timeout=part.issue_timeout,
            dry_run=bool(self._task.check_mode),
        )
        untied = self._keep_entries(approver, approvals, part)
        nameless = approver.judged.get(None, [])
        findings = report.fleet_findings(nameless, untied, repair_command(self._task, self.task_vars, self.variable))
        self.state.fleet_findings.put(cluster_id, findings + report.cluster_findings(approver.answer))
        return {"changed": bool(approvals.approved), "approved": len(approvals.approved)}

    def _read(self, part: ClusterPart, *, is_narrowed: bool) -> Approver:
        takes_unlisted = part.takes_unlisted and not is_narrowed
        scope = Scope(
            known={node: part.known(node) for node in (*part.addresses, *part.overruled)},
            nodes=None if takes_unlisted else part.hosts.keys(),
            machine_namespace=part.machine_namespace,
            unlisted=part.known(None),
        )
        owners = {node: Owner(hosts[0]) for node, hosts in part.hosts.items() if hosts}
        approver = Approver(recording_approvals(self.try_module, Recorder(self), owners), part.access, scope)
        approver.read()
        if takes_unlisted and part.leaves:
            # Only the cluster knows the unlisted nodes. None stands for requests that name no node.
            nodes: set[Any] = approver.judged.keys() - part.leaves
            approver.narrow_to(nodes | part.hosts.keys())
        return approver

    def _keep_failure(self, part: ClusterPart, problem: str) -> None:
        hosts = set()
        for of_node in part.hosts.values():
            hosts.update(of_node)
        for host in hosts or [part.delegate]:
            self.state.entries.put(host, report.failure_entry(problem))

    def _keep_entries(
        self,
        approver: Approver,
        approvals: Approvals,
        part: ClusterPart,
    ) -> dict[str, list[str]]:
        """Return the nodes whose client request only a repair can answer, each with its hosts."""
        inventory = set(map(str, self.task_vars["groups"]["all"]))
        untied = {}
        for node, judged in approver.judged.items():
            if not node:
                continue
            hosts = part.hosts.get(node, [])
            if report.is_untied(judged):
                untied[node] = hosts
            name = hosts[0] if hosts else node
            # Another cluster may have a node of this name, or the inventory an unrelated host.
            names_other_host = not hosts and name in inventory
            if name in self.state.entries or names_other_host:
                name = f"{node} at {approver.answer['server']}"
            entry = report.node_entry(
                judged,
                hosts,
                approvals.approved,
                approvals.errors,
                dry_run=bool(self._task.check_mode),
                awaited=part.issue_timeout > 0,
            )
            self.state.entries.put(name, entry)
        return untied
