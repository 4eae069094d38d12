# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The files that every run writes."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import html, metrics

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
)
_FORMULA_SIGNS = ("=", "+", "-", "@")


def spreadsheet(report: Mapping[str, Any]) -> str:
    """Return a row for each error or warning about the fleet, and then one for each host."""
    content = io.StringIO()
    writer = csv.DictWriter(content, _COLUMNS, quoting=csv.QUOTE_NONNUMERIC, restval="")
    writer.writeheader()
    for finding in report["fleet"]:
        if finding["severity"] != "info":
            cells = {"host": "(fleet)", "status": finding["severity"], **_finding_cells([finding])}
            writer.writerow(_without_formulas(cells))
    for host, entry in report["hosts"].items():
        row = _without_formulas(_host_cells(host, entry))
        if entry["clock"]:
            row["clock_offset_seconds"] = entry["clock"]["offset_seconds"]
        writer.writerow(row)
    return content.getvalue()


def _host_cells(host: str, entry: Mapping[str, Any]) -> dict[str, str]:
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
        **_finding_cells(entry["findings"]),
    }


def _finding_cells(findings: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """The message and the advice are those of the first error or warning that is not ignored."""
    codes = []
    ignored_codes = []
    cells: dict[str, str] = {}
    for finding in findings:
        if finding.get("ignored"):
            ignored_codes.append(finding["code"])
            continue
        codes.append(finding["code"])
        if finding["severity"] != "info" and not cells:
            cells = {"message": finding["message"], "advice": finding["advice"]}
    return {**cells, "findings": " ".join(codes), "ignored": " ".join(ignored_codes)}


def _without_formulas(cells: Mapping[str, str]) -> dict[str, Any]:
    """A node's text must not run as a formula. A leading apostrophe makes a cell plain text."""
    row = {}
    for column, text in cells.items():
        if text.startswith(_FORMULA_SIGNS) or text[:1].isspace():
            row[column] = f"'{text}"
        else:
            row[column] = text
    return row


def needs_repair(report: Mapping[str, Any]) -> str:
    """List for `--limit @FILE` the probed hosts that are broken, or have work left to do."""
    hosts = []
    for host, entry in report["hosts"].items():
        # The entries of decommission are certnames, which the inventory may not have.
        is_inventory_host = entry["digest"] is not None and report["playbook"] != "decommission"
        has_work = entry["status"] == "broken" or entry["plan"] or entry.get("deferred")
        if is_inventory_host and has_work:
            hosts.append(host)
    if not hosts:
        # Ansible reads an empty limit as no limit at all.
        return "!all\n"
    return "\n".join(hosts) + "\n"


RENDERERS: dict[str, Callable[[dict[str, Any]], str]] = {
    "report.json": json.dumps,
    "report.html": html.render,
    "report.csv": spreadsheet,
    "report.prom": metrics.render,
    "needs-repair.txt": needs_repair,
}
