# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take the next steps that a batch's hosts have at their authorities, from one delegate."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..plugin_utils._ansible import recorded_steps
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.recorded_approvals import Owner, recording_approvals
from ..plugin_utils._ansible.recorder import Recorder
from ..plugin_utils._ansible.step_runner import StepRunner, task_result
from ..plugin_utils._fleet.registry import AGENTS
from ..plugin_utils._model.pki import load_certificate


class ActionModule(Action):
    argument_spec = {"hosts": {"type": "list", "elements": "str", "required": True}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        runners = [StepRunner(self.state, host) for host in arguments["hosts"]]
        recorder = Recorder(self)
        # A change at an authority is none to the controller, so that does not log it.
        logs = self._task.delegate_to != "localhost"
        due = {}
        for runner in runners:
            steps = runner.next_steps(at_authority=True, dry_run=self.dry_run)
            if steps and steps[0].module:
                recorded_steps.take(self.try_module, recorder, runner, steps, logs=logs)
            elif steps:
                due[runner] = steps
        for name, agent in AGENTS.items():
            of_agent = {runner: steps for runner, steps in due.items() if steps[0].agent == name}
            works = {work.runner.host: work for work in recorded_steps.begin(recorder, of_agent, logs=logs)}
            # A kubelet that was restarted without its serving certificate needs the approval, on record or not.
            run = recording_approvals(self.try_module, recorder, _owners(works.values()), may_refuse=False)
            outcomes = agent.take_authority_steps(run, {host: work.orders for host, work in works.items()})
            recorded_steps.end(recorder, ((works[host], outcome) for host, outcome in outcomes))
        return task_result(runners, diff=self._task.diff)


def _owners(works: Iterable[recorded_steps.HostSteps]) -> dict[str, Owner]:
    owners = {}
    for work in works:
        arguments = work.orders[0]["arguments"]
        if "node" in arguments:
            serving = arguments.get("serving_certificate")
            certificate = load_certificate(serving) if serving else None
            owners[arguments["node"]] = Owner(work.runner.host, work.runner.progress.goal, certificate)
    return owners
