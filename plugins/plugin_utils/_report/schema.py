# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hold a stored report against report.schema.json."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path

# Every run checks the earlier report, and jsonschema takes longer for that than the run takes to judge the fleet.
try:
    import fastjsonschema
except ImportError:
    HAS_FASTJSONSCHEMA = False
else:
    HAS_FASTJSONSCHEMA = True

SCHEMA = Path(__file__).with_name("report.schema.json")


class SchemaError(ValueError):
    """The message names the place in the report, and what is wanted there."""


def check(report: object) -> None:
    try:
        _validator()(report, name_prefix="report")
    except fastjsonschema.JsonSchemaValueException as error:
        raise SchemaError(error.message) from None


@cache
def _validator() -> Callable[..., object]:
    """fastjsonschema passes over the keywords beside a $ref, so the schema joins such rules with allOf."""
    return fastjsonschema.compile(json.loads(SCHEMA.read_text(encoding="utf-8")), use_default=False)
