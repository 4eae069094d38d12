# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Work out which authorities must be asked what."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._fleet.fleet import questions
from ..plugin_utils._fleet.host import Probe
from ..plugin_utils._model.settings import PolicyError


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if "invalid" in self.ledger.notes:
            raise PolicyError(self.ledger.notes.get("invalid"))
        strategy = str(self._task.get_play().strategy)
        if strategy.endswith(("free", "host_pinned")):
            raise PolicyError(f"The hosts are judged together, which the strategy {strategy} prevents. Use linear.")
        self._record_hosts_that_never_ran()
        asked = questions(self.ledger.all_examinations())
        for question in asked:
            self.ledger.questions.put(question.id, asdict(question))
        return {"questions": [{"id": each.id, "agent": each.agent, "delegate": each.delegate} for each in asked]}

    def _record_hosts_that_never_ran(self) -> None:
        """With a bad connection variable, Ansible fails a task before its action starts."""
        for host in map(str, self.task_vars["ansible_play_batch"]):
            if host not in self.ledger.examinations:
                result = self.task_vars["hostvars"][host].get("_nodecert_examined") or {}
                if result.get("failed") or result.get("unreachable"):
                    self.ledger.record(Probe(host, None, {}, error=str(result.get("msg"))))
