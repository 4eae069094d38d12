# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The report as one page that loads nothing. The page's scripts draw it from the report, which it holds as JSON."""

from __future__ import annotations

import base64
import hashlib
import json
import re
from pathlib import Path
from string import Template
from typing import Any

from .._model.hold_catalogue import HOLDS
from .document import KINDS

ASSETS = Path(__file__).with_name("assets")
SCRIPTS = ("model.js", "view.js", "search.js", "causes.js", "pictures.js", "detail.js", "table.js", "main.js")


def render(report: dict[str, Any]) -> str:
    style = _asset("page.css")
    script = "\n".join(['"use strict";', *map(_asset, SCRIPTS)])
    data = json.dumps({"report": report, "catalogue": _catalogue()}, separators=(",", ":"))
    # JavaScript would round a long serial number. Inside a string, the quote would be escaped.
    data = re.sub(r'(?<!\\)"serial":([0-9]{16,})', r'"serial":"\1"', data)
    return Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; img-src data:; style-src {_source(style)}; script-src {_source(script)}",
        style=style,
        script=script,
        # Without a "<", no text can close the element that holds the data.
        data=data.replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _source(content: str) -> str:
    """How a content security policy admits this one inline style or script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"


def _catalogue() -> dict[str, Any]:
    return {
        "findings": {
            code: {"title": entry.title, "explanation": entry.explanation, "advice": entry.advice}
            for code, entry in KINDS.items()
        },
        "holds": {
            code: {"title": entry.title, "explanation": entry.explanation, "advice": entry.advice}
            for code, entry in HOLDS.items()
        },
    }
