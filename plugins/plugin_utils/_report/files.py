# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The files that every run writes."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable

from .._model.findings import FindingEntry
from . import html, metrics, unlisted
from .entries import DIAGNOSIS, deciding_entry, subject_of, with_earlier
from .report_types import HostEntry, Report
from .spreadsheet import table

_COLUMNS = (
    "host",
    "status",
    "names",
    "findings",
    "ignored",
    "held",
    "done",
    "planned",
    "certificate_ends",
    "clock_offset_seconds",
    "message",
    "advice",
    "since",
    "new",
    "checked",
)


def spreadsheet(report: Report) -> str:
    """Return a row for each error or warning about the fleet, and then one for each host."""
    rows: list[dict[str, object]] = []
    for finding in report["fleet"]:
        if finding["severity"] != "info":
            cells = {"host": "(fleet)", "status": finding["severity"], "checked": finding["checked"]}
            rows.append({**cells, **_finding_cells([finding])})
    rows += [_host_cells(host, entry) for host, entry in report["hosts"].items()]
    return table(_COLUMNS, rows)


def _host_cells(host: str, entry: HostEntry) -> dict[str, object]:
    names = []
    certificate_ends = []
    for identity in entry["identities"]:
        names.append(identity["name"] or "")
        for expiry in identity["expiries"]:
            if expiry["kind"] == "certificate":
                certificate_ends.append(expiry["not_after"])
    return {
        "host": host,
        "status": entry["status"],
        "names": " ".join(names),
        "held": " ".join(hold["code"] for hold in entry["held"]),
        "done": " ".join(step["step"] for step in entry["done"]),
        "planned": " ".join(step["step"] for step in entry["plan"]),
        "certificate_ends": min(certificate_ends, default=""),
        "clock_offset_seconds": entry["clock"] and entry["clock"]["offset_seconds"],
        "checked": entry["checked"],
        **_finding_cells(entry["findings"]),
    }


def _finding_cells(findings: Iterable[FindingEntry]) -> dict[str, str]:
    """The message, the advice and the age are those of the first error or warning that is not ignored."""
    codes = []
    ignored_codes = []
    new_codes = []
    cells: dict[str, str] = {}
    for finding in findings:
        if finding.get("ignored"):
            ignored_codes.append(finding["code"])
            continue
        codes.append(finding["code"])
        if finding.get("new"):
            new_codes.append(finding["code"])
        if finding["severity"] != "info" and not cells:
            cells = {"message": finding["message"], "advice": finding["advice"], "since": finding.get("since", "")}
    return {**cells, "findings": " ".join(codes), "ignored": " ".join(ignored_codes), "new": " ".join(new_codes)}


def needs_repair(report: Report) -> str:
    """List for `--limit @FILE` the probed hosts that are broken, or have work left to do."""
    hosts = []
    for host, newest in report["hosts"].items():
        entry = deciding_entry(with_earlier(newest))
        has_work = entry["status"] == "broken" or entry["plan"] or entry.get("deferred")
        if subject_of(entry) == DIAGNOSIS and has_work:
            hosts.append(host)
    if not hosts:
        # Ansible reads an empty limit as no limit at all.
        return "!all\n"
    return "\n".join(hosts) + "\n"


RENDERERS: dict[str, Callable[[Report], str]] = {
    "report.json": json.dumps,
    "report.html": html.render,
    "report.csv": spreadsheet,
    "report.prom": metrics.render,
    "needs-repair.txt": needs_repair,
    "unlisted.csv": unlisted.spreadsheet,
    unlisted.DEAD_NAMES: unlisted.dead_names,
}
