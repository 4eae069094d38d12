# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Give time servers to a node that has no source, and prove that it follows them."""

from __future__ import annotations

import time
from typing import Callable, Mapping, Sequence

from . import ntp, time_config
from .clock_setter import ClockError, run_tool
from .evidence import TimeService
from .folders import Obstacle
from .orders import StepResult
from .time_services import macos_settings, read_time_service
from .time_units import unit_to_configure

PROOF_WAIT = 60
# With more, ntpd follows no server. chrony's limit is 3 s, and timesyncd's 5 s.
_MAX_ROOT_DISTANCE = 1.5

Undo = Callable[[], object]


def set_time_servers(servers: Sequence[str], offset: float, tolerance: float) -> StepResult:
    """The step set_time_servers. `offset` is the node's clock minus its authority's."""
    service = read_time_service()
    if service["has_source"] or service["synced"]:
        return {"changed": False}
    if not service["configurable"]:
        raise ClockError("The node no longer has a time service that can be given servers")
    readings = _rehearse(servers, offset, tolerance)
    answering_first = sorted(servers, key=lambda server: server not in readings)
    undo: list[Undo] = []
    try:
        if service["configurable"] == "macos":
            place = _configure_macos(answering_first[0], undo)
        else:
            place = _configure_unit(service["name"], answering_first, undo)
        source = _await_sync(service["configurable"], readings)
    except (ClockError, Obstacle, OSError) as error:
        raise ClockError(f"{str(error).rstrip('.')}. {_put_back(undo)}") from None
    return {"changed": True, "details": {"place": place, "source": source}}


def _rehearse(servers: Sequence[str], offset: float, tolerance: float) -> dict[str, ntp.Reading]:
    """Return the servers that answer. One that disagrees with the authority would take a working node away from it."""
    readings, problems = {}, []
    for server in servers:
        try:
            readings[server] = ntp.ask(server)
        except ntp.NtpError as error:
            problems.append(f"{server} {error}")
    if not readings:
        raise ClockError(f"No time server can be used: {'; '.join(problems)}. No setting was changed")
    for server, reading in readings.items():
        apart = offset - reading.offset
        if abs(apart) > tolerance:
            raise ClockError(
                f"The time server {server} is {apart:+.0f} s from the authority's clock, and the node would follow it. "
                "Correct whichever is wrong. No setting was changed"
            )
    return readings


def _configure_unit(answering: str | None, servers: Sequence[str], undo: list[Undo]) -> str:
    unit = unit_to_configure(answering)
    if unit is None:
        raise ClockError("The time service has changed meanwhile")
    edit = time_config.edit_for(unit.service, servers)
    time_config.write(edit.path, edit.after)
    undo.append(lambda: time_config.write(edit.path, edit.before))
    undo.append(lambda: run_tool("systemctl", "restart" if unit.is_active else "stop", unit.name))
    if not unit.is_enabled:
        run_tool("systemctl", "enable", unit.name)
        undo.append(lambda: run_tool("systemctl", "disable", unit.name))
    run_tool("systemctl", "restart", unit.name)
    return edit.path


def _configure_macos(server: str, undo: list[Undo]) -> str:
    switch, earlier = macos_settings()
    if earlier:
        undo.append(lambda: run_tool("systemsetup", "-setnetworktimeserver", earlier))
    run_tool("systemsetup", "-setnetworktimeserver", server)
    if switch != "On":
        undo.append(lambda: run_tool("systemsetup", "-setusingnetworktime", "off"))
        run_tool("systemsetup", "-setusingnetworktime", "on")
    return "systemsetup"


def _await_sync(name: str, readings: Mapping[str, ntp.Reading]) -> str | None:
    """Return the source that the service follows."""
    deadline = time.monotonic() + PROOF_WAIT
    while True:
        time.sleep(1)
        service = read_time_service()
        # timesyncd's flag is the kernel's, which outlasts a source. Only an offset shows that a server has answered.
        if service["name"] == name and service["synced"] and service["offset_seconds"] is not None:
            return service["source"]
        if time.monotonic() > deadline:
            raise ClockError(f"{name} did not synchronise within {PROOF_WAIT} s{_reason(service, readings)}")


def _reason(service: TimeService, readings: Mapping[str, ntp.Reading]) -> str:
    server, best = min(readings.items(), key=lambda pair: pair[1].root_distance)
    if best.root_distance > _MAX_ROOT_DISTANCE:
        return (
            f": {server} gives its own error as {best.root_distance:.0f} s, which is too much to be trusted. "
            "Choose another server, or correct this one (LocalClockDispersion on a domain controller)"
        )
    return f": {service['detail']}" if service["detail"] else ""


def _put_back(undo: Sequence[Undo]) -> str:
    """In the order of the list, since a service must be restarted after its file is back."""
    problems = []
    for action in undo:
        try:
            action()
        except (ClockError, Obstacle, OSError) as error:
            problems.append(str(error))
    if problems:
        return f"The old settings could not all be put back: {'; '.join(problems)}"
    return "The old settings are back" if undo else "No setting was changed"
