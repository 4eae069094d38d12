# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The rules about a node's clock, which is compared with its authority's and not with UTC."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...module_utils._node.evidence import TimeService
from .._model.evidence import Offset, ValidityPeriod
from .._model.findings import Finding, found

_HOUR = 3600


def skew(offset: Offset, windows: Iterable[ValidityPeriod], now: float, *, limit: float) -> Iterator[Finding]:
    """`now` is the reference's time. Only the smallest size that the offset can have counts."""
    if offset.seconds > 0:
        node_time, direction, seems = now + offset.at_least, "ahead of", "expired"
    else:
        node_time, direction, seems = now - offset.at_least, "behind", "not yet valid"
    refused = _first_refused(windows, now, node_time)
    if offset.at_least <= limit and not refused:
        return
    size = abs(offset.seconds)
    message = f"The clock is {span(size)} {direction} the {offset.reference}'s"
    severity = "warning"
    if refused:
        message += f", so the agent finds {refused.what} {seems}"
        severity = "error"
    hours = round(size / _HOUR)
    if 1 <= hours <= 14 and abs(size - hours * _HOUR) < 60:
        message += ". Whole hours point to a wrong time zone, or a hardware clock in local time"
    yield found("clock_skew", message + ".", severity=severity, **offset.describe())


def not_synced(service: TimeService | None, *, drifted: bool) -> Iterator[Finding]:
    if service is None or service["synced"]:
        return
    configurable = service.get("configurable")
    if service["name"] is None:
        message = f"{configurable} is installed, but not running." if configurable else "No time service was found."
    elif service["detail"]:
        message = f"{service['name']} {_state_of(service)}: {service['detail']}"
    else:
        message = f"{service['name']} {_state_of(service)}."
    if service["rtc_in_local_time"]:
        message += " The hardware clock runs in local time."
    severity = "warning" if drifted else "info"
    yield found("clock_not_synced", message, severity=severity, advice=_advice(service), service=dict(service))


def _advice(service: TimeService) -> str | None:
    if service.get("configurable"):
        return "Run the repair playbook with nodecert_fix_clock=true and your servers in nodecert_time_servers."
    if service["name"] is None:
        return "Install or start a time service, such as chrony, and give it a server. A repair installs no package."
    return None


def span(seconds: float) -> str:
    for unit, size in (("days", 24 * _HOUR), ("hours", _HOUR), ("minutes", 60)):
        if seconds >= 2 * size - 5:
            return f"{seconds / size:.0f} {unit} ({seconds:.0f} s)"
    return f"{seconds:.0f} s"


def _first_refused(windows: Iterable[ValidityPeriod], now: float, node_time: float) -> ValidityPeriod | None:
    """Return a certificate or CRL that is valid, but not by the node's clock."""
    for window in windows:
        if window.holds(now) and not window.holds(node_time):
            return window
    return None


def _state_of(service: TimeService) -> str:
    has_source = service["has_source"]
    if service["synced"] is None:
        return "does not tell its state"
    return "is not synchronised" if has_source else "has no time source"
