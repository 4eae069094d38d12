# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take a step of a kubelet's repair at the cluster. Unlike other steps, these judge before they act."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..plugin_utils.running import kubelet_steps
from ..plugin_utils.running.kubelet_approval import ClusterProblem
from . import fleet_step


class ActionModule(fleet_step.ActionModule):
    def try_module(self, name: str, arguments: Mapping[str, Any]) -> tuple[dict[str, Any], str | None]:
        options = dict(arguments)
        step = kubelet_steps.STEPS[options.pop("step")]
        try:
            return step(super().try_module, **options), None
        except ClusterProblem as problem:
            return {}, str(problem)
