# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Say in one line why a module failed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._model.findings import printable


def problem_of(result: Mapping[str, Any]) -> str | None:
    """Return why the module failed, or None if it did not."""
    if not result.get("failed") and not result.get("unreachable"):
        return None
    stderr = str(result.get("module_stderr", ""))[-400:]
    # With a terminal, as under become, the interpreter's complaint is on standard output.
    if "SyntaxError" in str(result.get("module_stdout")):
        stderr += " SyntaxError"
    return one_line(f"{_message(result)} {stderr}")


def _message(result: Mapping[str, Any]) -> object:
    if "msg" in result:
        return result["msg"]
    # From ansible-core 2.19 on, a module that crashes leaves no msg.
    event = getattr(result.get("exception"), "event", None)
    return getattr(event, "msg", "The module failed.")


def one_line(text: str) -> str:
    return printable(" ".join(text.split())[:1000])
