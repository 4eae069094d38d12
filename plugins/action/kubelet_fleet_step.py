# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take one step at a cluster, for a whole batch. Unlike other steps, these judge before they act."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.batch_action import BatchAction
from ..plugin_utils._ansible.turns import Turn
from ..plugin_utils._kubelet import cluster_steps as kubelet_steps
from ..plugin_utils._kubelet.approval import ClusterProblem


class ActionModule(BatchAction):
    agent = "kubelet"
    shared = ("step", "access", "issue_timeout", "kinds", "machine_namespace", "machine_wait")

    def take(self, turns: list[Turn], common: dict[str, Any]) -> None:
        orders = [kubelet_steps.Order(**self.own_arguments(turn)) for turn in turns]
        try:
            outcomes = kubelet_steps.STEPS[common.pop("step")](self.try_module, orders, **common)
        except ClusterProblem as problem:
            outcomes = dict.fromkeys((order.node for order in orders), problem)
        for turn, order in zip(turns, orders, strict=True):
            outcome = outcomes[order.node]
            if isinstance(outcome, ClusterProblem):
                turn.note([], str(outcome))
            else:
                turn.note([outcome], None)
