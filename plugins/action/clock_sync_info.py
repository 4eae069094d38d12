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
        result: dict[str, Any] = {
            "in_sync": _is_in_sync(diagnosis),
            "offset_seconds": None,
            "uncertainty_seconds": None,
            "reference": None,
            "service": diagnosis.time_service,
            "findings": findings_among(diagnosis, ("clock_skew", "clock_not_synced")),
        }
        if diagnosis.offset:
            result.update(diagnosis.offset.describe())
        return result


def _is_in_sync(diagnosis: HostDiagnosis) -> bool:
    if diagnosis.offset is None or diagnosis.offset.at_least > diagnosis.policy.max_clock_skew:
        return False
    # A smaller offset is a fault too, if it makes a certificate seem out of date.
    return not any(finding.code == "clock_skew" for finding in diagnosis.findings)
