# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A host's report entry, from the result of connection_info."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._connection.causes import CAUSES, Obstacle
from .._connection.quoting import quotable
from .._model.findings import Finding
from .document import bare_entry


def connection_entry(result: Mapping[str, Any]) -> dict[str, Any]:
    problems = result.get("problems")
    if problems is None:
        problems = [Obstacle("check_failed", quotable(result.get("msg", "It gave no result."), limit=1000)).as_dict()]
    status = next((CAUSES[each["code"]].status for each in problems if each["blocks"]), None) or "healthy"
    seen = {name: result[name] for name in ("variables", "ssh", "winrm") if name in result}
    return {**bare_entry(status, map(_finding, problems)), "connection": seen}


def _finding(problem: Mapping[str, Any]) -> Finding:
    severity = CAUSES[problem["code"]].severity if problem["blocks"] else "info"
    return Finding(problem["code"], severity, None, problem["message"], problem["advice"], {})
