# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""CSV that a spreadsheet opens as text."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

_FORMULA_SIGNS = ("=", "+", "-", "@")


def table(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    content = io.StringIO()
    writer = csv.DictWriter(content, columns, quoting=csv.QUOTE_NONNUMERIC, restval="")
    writer.writeheader()
    writer.writerows({column: _cell(value) for column, value in row.items()} for row in rows)
    return content.getvalue()


def _cell(value: object) -> object:
    """A node's text must not run as a formula. A leading apostrophe makes a cell plain text."""
    if isinstance(value, str) and (value.startswith(_FORMULA_SIGNS) or value[:1].isspace()):
        return f"'{value}"
    return "" if value is None else value
