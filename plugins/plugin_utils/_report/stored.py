# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a report.json that this or an earlier release wrote."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import cast

from .._model.findings import FindingEntry
from .._model.pki import seconds_of
from . import schema
from .document import FORMAT, KINDS
from .report_types import HostEntry, Report


class ReportError(ValueError):
    """The text is not a report that this release can use."""


def load(content: bytes) -> Report:
    """Parse and check a report. Fields that its release did not write yet get the values that they would have had."""
    try:
        report = json.loads(content, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise ReportError(f"it is not JSON ({error})") from None
    _check_format(report)

    generated = _time(report["generated"])
    for entry in report["hosts"].values():
        _complete_entry(entry, generated, report["playbook"])
    for finding in report["fleet"]:
        finding.setdefault("checked", generated)
        finding.setdefault("playbook", "diagnose" if report["playbook"] == "merge_reports" else report["playbook"])
    _complete_findings(report["fleet"], generated)
    for row in report.setdefault("unlisted", []):
        for name in ("checked", "last_heard", "last_seen", "not_before", "not_after"):
            if row.setdefault(name, None):
                _time(row[name])
    return cast(Report, report)


def _check_format(report: object) -> None:
    if not isinstance(report, dict) or "format" not in report:
        raise ReportError("report.format is missing")
    if report["format"] != FORMAT:
        raise ReportError(f"its format is {report['format']}, and this release reads format {FORMAT}")
    try:
        schema.check(report)
    except schema.SchemaError as misfit:
        raise ReportError(f"it does not fit the schema ({misfit})") from None


def _complete_entry(entry: HostEntry, generated: str, playbook: str) -> None:
    entry.setdefault("goal", None)
    entry.setdefault("playbook", _playbook_behind(entry) if playbook == "merge_reports" else playbook)
    _complete_findings(entry["findings"], _time(entry.setdefault("checked", generated)))
    for step in entry["done"]:
        if step["step"] == "set_clock":
            _time(step.setdefault("time", entry["checked"]))
    for identity in entry["identities"]:
        for expiry in identity["expiries"]:
            _time(expiry["not_after"])
    for earlier in entry.get("earlier", ()):
        _complete_entry(earlier, generated, playbook)


def _playbook_behind(entry: HostEntry) -> str:
    """Earlier releases did not note where a merged entry came from."""
    if "connection" in entry:
        return "check_connection"
    return "approve_csrs" if entry["digest"] is None and entry["status"] != "unknown" else "diagnose"


def _complete_findings(findings: Iterable[FindingEntry], checked: str) -> None:
    for finding in findings:
        if finding["code"] not in KINDS:
            raise ReportError(f"this release knows no {finding['severity']!r} finding {finding['code']!r}")
        _time(finding.setdefault("since", checked))


def _time(text: str) -> str:
    try:
        seconds_of(text)
    except ValueError:
        raise ReportError(f"{text!r:.100} is not a time") from None
    return text


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")
