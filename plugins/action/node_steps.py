# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take a host's next steps on the node."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible import recorded_steps
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.recorder import Recorder
from ..plugin_utils._ansible.step_runner import StepRunner, task_result
from ..plugin_utils._model.steps import Step


class ActionModule(Action):
    # A name that is being retired. The task is then delegated to the host that has it.
    argument_spec = {"of": {"type": "str"}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        name = arguments["of"] or self.host
        if name not in self.state.progress:
            return task_result([], diff=False)
        runner = StepRunner(self.state, name)
        recorder = Recorder(self)
        while steps := runner.next_steps(at_authority=False, dry_run=self.dry_run):
            recorded_steps.take(self.try_module, recorder, runner, steps)
            if steps[-1].cures and steps[-1] in runner.taken:
                self._require_cure(runner, steps[-1])
        return task_result([runner], diff=self._task.diff)

    def _require_cure(self, runner: StepRunner, step: Step) -> None:
        probe = self.examine(self.state.probe_of(self.host).variables, ask_agent="if_refused")
        for finding in probe.diagnosis.findings:
            if finding.code in (step.cures, "host_unreachable"):
                runner.fail(f"The step {step.step} failed. {finding.message}")
                return
