# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a report.json that this or an earlier release wrote."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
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
    """Parse and check a report. Fields that its release did not write yet get empty values."""
    try:
        report = json.loads(content, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise ReportError(f"it is not JSON ({error})") from None
    _check_format(report)

    _check_codes(report["fleet"])
    for host, entry in report["hosts"].items():
        complete = {**bare_entry("unknown", ()), **entry}
        _check_codes(complete["findings"])
        report["hosts"][host] = complete
    return report


def _check_format(report: Any) -> None:
    if not isinstance(report, dict) or "format" not in report:
        raise ReportError("report.format is missing")
    if report["format"] != FORMAT:
        raise ReportError(f"its format is {report['format']}, and this release reads format {FORMAT}")
    for problem in _validator().iter_errors(report):
        raise ReportError(f"{problem.json_path} does not fit the schema: {problem.message[:200]}")


def _check_codes(findings: Iterable[Mapping[str, Any]]) -> None:
    for finding in findings:
        severity, code = finding["severity"], finding["code"]
        if code not in KINDS:
            raise ReportError(f"this release knows no {severity!r} finding {code!r}")


@cache
def _validator() -> jsonschema.Draft202012Validator:
    return jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text(encoding="utf-8")))


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")
