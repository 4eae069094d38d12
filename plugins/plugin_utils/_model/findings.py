# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A finding, and the status that a host's findings add up to."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from .catalogue import FINDINGS
from .settings import Ignore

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

    # The operator's reason to accept it, while that holds.
    ignored: Ignore | None = None

    def describe(self) -> dict[str, Any]:
        described = {**vars(self), "ignored": self.ignored is not None}
        if self.ignored:
            described.update(ignored_until=self.ignored.until, ignored_reason=self.ignored.reason)
        return described


def found(code: str, message: str, *, severity: str | None = None, advice: str | None = None, **facts: Any) -> Finding:
    """The catalogue gives severity and advice unless the rule knows better. The agent is filled in later."""
    kind = FINDINGS[code]
    return Finding(code, severity or kind.severity, None, printable(message), printable(advice or kind.advice), facts)


def printable(text: str) -> str:
    """A node's text must not move the cursor or forge a line."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else " " if letter.isspace() else "?" for letter in text)


def with_ignores(findings: Iterable[Finding], ignores: Iterable[Ignore], today: str) -> list[Finding]:
    in_force = {ignore.code: ignore for ignore in ignores if ignore.until is None or today <= ignore.until}
    return [replace(each, ignored=in_force[each.code]) if each.code in in_force else each for each in findings]


def causes_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: _ORDER[finding.code])


def status_of(findings: Iterable[Finding]) -> str:
    statuses = set()
    for finding in findings:
        kind = FINDINGS[finding.code]
        status = kind.status if finding.severity == kind.severity else None
        status = status or _STATUS_OF_SEVERITY[finding.severity]
        # To accept an error spares the run, but does not make the agent work.
        if not (finding.ignored and status == "warning"):
            statuses.add(status)
    return next((status for status in _WORST_FIRST if status in statuses), "healthy")


def some(names: Iterable[str], most: int = 5) -> str:
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")
