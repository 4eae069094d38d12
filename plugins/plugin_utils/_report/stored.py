# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a report.json that this or an earlier release wrote."""

from __future__ import annotations

import json
from typing import Any

from .._model.settings import STATUSES
from .document import FORMAT, KINDS, bare_entry

_TEXT = (str, type(None))
_FINDING = {"code": str, "severity": str, "agent": _TEXT, "message": str, "advice": str, "evidence": dict}
_STEP = {"step": str, "message": str}
_IDENTITY = {"agent": str, "name": _TEXT, "authority": _TEXT, "key": {"sha256": _TEXT}}
_HOST = {
    "status": str,
    "findings": [_FINDING],
    "plan": [_STEP],
    "done": [_STEP],
    "held": [{"code": str, "message": str}],
    "digest": _TEXT,
    "identities": [_IDENTITY],
}


class ReportError(ValueError):
    """The text is not a report that this release can use."""


def load(content: bytes) -> dict[str, Any]:
    """Checks what merging and the summary rely on. Fields that are newer than the report are filled in."""
    try:
        report = json.loads(content, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise ReportError(f"it is not JSON ({error})") from None
    _check(report, {"format": int}, "report")
    if report["format"] != FORMAT:
        raise ReportError(f"its format is {report['format']}, and this release reads format {FORMAT}")
    report = {"generated": "", "playbook": "diagnose", **report}
    _check(report, {"generated": str, "playbook": str, "fleet": [_FINDING], "hosts": dict}, "report")
    for finding in report["fleet"]:
        finding.setdefault("hosts", 0)
        _check(finding, {"hosts": int}, "a fleet finding")
        _check(finding["evidence"].get("names", []), [str], "a fleet finding's evidence.names")
        _check(finding["evidence"].get("authority"), _TEXT, "a fleet finding's evidence.authority")
    report["hosts"] = {host: _entry(entry, f"hosts[{host!r}]") for host, entry in report["hosts"].items()}
    for finding in (*report["fleet"], *(each for entry in report["hosts"].values() for each in entry["findings"])):
        if finding["code"] not in KINDS or finding["severity"] not in ("error", "warning", "info"):
            raise ReportError(f"this release knows no {finding['severity']!r} finding {finding['code']!r}")
    return report


def _entry(raw: Any, where: str) -> dict[str, Any]:
    _check(raw, {"status": str, "findings": list}, where)
    entry = {**bare_entry("unknown", ()), **raw}
    _check(entry, _HOST, where)
    _check(entry.get("max_reenrol", 0), int, f"{where}.max_reenrol")
    _check(entry.get("connection", {}), dict, f"{where}.connection")
    _check(entry.get("connection", {}).get("variables", {}), dict, f"{where}.connection.variables")
    if entry["status"] not in STATUSES:
        raise ReportError(f"{where} has the unknown status {entry['status']!r}")
    return entry


def _check(value: Any, shape: Any, where: str) -> None:
    """A shape is a type, a mapping of the shapes of fields, or a list of the one shape of all items."""
    kind: Any = type(shape) if isinstance(shape, (dict, list)) else shape
    if not isinstance(value, kind):
        raise ReportError(f"{where} is missing or of the wrong type")
    if isinstance(shape, dict):
        for name, part in shape.items():
            _check(value.get(name, ...), part, f"{where}.{name}")
    elif isinstance(shape, list):
        for position, item in enumerate(value):
            _check(item, shape[0], f"{where}[{position}]")


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")
