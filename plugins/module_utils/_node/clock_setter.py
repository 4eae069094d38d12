# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Set the node's clock, through its time service or directly."""

from __future__ import annotations

import math
import os
import sys
import time

from . import programs
from .evidence import TimeService
from .orders import StepResult
from .time_services import read_time_service

SYNC_WAIT = 30
_HARDWARE_CLOCK = "/dev/rtc0"


class ClockError(Exception):
    """The clock could not be set."""


def set_clock(offset: float, expected_time: float) -> StepResult:
    """The step set_clock, whose arguments are ClockArguments."""
    if abs(time.time() - expected_time) > max(abs(offset) / 2, 30):
        return {"changed": False}
    service = read_time_service()
    if service["has_source"]:
        resync(service)
    else:
        step(-offset)
    problem = _set_hardware_clock()
    if problem:
        return {"changed": True, "note": f"The hardware clock keeps the wrong time for the next boot: {problem}"}
    return {"changed": True}


def _set_hardware_clock() -> str | None:
    """Return why that failed. Linux alone leaves the hardware clock as it was when the time is set."""
    if sys.platform != "linux":
        return None
    # hwclock reads from /etc/adjtime whether that clock runs in local time.
    output = programs.run("hwclock", "--systohc", timeout=15)
    return None if output.succeeded or not os.path.exists(_HARDWARE_CLOCK) else output.summary


def resync(service: TimeService) -> None:
    """Correct the clock now from the source of the service that read_time_service found."""
    name, source = service["name"], service["source"]
    if not service["has_source"]:
        raise ClockError(f"{name or 'The node'} has no time source that answers")
    if name == "chrony":
        run_tool("chronyc", "burst", "4/4")
        _await_fresh_chrony_samples()
        run_tool("chronyc", "makestep")
    elif name == "ntpd" and service["offset_seconds"] is not None:
        # A running ntpd cannot be told to step, and gives up beyond 1000 s. Its measurement is still good.
        step(-service["offset_seconds"])
    elif name == "ntpd":
        raise ClockError("ntpq does not tell the whole offset that ntpd has measured")
    elif name == "timesyncd":
        run_tool("systemctl", "restart", "systemd-timesyncd.service")
        _await_timesyncd()
    elif name == "macos" and source:
        run_tool("sntp", "-sS", source)
    else:
        raise ClockError(f"{name} cannot be asked to resync")


def step(seconds: float) -> None:
    """Add seconds to the clock."""
    target = time.time() + seconds
    if not 0 <= target < 253402300799:
        raise ClockError(f"A step of {seconds} s leads outside the years 1970 to 9999")
    # date takes whole seconds, so wait until the right time is one.
    whole = math.ceil(target)
    time.sleep(whole - target)
    if sys.platform == "linux":
        # The date of uutils rejects the form that POSIX gives.
        run_tool("date", "-u", "-s", f"@{whole}")
    elif sys.platform == "darwin":
        run_tool("date", "-u", time.strftime("%m%d%H%M%Y.%S", time.gmtime(whole)))
    else:
        run_tool("date", "-u", time.strftime("%Y%m%d%H%M.%S", time.gmtime(whole)))


def run_tool(name: str, *arguments: str) -> str:
    output = programs.run(name, *arguments, timeout=SYNC_WAIT + 15)
    if not output.succeeded:
        raise ClockError(f"{name} {' '.join(arguments)} failed: {output.summary}")
    return output.text


def _await_fresh_chrony_samples() -> None:
    """makestep applies only what chrony has measured, which may date from before the clock jumped."""
    deadline = time.monotonic() + SYNC_WAIT
    while run_tool("chronyc", "-c", "activity").split(",")[2:3] != ["0"] and time.monotonic() < deadline:
        time.sleep(0.5)
    run_tool("chronyc", "waitsync", str(SYNC_WAIT), "0", "0", "1")


def _await_timesyncd() -> None:
    deadline = time.monotonic() + SYNC_WAIT
    while True:
        time.sleep(1)
        if read_time_service()["synced"]:
            return
        if time.monotonic() > deadline:
            raise ClockError(f"timesyncd did not synchronise within {SYNC_WAIT} s")
