# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ansible's own attempt has the last word. What paramiko and pywinrm have seen only explains it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from .causes import Check, Obstacle
from .quoting import quotable

# These stop paramiko before a login. ssh knows more algorithms and more ways to log in, and may pass.
_BEFORE_THE_LOGIN = (
    *("address_unresolved", "port_closed", "port_unreachable", "proxy_failed", "not_ssh", "key_exchange_failed"),
    *("login_refused", "login_not_checked", "login_dropped"),
)
_OF_TRANSFERS = ("profile_prints_text", "sftp_unavailable")
# Each shell quotes the name that it cannot find, in any language.
_NO_POWERSHELL = re.compile(r"""['"]powershell(\.exe)?['"]""", re.IGNORECASE)
_REFUSED = re.compile(r"Permission denied \(|Invalid/incorrect password|Too many authentication failures")


@dataclass(frozen=True)
class Failure:
    # connection, module or transfer
    stage: str
    text: str


def judged(check: Check, failure: Failure | None) -> Check:
    has_logged_in = failure is None or failure.stage != "connection"
    obstacles = [each for each in check.obstacles if not (has_logged_in and each.code in _BEFORE_THE_LOGIN)]
    if failure is None:
        # With Git Bash and a Python, the module that ran was not one for PowerShell.
        is_posix = check.variables.get("ansible_shell_type") is None
        for each in obstacles:
            each.blocks = each.code == "default_shell_unsupported" and is_posix
        return replace(check, obstacles=obstacles)
    if failure.stage == "transfer":
        for each in obstacles:
            each.blocks = each.code in _OF_TRANSFERS
    elif failure.stage == "connection" and _REFUSED.search(failure.text):
        obstacles = [each for each in obstacles if each.code not in ("key_exchange_failed", "login_not_checked")]
    if not any(each.blocks for each in obstacles):
        obstacles.append(_unexplained(failure))
    return replace(check, obstacles=obstacles)


def _unexplained(failure: Failure) -> Obstacle:
    said = f"Ansible says: {quotable(failure.text, limit=600)}"
    if _NO_POWERSHELL.search(failure.text):
        return Obstacle("powershell_not_found", f"The login's shell does not find PowerShell. {said}")
    if failure.stage == "connection":
        return Obstacle("login_refused" if _REFUSED.search(failure.text) else "connection_failed", said)
    return Obstacle("module_failed" if failure.stage == "module" else "file_copy_failed", said)
