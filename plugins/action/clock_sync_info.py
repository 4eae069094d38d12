# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Probe a host and return what concerns its clock."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.node_action import NODE_OPTIONS, SKEW_OPTION, NodeAction, findings_among
from ..plugin_utils._fleet.host import HostDiagnosis


class ActionModule(NodeAction):
    argument_spec = {**NODE_OPTIONS, **SKEW_OPTION}
    gather = ("authority", "time_service")

    def show(self, diagnosis: HostDiagnosis) -> dict[str, Any]:
        unknown = dict.fromkeys(("offset_seconds", "uncertainty_seconds", "reference"))
        is_skewed = any(each.code == "clock_skew" for each in diagnosis.findings)
        is_within_limit = diagnosis.offset is not None and diagnosis.offset.at_least <= diagnosis.policy.max_clock_skew
        return {
            "in_sync": is_within_limit and not is_skewed,
            **(diagnosis.offset.describe() if diagnosis.offset else unknown),
            "service": diagnosis.time_service,
            "findings": findings_among(diagnosis, ("clock_skew", "clock_not_synced")),
        }
