# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A finding, and the status that a host's findings add up to."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .catalogue import FINDINGS

_ORDER = {code: position for position, code in enumerate(FINDINGS)}
_STATUS_OF_SEVERITY = {"error": "broken", "warning": "warning", "info": "healthy"}
_WORST_FIRST = ("unreachable", "broken", "unknown", "warning", "no_agent")


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str
    agent: str | None
    message: str
    advice: str
    evidence: Mapping[str, Any]

    def describe(self) -> dict[str, Any]:
        return dict(vars(self))


def found(code: str, message: str, *, severity: str | None = None, advice: str | None = None, **facts: Any) -> Finding:
    """The catalogue gives severity and advice unless the rule knows better. The agent is filled in later."""
    kind = FINDINGS[code]
    return Finding(code, severity or kind.severity, None, message, advice or kind.advice, facts)


def causes_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _ORDER[finding.code])


def status_of(findings: Iterable[Finding]) -> str:
    statuses = {FINDINGS[each.code].status or _STATUS_OF_SEVERITY[each.severity] for each in findings}
    return next((status for status in _WORST_FIRST if status in statuses), "healthy")


def some(names: Iterable[str], most: int = 5) -> str:
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")
