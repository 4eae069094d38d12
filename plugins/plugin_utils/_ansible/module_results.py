# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Say in one line why a module failed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._model.findings import printable


def problem_of(result: Mapping[str, Any]) -> str | None:
    if not result.get("failed") and not result.get("unreachable"):
        return None
    # From ansible-core 2.19 on, a module that crashes leaves no msg.
    crash = getattr(getattr(result.get("exception"), "event", None), "msg", "The module failed.")
    # With a terminal, as under become, the interpreter's complaint is on standard output.
    said = str(result.get("module_stderr", ""))[-400:]
    if "SyntaxError" in str(result.get("module_stdout")):
        said += " SyntaxError"
    return one_line(f"{result.get('msg', crash)} {said}")


def one_line(text: str) -> str:
    return printable(" ".join(text.split())[:1000])
