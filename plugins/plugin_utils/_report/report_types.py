# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The types of report.json. report.schema.json explains each field, and checks a stored report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypedDict

from .._model.evidence import DescribedOffset
from .._model.findings import FindingEntry
from .._model.identity import DescribedIdentity
from .._model.steps import DescribedHold, DescribedStep
from .._puppet.unlisted import UnlistedRow


class ClockEntry(DescribedOffset, total=False):
    stepped_at: str
    stepped_before: str


class HostEntry(TypedDict, total=False):
    status: str
    findings: Sequence[FindingEntry]
    goal: str | None
    plan: Sequence[DescribedStep]
    done: Sequence[DescribedStep]
    held: Sequence[DescribedHold]
    clock: ClockEntry | None
    digest: str | None
    identities: Sequence[DescribedIdentity]
    # The run that made the entry.
    checked: str
    playbook: str
    # The rest is there only where it applies.
    status_before: str
    findings_before: Sequence[FindingEntry]
    max_reenrol: int
    resumes: bool
    renews_before: str
    deferred: bool
    retired: bool
    cannot_be_planned: bool
    name_unknown: bool
    connection: dict[str, Mapping[str, object]]
    # The comparison with the earlier report adds these.
    kept: bool
    cleared: Sequence[FindingEntry]
    earlier: Sequence[HostEntry]


class Previous(TypedDict):
    generated: str


class Report(TypedDict, total=False):
    format: int
    generated: str
    playbook: str
    dry_run: bool
    repair_command: str
    summary: dict[str, int]
    fleet: Sequence[FindingEntry]
    hosts: Mapping[str, HostEntry]
    # The comparison with the earlier report adds these.
    previous: Previous | None
    previous_problem: str
    cleared: Sequence[FindingEntry]
    unlisted: Sequence[UnlistedRow]
