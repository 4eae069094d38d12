# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Decide from the report's entries which hosts a run fails, and why."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TypedDict

from .._fleet.catalogue import FINDINGS
from .._model.findings import FindingEntry
from .._model.goals import RENEW_AUTHORITY
from .._model.steps import DescribedHold
from .document import KINDS
from .report_types import HostEntry

_SEVERITY_OF_STATUS = {"broken": "error", "warning": "warning"}


class Conclusion(TypedDict):
    """What the action `report` leaves for `conclude`."""

    # The texts to print.
    events: list[str]
    # By host, why it fails.
    failures: dict[str, list[str]]
    # What fails the run although it is no host's fault.
    problems: list[str]
    # Where the report's copy will be.
    copy: str | None


def reasons_to_fail(
    entry: HostEntry,
    fail_on: Collection[str],
    *,
    repairs: bool,
    dry_run: bool,
) -> list[str]:
    """Return why a host fails under nodecert_fail_on. Without a reason, it passes."""
    if "never" in fail_on:
        return []
    reasons = _named_in(fail_on, entry["findings"])
    if entry.get("goal") != RENEW_AUTHORITY.name:
        reasons.extend(_urgent(fail_on, entry["findings"]))
    if entry["status"] in fail_on:
        causes = _causes_of_status(entry)
        if not causes:
            return [f"The host is {entry['status']}."]
        reasons.extend(_reason(cause) for cause in causes if not cause.get("ignored"))
    if repairs:
        reasons.extend(_undone_work(entry, dry_run=dry_run))

    is_ready_for_repair = entry["plan"] and not entry["held"]
    if "planned" in fail_on and is_ready_for_repair:
        steps = ", ".join(step["step"] for step in entry["plan"])
        reasons.append(f"A repair is planned: {steps}.")
    return list(dict.fromkeys(reasons))


def reasons_not_enrolled(entry: HostEntry, *, dry_run: bool) -> list[str]:
    """The role reenrol promises an enrolled host, whatever nodecert_fail_on says."""
    undone = _undone_work(entry, dry_run=dry_run)
    would_be_enrolled = dry_run and bool(entry["plan"])
    if not undone and (_is_enrolled(entry) or would_be_enrolled):
        return []
    reasons = [_reason(cause) for cause in _causes_of_status(entry)]
    return list(dict.fromkeys(reasons + undone))


def fleet_reasons(findings: Collection[FindingEntry], fail_on: Collection[str]) -> list[str]:
    """Return why the findings about the fleet, which belong to no host, fail the run."""
    if "never" in fail_on:
        return []
    return list(dict.fromkeys([*_named_in(fail_on, findings), *_urgent(fail_on, findings)]))


def _urgent(fail_on: Collection[str], findings: Iterable[FindingEntry]) -> list[str]:
    """An authority in its last days is about to break every host, and counts as if it had."""
    warnings = [each for each in findings if each["severity"] == "warning" and not each.get("ignored")]
    return [_reason(each) for each in warnings if each["evidence"].get("is_urgent") and "broken" in fail_on]


def _named_in(fail_on: Collection[str], findings: Iterable[FindingEntry]) -> list[str]:
    reasons = []
    for finding in findings:
        is_new = "new" in fail_on and finding.get("new") and finding["severity"] != "info"
        if (is_new or finding["code"] in fail_on) and not finding.get("ignored"):
            reasons.append(_reason(finding))
    return reasons


def _is_enrolled(entry: HostEntry) -> bool:
    for finding in entry["findings"]:
        if FINDINGS[finding["code"]].awaits_certificate:
            return False
    return entry["status"] in ("healthy", "warning")


def _undone_work(entry: HostEntry, *, dry_run: bool) -> list[str]:
    """A run may pass only if it did what was asked, so held, failed and leftover work all count."""
    reasons = [_reason(hold) for hold in entry["held"]]
    for finding in entry["findings"]:
        # Kubernetes never revokes, so there it is only info.
        is_unrevoked = finding["code"] == "old_key_still_valid" and finding["severity"] != "info"
        if finding["code"] == "repair_failed" or (is_unrevoked and not finding.get("ignored")):
            reasons.append(_reason(finding))
    is_left_over = entry["plan"] and not dry_run
    if is_left_over and not reasons:
        reasons.append("Its repair was planned, and not carried out.")
    if entry.get("cannot_be_planned"):
        asked = "A renewal" if entry.get("goal") == RENEW_AUTHORITY.name else "A new certificate"
        reasons.append(f"{asked} was asked for, and cannot be planned while its findings stand.")
    return reasons


def _causes_of_status(entry: HostEntry) -> list[FindingEntry]:
    """Return the findings that give the host its status, or else all its errors and warnings."""
    status = entry["status"]
    severity = _SEVERITY_OF_STATUS.get(status)
    causes = []
    for finding in entry["findings"]:
        if KINDS[finding["code"]].status == status or finding["severity"] == severity:
            causes.append(finding)
    if causes:
        return causes
    return [finding for finding in entry["findings"] if finding["severity"] != "info"]


def _reason(finding_or_hold: FindingEntry | DescribedHold) -> str:
    return f"{finding_or_hold['code']}: {finding_or_hold['message']}"
