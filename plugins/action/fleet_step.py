# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take the named steps of a host's plan, as far as they are due, in one module run."""

from __future__ import annotations

from typing import Any, TypeGuard

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.turns import Turn, outcome_of
from ..plugin_utils._fleet.host import diagnose_host
from ..plugin_utils._model.steps import Hold


class ActionModule(Action):
    argument_spec = {"steps": {"type": "list", "elements": "str", "required": True}, "agent": {"type": "str"}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        turn = Turn(self.ledger, self.host, agent=arguments["agent"], on_delegate=False, names=arguments["steps"])
        if turn.steps and self._task.check_mode:
            turn.rehearse()
        elif turn.steps and (hold := turn.earlier_failure()):
            turn.hold(hold)
        elif turn.steps and turn.steps[0].cleanup:
            self.try_module(turn.steps[0].module, turn.arguments())
            return {}
        elif turn.steps:
            self._take(turn)
        return outcome_of([turn], diff=self._task.diff)

    def _take(self, turn: Turn) -> None:
        first, *later = turn.steps
        several = {"step": first.step, "then": [step.step for step in later]} if later else {}
        result, problem = self.try_module(first.module, {**turn.arguments(), **several})
        # Once something has changed, a stop is a failure and no longer a hold.
        if problem and first.step == "quarantine" and result.get("hold") in ("agent_busy", "plan_changed"):
            turn.hold(Hold(result["hold"], problem))
            return
        earlier = result.get("earlier") if later else []
        if not _accounts_for(earlier, len(later), failed=bool(problem)):
            turn.lose(problem or "The node's answer cannot be read.")
            return
        turn.note(earlier if problem else [*earlier, result], problem)
        if not problem and first.cures and (left := self._still_there(first.cures)):
            turn.fail(first, left)

    def _still_there(self, code: str) -> str | None:
        examination = self.examine(self.ledger.examination_of(self.host).variables)
        findings = diagnose_host(examination, {}).findings
        return next((each.message for each in findings if each.code in (code, "host_unreachable")), None)


def _accounts_for(earlier: object, count: int, *, failed: bool) -> TypeGuard[list[dict[str, Any]]]:
    """Whether these are the results of the steps before the last, or before one that failed."""
    if not isinstance(earlier, list) or not all(isinstance(each, dict) for each in earlier):
        return False
    return len(earlier) <= count if failed else len(earlier) == count
