# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The base of the actions that take a whole batch's steps at the authority.

Starting a module costs more than all its requests, and a cluster lists its requests only all at once.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from .action import Action
from .turns import Turn, outcome_of


class BatchAction(Action):
    """A subclass gives its `agent`, `shared` and `take`."""

    argument_spec: Mapping[str, Any] = {
        "hosts": {"type": "list", "elements": "str", "required": True},
        "steps": {"type": "list", "elements": "str"},
    }
    agent: str
    # The arguments in which hosts must agree, to be taken together.
    shared: Collection[str]

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        turns = [
            Turn(self.ledger, host, agent=self.agent, on_delegate=True, names=arguments["steps"])
            for host in arguments["hosts"]
        ]
        groups: dict[str, list[Turn]] = defaultdict(list)
        for turn in turns:
            if turn.steps and self._task.check_mode:
                turn.rehearse()
            elif turn.steps:
                common = {name: value for name, value in turn.arguments().items() if name in self.shared}
                groups[json.dumps(common, sort_keys=True)].append(turn)
        for key, group in groups.items():
            self.take(group, json.loads(key))
        return outcome_of(turns, diff=self._task.diff)

    def take(self, turns: list[Turn], common: dict[str, Any]) -> None:
        raise NotImplementedError

    def own_arguments(self, turn: Turn) -> dict[str, Any]:
        return {name: value for name, value in turn.arguments().items() if name not in self.shared}
