# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The result of checking a connection, and how Ansible's own attempt corrects it.

Ansible's attempt decides whether the host is reachable. What paramiko and pywinrm have seen only
explains a failure.
"""

from __future__ import annotations

import re
import socket
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypedDict

from .._fleet.probe_failures import fault_after_login
from .causes import CAUSES
from .quoting import LOGIN_REFUSED, quotable

# These stop paramiko before it has logged in. ssh knows more algorithms and ways to log in.
_BEFORE_THE_LOGIN = (
    "address_unresolved",
    "port_closed",
    "port_unreachable",
    "proxy_failed",
    "not_ssh",
    "key_exchange_failed",
    "login_refused",
    "login_not_checked",
    "login_dropped",
)
# If the server has refused ssh's login, these were only the limits of paramiko.
_DISPROVED_BY_REFUSAL = ("key_exchange_failed", "login_not_checked")
_BREAK_TRANSFERS = ("profile_prints_text", "sftp_unavailable")
# Each shell quotes the name that it cannot find, in any language.
_NO_POWERSHELL = re.compile(r"""['"]powershell(\.exe)?['"](?! shell)""", re.IGNORECASE)
_WRONG_PASSWORD = re.compile(r"Invalid/incorrect (?:username/)?password")


class ConnectionFault(TypedDict):
    """One of the `problems` of connection_info."""

    code: str
    message: str
    advice: str
    blocks: bool


class Obstacle(Exception):
    """Something that stands in Ansible's way. It is raised if the check cannot go on either."""

    def __init__(self, code: str, message: str, *, blocks: bool = True, advice: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.advice = advice or CAUSES[code].advice
        # This is false if the host's present connection and variables get round the obstacle.
        self.blocks = blocks

    def as_dict(self) -> ConnectionFault:
        return {
            "code": self.code,
            "message": self.message,
            "advice": self.advice,
            "blocks": self.blocks,
        }


@dataclass
class Check:
    """What the check of one transport, such as SSH, has found."""

    stages: dict[str, Any]
    obstacles: list[Obstacle] = field(default_factory=list)
    # With these host variables, the stock connection plugin works.
    variables: dict[str, Any] = field(default_factory=dict)
    was_password_refused: bool = False
    known_hosts_files: list[str] = field(default_factory=list)

    @property
    def works(self) -> bool:
        return not any(obstacle.blocks for obstacle in self.obstacles)

    def has_any(self, codes: Iterable[str]) -> bool:
        return not {obstacle.code for obstacle in self.obstacles}.isdisjoint(codes)


@dataclass(frozen=True)
class Failure:
    """Where Ansible's own attempt failed, and what Ansible said."""

    stage: Literal["connection", "module", "transfer"]
    text: str

    @property
    def is_refusal(self) -> bool:
        return bool(LOGIN_REFUSED.search(self.text) or _WRONG_PASSWORD.search(self.text))


def dial_obstacle(error: BaseException, *, host: str, port: int) -> Obstacle:
    if isinstance(error, (socket.gaierror, UnicodeError)):
        return Obstacle("address_unresolved", f"The controller cannot resolve the name {host}.")
    if isinstance(error, ConnectionRefusedError):
        return Obstacle("port_closed", f"Nothing listens on port {port} of {host}.")
    message = f"Port {port} of {host} does not answer: {quotable(error)}."
    return Obstacle("port_unreachable", message)


def reconcile(check: Check, failure: Failure | None) -> Check:
    """Make the check agree with Ansible's own attempt. `failure` is None if that worked."""
    disproved = _disproved_codes(failure)
    obstacles = [obstacle for obstacle in check.obstacles if obstacle.code not in disproved]
    if failure is None:
        # With Git Bash and a Python, the module that ran was not one for PowerShell.
        is_posix = check.variables.get("ansible_shell_type") is None
        for obstacle in obstacles:
            obstacle.blocks = obstacle.code == "default_shell_unsupported" and is_posix
        return replace(check, obstacles=obstacles)

    if failure.stage == "transfer":
        has_own_cause = fault_after_login(failure.text) is not None
        for obstacle in obstacles:
            obstacle.blocks = obstacle.code in _BREAK_TRANSFERS and not has_own_cause
    if not any(obstacle.blocks for obstacle in obstacles):
        obstacles.append(_obstacle_from(failure))
    return replace(check, obstacles=obstacles)


def _disproved_codes(failure: Failure | None) -> tuple[str, ...]:
    # Ansible also calls it a failed connection if become or its temporary folder fails.
    if failure is None or failure.stage != "connection" or fault_after_login(failure.text):
        return _BEFORE_THE_LOGIN
    if failure.is_refusal:
        return _DISPROVED_BY_REFUSAL
    return ()


def _obstacle_from(failure: Failure) -> Obstacle:
    """Name a failure that the check has not explained, from Ansible's own words."""
    quote = f"Ansible says: {quotable(failure.text, limit=600)}"
    fault = fault_after_login(failure.text)
    if fault and fault.code == "evidence_incomplete":
        # Other modules, which are signed or need less, may well run.
        return Obstacle("check_failed", fault.message, advice=fault.advice)
    if fault:
        code = "file_copy_failed" if failure.stage == "transfer" else "module_failed"
        return Obstacle(code, quote, advice=fault.advice)
    if failure.stage != "connection" and _NO_POWERSHELL.search(failure.text):
        message = f"The login's shell does not find PowerShell. {quote}"
        return Obstacle("powershell_not_found", message)
    if failure.stage == "module":
        return Obstacle("module_failed", quote)
    if failure.stage == "transfer":
        return Obstacle("file_copy_failed", quote)
    if failure.is_refusal:
        return Obstacle("login_refused", quote)
    return Obstacle("connection_failed", quote)


def summary(checks: Mapping[str, Check]) -> dict[str, Any]:
    """Return the result of connection_info, from the checks by transport.

    The first check must be that of the transport which the host is set to use.
    """
    own_transport, *other_transports = checks
    own = checks[own_transport]
    blocking_first = sorted(own.obstacles, key=lambda obstacle: not obstacle.blocks)
    problems = [obstacle.as_dict() for obstacle in blocking_first]
    variables = own.variables
    for transport in other_transports:
        other = checks[transport]
        for obstacle in other.obstacles:
            problems.append({**obstacle.as_dict(), "blocks": False})
        if other.works and not variables:
            variables = other.variables

    result = {
        "reachable": own.works,
        "cause": None,
        "msg": f"The {own_transport} connection works.",
        "problems": problems,
        "variables": variables,
    }
    if problems:
        result["cause"] = problems[0]["code"]
        result["msg"] = problems[0]["message"]
    for transport, check in checks.items():
        if transport in ("ssh", "winrm"):
            result[transport] = check.stages
    return result
