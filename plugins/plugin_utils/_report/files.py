# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The files that every run writes."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Callable, Mapping
from typing import Any

from . import html, metrics

_COLUMNS = (
    *("host", "status", "names", "findings", "ignored", "held", "done", "planned"),
    *("certificate_ends", "clock_offset_seconds", "message", "advice"),
)


def spreadsheet(report: Mapping[str, Any]) -> str:
    """One row for each host. The message and the advice are those of its first finding that matters."""
    content = io.StringIO()
    writer = csv.DictWriter(content, _COLUMNS, quoting=csv.QUOTE_NONNUMERIC, restval="")
    writer.writeheader()
    for finding in report["fleet"]:
        if finding["severity"] != "info":
            row = {"host": "(fleet)", "status": finding["severity"], **_findings([finding])}
            writer.writerow({name: _as_text(value) for name, value in row.items()})
    for host, entry in report["hosts"].items():
        identities = entry["identities"]
        ends = [each["not_after"] for one in identities for each in one["expiries"] if each["kind"] == "certificate"]
        row = {
            "host": host,
            "status": entry["status"],
            "names": " ".join(each["name"] or "" for each in identities),
            **_findings(entry["findings"]),
            "held": " ".join(each["code"] for each in entry["held"]),
            "done": " ".join(each["step"] for each in entry["done"]),
            "planned": " ".join(each["step"] for each in entry["plan"]),
            "certificate_ends": min(ends, default=""),
        }
        offset = entry["clock"]["offset_seconds"] if entry["clock"] else ""
        writer.writerow({**{name: _as_text(value) for name, value in row.items()}, "clock_offset_seconds": offset})
    return content.getvalue()


def needs_repair(report: Mapping[str, Any]) -> str:
    """For `--limit @FILE`: the examined hosts that are broken, or have work planned or deferred."""
    hosts = []
    for host, entry in report["hosts"].items():
        is_inventory_host = entry["digest"] is not None and report["playbook"] != "decommission"
        if is_inventory_host and (entry["status"] == "broken" or entry["plan"] or entry.get("deferred")):
            hosts.append(host)
    # Ansible reads an empty limit as no limit at all.
    return "".join(f"{host}\n" for host in hosts or ["!all"])


def _findings(findings: list[Mapping[str, Any]]) -> dict[str, str]:
    heeded = [each for each in findings if not each.get("ignored")]
    first = next((each for each in heeded if each["severity"] != "info"), {"message": "", "advice": ""})
    return {
        "findings": " ".join(each["code"] for each in heeded),
        "ignored": " ".join(each["code"] for each in findings if each.get("ignored")),
        "message": first["message"],
        "advice": first["advice"],
    }


def _as_text(value: str) -> str:
    """A spreadsheet takes a cell that begins with one of these for a formula."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) or value[:1].isspace() else value


RENDERERS: dict[str, Callable[[dict[str, Any]], str]] = {
    "report.json": json.dumps,
    "report.html": html.render,
    "report.csv": spreadsheet,
    "report.prom": metrics.render,
    "needs-repair.txt": needs_repair,
}
