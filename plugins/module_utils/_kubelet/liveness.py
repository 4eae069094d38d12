# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether the kubelet runs and reports to its cluster, and what it last complained of."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from typing import Callable, Sequence

from .._node.connection_problem import ConnectionProblem
from .._node.folders import RepairError
from . import log
from .evidence import NodeStatus, ProcessEvidence
from .flags import DROP_IN_FOLDERS, removed_unit_files, unit_files, unit_path
from .layouts import Setup
from .machine import start_problems

# A kubelet that cannot run often registers first, and exits a moment later.
_STEADY_SECONDS = 5
# A kubelet that works has reported within this time of its start.
_STARTUP_SECONDS = 30
# After a restart, a new process must show within this time.
_RESTART_SECONDS = 15
# That process must report within this time. It may first have to start the API server's pod.
_COMEBACK_SECONDS = 180
# A kubelet that is refused tries again every ten seconds, or sooner.
_RETRY_SECONDS = 15
_POLL_SECONDS = 0.5
# The kernel gives the start of a process, and the time of a file, only to a tick.
_TICK_SECONDS = 0.05


def uptime() -> float:
    with open("/proc/uptime", encoding="ascii") as stream:
        return float(stream.read().split()[0])


def _started(setup: Setup) -> float | None:
    """Return the machine's uptime at the start of the kubelet's process, while there is one."""
    return process_start(setup.process) if setup.process else None


def process_start(folder: str) -> float | None:
    """Return that uptime for the process with this folder in /proc."""
    with suppress(OSError), open(f"{folder}/stat", "rb") as stream:
        state, *fields = stream.read().rpartition(b")")[2].split()
        if state != b"Z":
            return int(fields[18]) / os.sysconf("SC_CLK_TCK")
    return None


def examine(setup: Setup, status: NodeStatus | None, *, log_decides: bool) -> ProcessEvidence:
    """`status` is the Node's, if it could be read. Where nothing but the log can tell, a refusal must be repeated."""
    started = _started(setup)
    if started is not None:
        state = "running"
    elif setup.process or _has_unit(setup):
        state = "stopped"
    else:
        state = "unseen"  # The kubelet may be part of another process, as in k3s.
    reports = status is not None and _reports(status, started)
    errors = []
    if state == "stopped" or not reports:
        errors = log.read_errors(setup.process if state == "running" else None)
    refusal = log.last_refusal(errors)
    if refusal and log_decides and state != "stopped" and not _is_still_refused(setup, started):
        refusal = None
    return {
        "state": state,
        "reports": reports,
        "last_error": errors[-1] if errors else None,
        "last_refusal": refusal,
        "changed_files": changed_files(setup),
        "start_problems": start_problems(setup),
    }


def _is_still_refused(setup: Setup, started: float | None) -> bool:
    """A kubelet that works has errors in its log too: from its start, and from every outage of its server."""
    time.sleep(max((started or 0) + _STARTUP_SECONDS - uptime(), 0))
    earlier, deadline = log.refusal_lines(setup.process), uptime() + _RETRY_SECONDS
    while uptime() < deadline:
        time.sleep(_POLL_SECONDS)
        if log.refusal_lines(setup.process) - earlier:
            return True
    return False


def changed_files(setup: Setup) -> list[str]:
    """Return the program and the settings that the running kubelet has not yet been started with."""
    started = _started(setup)
    if started is None:
        return []
    age = uptime() - started
    now = time.time()

    def is_newer(path: str) -> bool:
        # A time in the future shows only that the clock has been set back.
        with suppress(OSError):
            return now - age + _TICK_SECONDS < os.stat(path).st_ctime <= now
        return False

    files, folders, removed = [*setup.config_files], [setup.config_folder or ""], []
    if _has_unit(setup):
        files += unit_files()
        folders += DROP_IN_FOLDERS
        removed = removed_unit_files(setup.environment)
    # Of a drop-in that was removed, only its folder tells.
    changed = list(filter(is_newer, files)) or list(filter(is_newer, folders)) or removed
    with suppress(OSError):
        program, deleted, dummy = os.readlink(f"{setup.process}/exe").rpartition(" (deleted)")
        if deleted:
            changed.append(program)
    return changed


def is_heard(setup: Setup, status: NodeStatus) -> bool:
    """Whether this machine's kubelet reports as that Node."""
    return not status["is_other_machine"] and _reports(status, _started(setup))


def settled_status(setup: Setup, node_status: Callable[[], NodeStatus]) -> NodeStatus:
    """Return the Node's status, once a kubelet that has just started has reported or failed."""
    while True:
        status = node_status()
        started = _started(setup)
        if started is None or status["status"] not in (200, 404):
            return status
        age = uptime() - started
        is_steady = age >= _STEADY_SECONDS and _reports(status, started)
        if is_steady or age > _STARTUP_SECONDS:
            return status
        time.sleep(_POLL_SECONDS)


def await_comeback(
    find_setup: Callable[[], Setup],
    node_status: Callable[[], NodeStatus],
    restart: Sequence[float] | None,
) -> None:
    """`restart` has the uptimes before and after the restart command. Raises RepairError."""
    began, ended = restart or (0, 0)
    report_deadline = uptime() + (_COMEBACK_SECONDS if restart else _STARTUP_SECONDS)
    process_deadline = min(report_deadline, ended + _RESTART_SECONDS)
    while True:
        setup = find_setup()
        started = _started(setup)
        if started is None and not _has_unit(setup):
            started = ended  # No process is to be expected, so only the cluster can tell.
        if started is None:
            problem, deadline = "does not run", process_deadline
        elif started < began - 1:
            problem, deadline = "was not restarted: its old process still runs", process_deadline
        else:
            problem, deadline = "has not reported to the API server", report_deadline
            try:
                if _reports(node_status(), started) and uptime() - started >= _STEADY_SECONDS:
                    return
            except ConnectionProblem as error:
                problem = f"cannot reach its API server ({error})"
        if uptime() > deadline:
            message = f"The kubelet {problem}."
            errors = log.read_errors(None)
            if errors:
                message += f" Its last error: {errors[-1]}"
            raise RepairError(message)
        time.sleep(_POLL_SECONDS)


def _has_unit(setup: Setup) -> bool:
    return setup.source not in ("layout", "options") and unit_path() is not None


def _reports(status: NodeStatus, started: float | None) -> bool:
    """Whether the cluster has heard from the kubelet within its Lease, and since it started."""
    longest = min(status["lease_seconds"], uptime() - (started or 0))
    # A kubelet whose Node was deleted may go on renewing its Lease.
    return status["status"] != 404 and status["silent"] is not None and status["silent"] <= longest
