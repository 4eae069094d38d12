# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What matters is the node's clock against its authority's, not against UTC."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .._model.evidence import Offset, Window
from .._model.findings import Finding, found

_HOUR = 3600


def skew(offset: Offset, windows: Iterable[Window], now: float, *, limit: float) -> Iterator[Finding]:
    """`now` is the reference's time. Only what holds for the whole interval of the offset is called skew."""
    surely = now + (offset.at_least if offset.seconds > 0 else -offset.at_least)
    refused = next((each for each in windows if each.holds(now) and not each.holds(surely)), None)
    if offset.at_least <= limit and not refused:
        return
    direction = "ahead of" if offset.seconds > 0 else "behind"
    message = f"The clock is {span(abs(offset.seconds))} {direction} the {offset.reference}'s"
    if refused:
        message += f", so the agent finds {refused.what} {'expired' if offset.seconds > 0 else 'not yet valid'}"
    hours = round(abs(offset.seconds) / _HOUR)
    if 1 <= hours <= 14 and abs(abs(offset.seconds) - hours * _HOUR) < 60:
        message += ". Whole hours point to a wrong time zone, or a hardware clock in local time"
    yield found("clock_skew", message + ".", severity="error" if refused else "warning", **offset.describe())


def not_synced(service: Mapping[str, Any] | None, *, drifted: bool) -> Iterator[Finding]:
    if service is None or service["synced"]:
        return
    if service["name"] is None:
        message = "No time service was found."
    else:
        state = "is not synchronised" if service["has_source"] else "has no time source"
        state = "does not tell its state" if service["synced"] is None else state
        message = f"{service['name']} {state}" + (f": {service['detail']}" if service["detail"] else ".")
    if service["rtc_in_local_time"]:
        message += " The hardware clock runs in local time."
    yield found("clock_not_synced", message, severity="warning" if drifted else "info", service=dict(service))


def span(seconds: float) -> str:
    for unit, size in (("days", 24 * _HOUR), ("hours", _HOUR), ("minutes", 60)):
        if seconds >= 2 * size - 5:
            return f"{seconds / size:.0f} {unit} ({seconds:.0f} s)"
    return f"{seconds:.0f} s"
