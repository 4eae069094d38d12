# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a job hands to the later jobs of an AWX workflow. It holds no text from a node."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, TypedDict

from .report_types import HostEntry, Report

# ansible-runner empties a task's result beyond 700,000 bytes.
PLAN_BYTES = 600_000


class HandedPlan(TypedDict):
    # Each with the digest of its plan.
    hosts: dict[str, str | None]
    left_out: int


def plan_of(hosts: Mapping[str, HostEntry]) -> HandedPlan:
    """Return the hosts that a repair would change.

    A held host is left out, so that it stays held even if its hold lifts before the repair.
    """
    ready = {}
    for host, entry in hosts.items():
        if entry["plan"] and not entry["held"]:
            ready[host] = entry["digest"]

    listed = {}
    size = 0
    for host, digest in ready.items():
        size += len(json.dumps({host: digest}))
        if size > PLAN_BYTES:
            break
        listed[host] = digest
    return {"hosts": listed, "left_out": len(ready) - len(listed)}


def artifacts(report: Report) -> dict[str, Any]:
    """Return the variables that the playbook passes on with set_stats."""
    handed: dict[str, object] = {"nodecert_summary": report["summary"]}
    if report["playbook"] in ("diagnose", "merge_reports"):
        handed["nodecert_approved_plan"] = plan_of(report["hosts"])
    elif report["playbook"] == "repair":
        # The approval is used up. A later diagnosis must not hold its hosts against it.
        handed["nodecert_approved_plan"] = ""
    return handed
