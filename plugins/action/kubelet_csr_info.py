# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a cluster from the task's host, and judge its requests here."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..plugin_utils._ansible.cluster_action import ClusterAction
from ..plugin_utils._kubelet.approval import Approver


class ActionModule(ClusterAction):
    def use(self, approver: Approver, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return {}
