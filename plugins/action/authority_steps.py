# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take the next steps that a batch's hosts have at their authorities, from one delegate."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.step_runner import StepRunner, module_call, task_result
from ..plugin_utils._fleet.registry import AGENTS
from ..plugin_utils._model.steps import Outcome


class ActionModule(Action):
    argument_spec = {"hosts": {"type": "list", "elements": "str", "required": True}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        runners = {host: StepRunner(self.state, host) for host in arguments["hosts"]}
        due = {}
        for host, runner in runners.items():
            steps = runner.next_steps(at_authority=True, dry_run=self.dry_run)
            if steps and steps[0].module:
                runner.end(steps, Outcome.of(*self.try_module(*module_call(steps[0], runner.begin(steps)))))
            elif steps:
                due[host] = steps
        for name, agent in AGENTS.items():
            orders = {}
            for host, steps in due.items():
                if steps[0].agent == name:
                    orders[host] = runners[host].begin(steps)
            for host, outcome in agent.take_authority_steps(self.try_module, orders):
                runners[host].end(due[host], outcome)
        return task_result(list(runners.values()), diff=self._task.diff)
