# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take a step of a kubelet's repair at the cluster. Unlike other steps, these judge before they act."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.plan.model import Step
from ..plugin_utils.running import kubelet_steps
from ..plugin_utils.running.kubelet_approval import ClusterProblem
from . import fleet_step


class ActionModule(fleet_step.ActionModule):
    on_delegate = True

    def perform(self, step: Step, arguments: dict[str, Any]) -> tuple[dict[str, Any], str | None]:
        try:
            return kubelet_steps.STEPS[arguments.pop("step")](self.try_module, **arguments), None
        except ClusterProblem as problem:
            return {}, str(problem)
