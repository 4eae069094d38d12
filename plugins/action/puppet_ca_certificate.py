# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run the module, and put its change on record."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.module_results import problem_of
from ..plugin_utils._ansible.recorder import Recorder, described, ended
from ..plugin_utils._model.changes import change
from ..plugin_utils._report.record import Line, LineOutcome


class ActionModule(Action):
    def arguments(self) -> dict[str, Any]:
        """The module checks them."""
        return dict(self._task.args)

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        # A task that changes nothing adds no line, so the module first says what it would do.
        foreseen = self._run(arguments, check_mode=True)
        if self.dry_run or not foreseen.get("changed"):
            return foreseen
        recorder = Recorder(self)
        lines = self._lines(recorder, arguments, foreseen)
        recorder.begin(lines)
        result = self._run(arguments, check_mode=False)
        problem = problem_of(result)
        if problem:
            recorder.note([ended(line, "failed", problem=problem) for line in lines])
        else:
            new = result["certificate"] if result["state"] == "signed" else None
            outcome: LineOutcome = "done" if result["changed"] else "not_made"
            recorder.note([ended(line, outcome, certificate=new) for line in lines])
        if recorder.problem:
            Display().warning(recorder.problem)
        return result

    def _run(self, arguments: dict[str, Any], *, check_mode: bool) -> dict[str, Any]:
        self._task.check_mode = check_mode
        try:
            name = "nodecert.enrolment.puppet_ca_certificate"
            return dict(self._execute_module(name, dict(arguments), task_vars=self.task_vars))
        finally:
            self._task.check_mode = self.dry_run

    def _lines(self, recorder: Recorder, arguments: dict[str, Any], foreseen: dict[str, Any]) -> list[Line]:
        kinds = {"signed": ["sign"], "revoked": ["revoke"], "absent": ["delete"]}[foreseen["state"]]
        if (foreseen["previous_state"], foreseen["state"]) == ("signed", "absent"):
            kinds.insert(0, "revoke")
        key = arguments.get("key_sha256") if foreseen["state"] == "signed" else None
        lines = []
        for kind in kinds:
            each = change(kind, str(arguments["name"]))
            each["old"] = described(foreseen["certificate"])
            lines.append(recorder.line(each, host=self.host, agent="puppet", goal=None, new_key=key))
        return lines
