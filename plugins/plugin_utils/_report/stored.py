# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a report.json that this or an earlier release wrote."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Any

from .document import FORMAT, KINDS, bare_entry

try:
    import jsonschema
except ImportError:
    HAS_JSONSCHEMA = False
else:
    HAS_JSONSCHEMA = True

SCHEMA = Path(__file__).with_name("report.schema.json")


class ReportError(ValueError):
    """The text is not a report that this release can use."""


def load(content: bytes) -> dict[str, Any]:
    """Fields that are newer than the report are filled in."""
    try:
        report = json.loads(content, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise ReportError(f"it is not JSON ({error})") from None
    if not isinstance(report, dict) or "format" not in report:
        raise ReportError("report.format is missing")
    if report["format"] != FORMAT:
        raise ReportError(f"its format is {report['format']}, and this release reads format {FORMAT}")
    problem = next(_validator().iter_errors(report), None)
    if problem:
        raise ReportError(f"{problem.json_path} does not fit the schema: {problem.message[:200]}")

    report["hosts"] = {host: {**bare_entry("unknown", ()), **entry} for host, entry in report["hosts"].items()}
    for finding in (*report["fleet"], *(each for entry in report["hosts"].values() for each in entry["findings"])):
        if finding["code"] not in KINDS:
            raise ReportError(f"this release knows no {finding['severity']!r} finding {finding['code']!r}")
    return report


@cache
def _validator() -> jsonschema.Draft202012Validator:
    return jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text(encoding="utf-8")))


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")
