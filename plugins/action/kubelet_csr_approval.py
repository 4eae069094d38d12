# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Approve the requests that pass, from the task's host."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..plugin_utils._ansible.cluster_action import CLUSTER_OPTIONS, ClusterAction
from ..plugin_utils._kubelet.approval import Approver
from ..plugin_utils._model.findings import some


class ActionModule(ClusterAction):
    argument_spec = {
        **CLUSTER_OPTIONS,
        "machine_wait": {"type": "int", "default": 0},
        "issue_timeout": {"type": "int", "default": 60},
    }

    def use(self, approver: Approver, arguments: Mapping[str, Any]) -> dict[str, Any]:
        approvals = approver.approve(
            machine_wait=arguments["machine_wait"],
            issue_timeout=arguments["issue_timeout"],
            dry_run=bool(self._task.check_mode),
        )
        approved = approvals.approved
        result: dict[str, Any] = {"changed": bool(approved), "approved": list(approved)}
        if self._task.diff:
            lines = [f"+ Approved. {judged.reason}" for judged in approved.values()]
            result["diff"] = {"prepared": "\n".join(lines)}
        problems = approver.problems(approvals, awaited=arguments["issue_timeout"] > 0)
        if problems:
            result.update(failed=True, msg=some(problems, 3))
        return result
