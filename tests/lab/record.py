# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read changes.jsonl as docs/report.md tells users to."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any


def lines_in(folder: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (folder / "changes.jsonl").read_text().splitlines()]


def last_lines(folder: Path, name: str | None = None) -> list[dict[str, Any]]:
    """The last line of each change, in the order in which the changes were begun."""
    last = {line["id"]: line for line in lines_in(folder)}
    return [line for line in last.values() if name in (None, line["name"])]


def outcomes(folder: Path, name: str | None = None) -> list[tuple[str, str]]:
    return [(line["change"], line["outcome"]) for line in last_lines(folder, name)]
