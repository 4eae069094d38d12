# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Work out from the inventory which clusters approve_csrs must visit."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.variables import other_policies, play_policy
from ..plugin_utils._kubelet.clusters import errands, left_out
from ..plugin_utils._model.findings import some
from ..plugin_utils._model.settings import Policy, PolicyError


class ActionModule(Action):
    _requires_connection = False
    argument_spec = {"hosts": {"type": "list", "elements": "str", "required": True}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        default, hosts = Policy.parse(self.host, self.variables()), arguments["hosts"]
        is_limited = "ansible_limit" in self.task_vars
        if is_limited:
            within = set(map(str, self.task_vars["ansible_play_hosts_all"]))
            hosts = [host for host in hosts if host in within]
        is_narrowed = is_limited or default.hosts != "all"
        if is_narrowed and not hosts:
            raise PolicyError("No host of the inventory matches nodecert_hosts and --limit, so nothing is approved.")
        clusters, bystanders = [], list(other_policies(self.task_vars, set(hosts), self._policy_of))
        policies = [self._policy_of(host) for host in hosts]
        if unplaced := left_out(policies):
            Display().warning(
                f"Other hosts name a cluster or a delegate, so these are left out: {some(unplaced)}. "
                "Set nodecert_agents to say whether they have a kubelet."
            )
        for number, errand in enumerate(errands(policies, default, bystanders)):
            self.ledger.notes.put(f"cluster {number}", {"errand": asdict(errand), "is_narrowed": is_narrowed})
            clusters.append({"id": f"cluster {number}", "delegate": errand.delegate})
        if not clusters:
            raise PolicyError("nodecert_agents gives none of these hosts a kubelet, so no cluster is visited.")
        return {"clusters": clusters}

    def _policy_of(self, host: str) -> Policy:
        try:
            return play_policy(self._task, self._templar, host)
        except PolicyError as error:
            raise PolicyError(f"{host}: {error}") from None
