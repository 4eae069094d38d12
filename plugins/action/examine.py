# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Probe one host, and keep the evidence for the fleet's diagnosis."""

from __future__ import annotations

from typing import Any

# Ansible loads an action before it forks, but a connection in each fork, which would compile it for every task.
from ..connection import auto_ssh  # noqa: F401  # pylint: disable=unused-import
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.state import put_probe
from ..plugin_utils._ansible.step_runner import StepRunner, module_call
from ..plugin_utils._ansible.variables import inventory_variables
from ..plugin_utils._model.settings import PolicyError


class ActionModule(Action):
    argument_spec = {
        "after_repair": {"type": "bool", "default": False},
        "after_renewal": {"type": "bool", "default": False},
        # The host to which the task is delegated, where that is the one to examine.
        "of": {"type": "str"},
    }

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if arguments["after_repair"]:
            return self._examine_again()
        if arguments["after_renewal"]:
            return self._examine_after_renewal()
        try:
            of = arguments["of"]
            probe = self.examine(inventory_variables(self.task_vars, of) if of else self.variables(), of=of)
        except PolicyError as error:
            # Said once, by the next task, rather than by every host.
            self.state.notes.put("invalid", f"{self.host}: {error}")
            return {"msg": str(error)}
        put_probe(self.state.arrivals, probe)
        return {} if probe.error is None else {"msg": probe.error}

    def _examine_again(self) -> dict[str, Any]:
        runner = StepRunner(self.state, self.host)
        progress = runner.progress
        if not progress.has_begun:
            return {"msg": "Nothing was done."}
        is_finished = not progress.remaining and not progress.failure
        if not is_finished:
            self._release(runner)
        is_proved = is_finished and any(each["step"] == "prove" for each in progress.done)
        put_probe(self.state.probes, self.examine(self.state.probe_of(self.host).variables, is_proved=is_proved))
        progress.is_examined_again = True
        runner.save()
        if self.renews_authority:
            self.state.notes.put("renewed last", self.host)
        return {"changed": progress.has_changed_key}

    def _examine_after_renewal(self) -> dict[str, Any]:
        """An authority's own agent may talk to a server that was renewed after it."""
        last = self.state.notes.get("renewed last")
        if not last or self.host not in self.state.probes:
            return {"msg": "Nothing was done."}
        probe = self.state.probe_of(self.host)
        if probe.evidence and self.host != last:
            put_probe(self.state.probes, self.examine(probe.variables))
        if self.host not in self.state.progress:
            return {}
        progress = StepRunner(self.state, self.host).progress
        return {"changed": bool(progress.done) and not progress.remaining}

    def _release(self, runner: StepRunner) -> None:
        begun = {each["agent"] for each in runner.progress.done if each["step"] == "quarantine"}
        for step in runner.progress.steps:
            if step.cleanup and (step.agent in begun or runner.progress.begun):
                self.try_module(*module_call(step, [runner.order(step)]))
