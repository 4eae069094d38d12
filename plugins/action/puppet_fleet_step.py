# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take the steps that are due at a Puppet CA for a whole batch. Starting a module costs more than all its requests."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ..module_utils._puppet.ca_access import ARGUMENT_SPEC
from ..plugin_utils.running.action import Action
from ..plugin_utils.running.turns import Turn, outcome_of


class ActionModule(Action):
    argument_spec = {"hosts": {"type": "list", "elements": "str", "required": True}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        turns = [Turn(self.ledger, host, agent="puppet", on_delegate=True) for host in arguments["hosts"]]
        by_access: dict[frozenset[tuple[str, Any]], list[Turn]] = defaultdict(list)
        for turn in turns:
            if turn.steps and self._task.check_mode:
                turn.rehearse()
            elif turn.steps:
                by_access[frozenset(each for each in turn.arguments().items() if each[0] in ARGUMENT_SPEC)].append(turn)
        for access, group in by_access.items():
            self._take(group, dict(access))
        return outcome_of(turns, diff=self._task.diff)

    def _take(self, turns: list[Turn], access: Mapping[str, Any]) -> None:
        orders = [
            {
                "steps": [step.step for step in turn.steps],
                **{name: value for name, value in turn.arguments().items() if name not in access},
            }
            for turn in turns
        ]
        result, problem = self.try_module("puppet_ca_step", {**access, "orders": orders})
        for number, turn in enumerate(turns):
            if problem:
                turn.lose(problem)
            else:
                turn.note(result["outcomes"][number]["done"], result["outcomes"][number]["problem"])
