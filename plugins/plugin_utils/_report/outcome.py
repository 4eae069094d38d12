# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which hosts a run fails, and why. It goes by their report entries."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from .._model.catalogue import FINDINGS
from .document import KINDS

Entry = Mapping[str, Any]


def reasons_to_fail(entry: Entry, fail_on: Collection[str], *, repairs: bool, dry_run: bool) -> list[str]:
    if "never" in fail_on:
        return []
    reasons = [each for each in _heeded(entry["findings"]) if each["code"] in fail_on]
    if entry["status"] in fail_on:
        causes = _causes(entry)
        if not causes:
            return [f"The host is {entry['status']}."]
        reasons += _heeded(causes)
    undone = undone_work(entry, dry_run=dry_run) if repairs else []
    if "planned" in fail_on and entry["plan"] and not entry["held"]:
        undone.append(f"A repair is planned: {', '.join(step['step'] for step in entry['plan'])}.")
    return list(dict.fromkeys([*map(_line, reasons), *undone]))


def reasons_not_enrolled(entry: Entry, *, dry_run: bool) -> list[str]:
    """For the role reenrol, which promises an enrolled host whatever nodecert_fail_on says."""
    undone = undone_work(entry, dry_run=dry_run)
    waits = any(FINDINGS[each["code"]].awaits_certificate for each in entry["findings"])
    is_enrolled = entry["status"] in ("healthy", "warning") and not waits
    would_be_enrolled = dry_run and bool(entry["plan"])
    if not undone and (is_enrolled or would_be_enrolled):
        return []
    return list(dict.fromkeys([*map(_line, _causes(entry)), *undone]))


def undone_work(entry: Entry, *, dry_run: bool) -> list[str]:
    """A green run did what was asked."""
    reasons = [*map(_line, entry["held"])]
    reasons += [_line(each) for each in entry["findings"] if each["code"] == "repair_failed"]
    if entry["plan"] and not dry_run and not reasons:
        reasons.append("Its repair was planned, and not carried out.")
    if entry.get("cannot_be_planned"):
        reasons.append("A new certificate was asked for, and cannot be planned while its findings stand.")
    return reasons


def fleet_reasons(findings: Iterable[Entry], fail_on: Collection[str]) -> list[str]:
    if "never" in fail_on:
        return []
    return [_line(each) for each in _heeded(findings) if each["code"] in fail_on]


def _causes(entry: Entry) -> list[Entry]:
    """The findings that give the host its status, or else all that are not mere notes."""
    status = entry["status"]
    usual = {"broken": "error", "warning": "warning"}.get(status)
    causes = [each for each in entry["findings"] if KINDS[each["code"]].status == status or each["severity"] == usual]
    return causes or [each for each in entry["findings"] if each["severity"] != "info"]


def _heeded(findings: Iterable[Entry]) -> list[Entry]:
    return [each for each in findings if not each.get("ignored")]


def _line(remark: Entry) -> str:
    return f"{remark['code']}: {remark['message']}"
