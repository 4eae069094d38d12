# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Probe a host and return what concerns its clock."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.judgement.host import Verdict
from ..plugin_utils.running.aspect import NODE_OPTIONS, SKEW_OPTION, AspectAction, findings_among


class ActionModule(AspectAction):
    argument_spec = {**NODE_OPTIONS, **SKEW_OPTION}
    gather = ("authority", "time_service")

    def show(self, verdict: Verdict) -> dict[str, Any]:
        unknown = dict.fromkeys(("offset_seconds", "uncertainty_seconds", "reference"))
        return {
            **(verdict.offset.describe() if verdict.offset else unknown),
            "service": verdict.time_service,
            "findings": findings_among(verdict, ("clock_skew", "clock_not_synced")),
        }
