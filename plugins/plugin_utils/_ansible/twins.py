# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The modules that have a PowerShell twin, and how its options differ."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._puppet.request_script import REQUEST_SCRIPT

MODULES = ("enrolment_info", "key_match_info", "puppet_agent_step", "clock_step", "quarantine_restore")


def on_windows(name: str, arguments: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """No twin knows the kubelet. The Ruby that makes a request is written once, so the twin is handed it."""
    known = {key: value for key, value in arguments.items() if not key.startswith("kubelet_")}
    return f"win_{name}", {**known, **({"request_script": REQUEST_SCRIPT} if name == "puppet_agent_step" else {})}
