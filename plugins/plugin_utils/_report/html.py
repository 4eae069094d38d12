# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The report as one page that loads nothing.

The page holds the report as JSON, and its scripts draw it from that.
"""

from __future__ import annotations

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from string import Template

from .._fleet.catalogue import HOLDS
from .._model.catalogue import Kind
from .._model.hold_catalogue import HoldKind
from .document import KINDS
from .report_types import Report

ASSETS = Path(__file__).with_name("assets")
SCRIPTS = (
    "model.js",
    "view.js",
    "search.js",
    "news.js",
    "work.js",
    "causes.js",
    "pictures.js",
    "lists.js",
    "detail.js",
    "table.js",
    "main.js",
)


def render(report: Report) -> str:
    style = _asset("page.css")
    script = "\n".join(['"use strict";', *map(_asset, SCRIPTS)])
    catalogue = {"findings": _catalogue_texts(KINDS), "holds": _catalogue_texts(HOLDS)}
    data = json.dumps({"report": report, "catalogue": catalogue}, separators=(",", ":"))
    # JavaScript would round a long serial number, so it becomes a hexadecimal string. The pattern
    # cannot match inside another string, where the quotes are escaped.
    data = re.sub(r'(?<!\\)"serial":([0-9]{16,})', lambda found: f'"serial":"{int(found[1]):x}"', data)
    policy = f"default-src 'none'; img-src data:; style-src {_hash_source(style)}; script-src {_hash_source(script)}"
    return Template(_asset("page.html")).substitute(
        policy=policy,
        style=style,
        script=script,
        # Without a "<", no text can close the element that holds the data.
        data=data.replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _hash_source(content: str) -> str:
    """Return the hash by which a content security policy admits this inline style or script."""
    digest = hashlib.sha256(content.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _catalogue_texts(catalogue: Mapping[str, Kind | HoldKind]) -> dict[str, dict[str, str]]:
    texts = {}
    for code, kind in catalogue.items():
        texts[code] = {"title": kind.title, "explanation": kind.explanation, "advice": kind.advice}
    return texts
