# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Probe a host and return the whole diagnosis."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.node_action import NODE_OPTIONS, SKEW_OPTION, NodeAction
from ..plugin_utils._fleet.host import HostDiagnosis
from ..plugin_utils._report.document import host_entry

_PARTS = ["time_service", "authority"]


class ActionModule(NodeAction):
    argument_spec = {
        **NODE_OPTIONS,
        **SKEW_OPTION,
        "gather": {"type": "list", "elements": "str", "choices": _PARTS, "default": _PARTS},
        "kubelet_list_requests": {"type": "bool", "default": True},
    }

    def show(self, diagnosis: HostDiagnosis) -> dict[str, Any]:
        entry = host_entry(diagnosis)
        return {field: entry[field] for field in ("status", "findings", "clock", "identities")}
