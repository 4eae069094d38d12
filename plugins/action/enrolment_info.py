# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Probe a host and return the whole verdict."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.judgement.host import Verdict
from ..plugin_utils.report.document import host_entry
from ..plugin_utils.running.aspect import NODE_OPTIONS, SKEW_OPTION, AspectAction

_PARTS = ["time_service", "authority"]


class ActionModule(AspectAction):
    argument_spec = {
        **NODE_OPTIONS,
        **SKEW_OPTION,
        "gather": {"type": "list", "elements": "str", "choices": _PARTS, "default": _PARTS},
        "kubelet_list_requests": {"type": "bool", "default": True},
    }

    def show(self, verdict: Verdict) -> dict[str, Any]:
        entry = host_entry(verdict)
        return {field: entry[field] for field in ("status", "findings", "clock", "identities")}
