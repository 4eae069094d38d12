# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Print the summary, and name the hosts that are to be failed, now that the report has been handed on."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._ansible import core_internals
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.recorder import Recorder
from ..plugin_utils._ansible.variables import pattern_of
from ..plugin_utils._connection.quoting import quotable
from ..plugin_utils._model.findings import some
from ..plugin_utils._report.outcome import Conclusion


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        conclusion: Conclusion = self.state.notes.get("conclusion")
        events, problems = conclusion["events"], conclusion["problems"]
        if record_problem := Recorder(self).problem:
            problems.insert(0, record_problem)
        copy = conclusion["copy"]
        if copy:
            results = self.task_vars["_nodecert_copied"]["results"]
            faults = [each.get("msg") for each in results if each.get("failed") or each.get("unreachable")]
            if faults:
                problems.insert(0, f"Cannot copy the report to {copy}: {quotable(faults[0])}")
            else:
                events.append(f"Copy: {copy}")

        batch = set(map(str, self.task_vars["ansible_play_batch"]))
        if self.playbook not in (None, "decommission"):
            # The playbook's next play can fail any host that the run may touch.
            batch = core_internals.hosts_matching(self._task, "localhost,all", within_limit=True)
        failures = {}
        absent = []
        for name, reasons in conclusion["failures"].items():
            if reasons and name in batch:
                failures[name] = reasons
            elif reasons:
                absent.append(f"{name} ({' '.join(reasons)})")
        if absent:
            problems.append(f"These names need attention: {some(absent)}")
        if problems:
            # Ansible can fail only hosts. What is no host's fault goes to the controller, where the play has it.
            host_to_fail = "localhost" if "localhost" in batch else min(failures, default=self.host)
            failures[host_to_fail] = [*problems, *failures.get(host_to_fail, ())]
        for host, reasons in failures.items():
            self.state.failures.put(host, reasons)

        # A batch in which every host fails ends the play.
        if self.is_last_batch or batch <= failures.keys():
            for event in events:
                Display().display(event)
        if self.playbook:
            self.state.end_play()
        return {"failing": dict.fromkeys(failures, True), "pattern": pattern_of(failures)}
