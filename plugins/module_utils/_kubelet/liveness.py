# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether the kubelet runs and reports to its cluster, and what it last complained of."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from typing import Any, Callable, Mapping, Sequence

from .._node import programs
from .._node.folders import RepairError
from .._node.https import ConnectionProblem
from .flags import unit_path
from .layouts import Setup

# A kubelet that cannot run often registers first, and exits a moment later.
_STEADY_SECONDS = 5
# By then, one that works has reported.
_STARTUP_SECONDS = 30
# How long a restart may take to show a process, and that process to report. Its own pod may have to start first.
_RESTART_SECONDS, _COMEBACK_SECONDS = 15, 180
_POLL_SECONDS = 0.5
_LOG_FILE, _LOG_BYTES = "/var/log/kubelet.log", 200_000
_ERROR = re.compile(r"^(?:[EF]\d{4} [^\]]*\] |Error: |panic: )(.*)", re.MULTILINE)
_ABOUT_THE_SERVER = re.compile(r"Unauthorized|[Ff]orbidden|x509:|tls:|proxyconnect|dial tcp|getting credentials")
# A bootstrap token, the login in a URL, and anything as long as a key.
_SECRET = re.compile(r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b|(?<=://)[^/@\s]+(?=@)|[A-Za-z0-9+=_]{48,}")


def uptime() -> float:
    with open("/proc/uptime", encoding="ascii") as stream:
        return float(stream.read().split()[0])


def _started(setup: Setup) -> float | None:
    """The machine's uptime at the start of the kubelet's process, while there is one."""
    with suppress(OSError), open(f"{setup.process or '/proc/none'}/stat", "rb") as stream:
        state, *fields = stream.read().rpartition(b")")[2].split()
        if state != b"Z":
            return int(fields[18]) / os.sysconf("SC_CLK_TCK")
    return None


def examine(setup: Setup, status: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The `state` is running, stopped, or unseen for a kubelet that is no process of its own, as in k3s."""
    started = _started(setup)
    state = "running" if started is not None else "stopped" if setup.process or _has_unit(setup) else "unseen"
    reports = status is not None and _reports(status, started)
    errors = [] if reports and state != "stopped" else _errors()
    about_server = [error for error in errors if _ABOUT_THE_SERVER.search(error)]
    return {
        "state": state,
        "reports": reports,
        "last_error": errors[-1] if errors else None,
        "last_refusal": about_server[-1] if about_server else None,
    }


def settled_status(setup: Setup, node_status: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The Node's status, once a kubelet that has only just started has either reported or failed."""
    while True:
        status, started = node_status(), _started(setup)
        if started is None or status["status"] not in (200, 404):
            return status
        age = uptime() - started
        if age > _STARTUP_SECONDS or (age >= _STEADY_SECONDS and _reports(status, started)):
            return status
        time.sleep(_POLL_SECONDS)


def await_comeback(
    find_setup: Callable[[], Setup], node_status: Callable[[], dict[str, Any]], restart: Sequence[float] | None
) -> None:
    """`restart` has the uptimes at which the restart command began and ended. Raises RepairError."""
    began, ended = restart or (0, 0)
    longest = uptime() + (_COMEBACK_SECONDS if restart else _STARTUP_SECONDS)
    while True:
        deadline = longest
        setup = find_setup()
        started = _started(setup)
        if started is None and not _has_unit(setup):
            started = ended  # Out of sight, so only the cluster can tell.
        if started is None or started < began - 1:
            problem = "does not run" if started is None else "was not restarted: its old process still runs"
            deadline = min(deadline, ended + _RESTART_SECONDS)
        else:
            problem = "has not reported to the API server"
            try:
                if _reports(node_status(), started) and uptime() - started >= _STEADY_SECONDS:
                    return
            except ConnectionProblem as error:
                problem = f"cannot reach its API server ({error})"
        if uptime() > deadline:
            said = "".join(f" Its last error: {error}" for error in _errors()[-1:])
            raise RepairError(f"The kubelet {problem}.{said}")
        time.sleep(_POLL_SECONDS)


def _has_unit(setup: Setup) -> bool:
    return setup.source not in ("layout", "options") and unit_path() is not None


def _reports(status: Mapping[str, Any], started: float | None) -> bool:
    """Whether the cluster has heard from the kubelet within its Lease, and since it started."""
    longest = min(status["lease_seconds"], uptime() - (started or 0))
    return status["silent"] is not None and status["silent"] <= longest


def _errors() -> list[str]:
    journal = programs.run("journalctl", "--unit=kubelet", "--lines=500", "--output=cat", "--no-pager")
    errors = _ERROR.findall(journal.text)
    if not errors and os.path.isfile(_LOG_FILE):
        with suppress(OSError), open(_LOG_FILE, "rb") as log:
            log.seek(max(os.path.getsize(_LOG_FILE) - _LOG_BYTES, 0))
            errors = _ERROR.findall(log.read(_LOG_BYTES).decode(errors="replace"))
    return [_SECRET.sub("********", error)[:500] for error in errors]
