# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take the steps that are due at a Puppet CA, for a whole batch."""

from __future__ import annotations

from typing import Any

from ..module_utils._puppet.ca_access import ARGUMENT_SPEC
from ..plugin_utils._ansible.batch_action import BatchAction
from ..plugin_utils._ansible.turns import Turn


class ActionModule(BatchAction):
    agent = "puppet"
    shared = tuple(ARGUMENT_SPEC)

    def take(self, turns: list[Turn], common: dict[str, Any]) -> None:
        orders = [{"steps": [step.step for step in turn.steps], **self.own_arguments(turn)} for turn in turns]
        result, problem = self.try_module("puppet_ca_step", {**common, "orders": orders})
        for number, turn in enumerate(turns):
            if problem:
                turn.lose(problem)
            else:
                turn.note(result["outcomes"][number]["done"], result["outcomes"][number]["problem"])
