# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A finding, and the status that a host's findings add up to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from .catalogue import SHARED_KINDS, Kind
from .settings import Ignore

# The worst comes first.
SEVERITIES = ("error", "warning", "info")
_STATUS_OF_KIND = {(kind.code, kind.severity): kind.status for kind in SHARED_KINDS}
_STATUS_OF_SEVERITY = {"error": "broken", "warning": "warning", "info": "healthy"}
_WORST_FIRST = ("unreachable", "broken", "unknown", "warning", "no_agent")


class FindingEntry(TypedDict, total=False):
    """A finding in the report, or in a module's result."""

    code: str
    severity: str
    agent: str | None
    message: str
    advice: str
    evidence: Mapping[str, Any]
    ignored: bool
    ignored_until: str | None
    ignored_reason: str | None
    # The comparison with the earlier report adds these two.
    since: str
    new: bool
    # Only a finding about the fleet has the rest.
    hosts: int
    checked: str
    playbook: str
    kept: bool


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str
    agent: str | None
    message: str
    advice: str
    evidence: Mapping[str, Any]

    # The entry of nodecert_ignore that accepts the finding, until that entry runs out.
    ignored: Ignore | None = None

    def describe(self) -> FindingEntry:
        described: FindingEntry = {
            "code": self.code,
            "severity": self.severity,
            "agent": self.agent,
            "message": self.message,
            "advice": self.advice,
            "evidence": self.evidence,
            "ignored": self.ignored is not None,
        }
        if self.ignored:
            described.update({"ignored_until": self.ignored.until, "ignored_reason": self.ignored.reason})
        return described


Findings = Iterator[Finding]


class Catalogue:
    """The shared kinds of finding, with an agent's own in their places."""

    def __init__(self, *own: Kind) -> None:
        kinds = list(SHARED_KINDS)
        for kind in own:
            codes = [each.code for each in kinds]
            kinds.insert(codes.index(kind.before) if kind.before else len(kinds), kind)
        self.kinds = {kind.code: kind for kind in kinds}
        self._positions = {code: position for position, code in enumerate(self.kinds)}

    def found(
        self, code: str, message: str, *, severity: str | None = None, advice: str | None = None, **facts: object
    ) -> Finding:
        """Make a finding. Severity and advice default to its kind's. The fleet sets the agent."""
        kind = self.kinds[code]
        return Finding(
            code=code,
            severity=severity or kind.severity,
            agent=None,
            message=printable(message),
            advice=printable(advice or kind.advice),
            evidence=facts,
        )

    def causes_first(self, findings: Iterable[Finding]) -> list[Finding]:
        return sorted(findings, key=lambda finding: self._positions[finding.code])


# An agent's rules take the `found` of its own catalogue.py, which knows its kinds too.
found = Catalogue().found


def printable(text: str) -> str:
    """A node's text must not move the cursor or forge a line."""
    if text.isprintable():
        return text
    letters = []
    for letter in text:
        if letter.isprintable():
            letters.append(letter)
        elif letter.isspace():
            letters.append(" ")
        else:
            letters.append("?")
    return "".join(letters)


def with_ignores(findings: Iterable[Finding], ignores: Iterable[Ignore], today: str) -> list[Finding]:
    """Mark the findings that nodecert_ignore accepts today."""
    in_force = {}
    for ignore in ignores:
        if ignore.until is None or today <= ignore.until:
            in_force[ignore.code] = ignore
    marked = []
    for finding in findings:
        if finding.code in in_force:
            marked.append(replace(finding, ignored=in_force[finding.code]))
        else:
            marked.append(finding)
    return marked


def has_error(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def status_of(findings: Iterable[Finding]) -> str:
    statuses = set()
    for finding in findings:
        status = _STATUS_OF_KIND.get((finding.code, finding.severity)) or _STATUS_OF_SEVERITY[finding.severity]
        # An ignored error spares the run, but still counts here, because the agent still fails.
        if not (finding.ignored and status == "warning"):
            statuses.add(status)
    for status in _WORST_FIRST:
        if status in statuses:
            return status
    return "healthy"


def some(names: Iterable[str], most: int = 5) -> str:
    """List the first few names, and count the rest."""
    listed = list(names)
    text = ", ".join(listed[:most])
    if len(listed) > most:
        text += f" and {len(listed) - most} more"
    return text
