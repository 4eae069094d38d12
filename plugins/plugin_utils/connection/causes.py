# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The reasons for which Ansible cannot use a host, and what to do about each."""

from __future__ import annotations

import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

ADVICE = {
    "connection_settings_invalid": "Correct the host's connection variables or ssh_config.",
    "address_unresolved": "Correct ansible_host, or add the name to DNS.",
    "port_closed": "Start the service on the host, or correct ansible_port.",
    "port_unreachable": "Check that the host is up, and the routes and firewalls on the way to it.",
    "proxy_failed": "Make sure that the jump host lets you in without a prompt, and can reach the host.",
    "not_ssh": "Correct ansible_port or ansible_connection. If both are right, the server is turning this address away.",
    "key_exchange_failed": "Compare with ssh -vv. This check uses paramiko, which knows fewer algorithms than ssh.",
    "host_key_unknown": "Compare the fingerprint with the host's own, then add the key to known_hosts.",
    "host_key_changed": "If the host was rebuilt, compare the fingerprint with its own and replace the known_hosts entry.",
    "host_key_revoked": "Give the host a new key.",
    "login_refused": (
        "Check the user, and the key or password. Windows reads an administrator's keys only from "
        "%ProgramData%\\ssh\\administrators_authorized_keys, which must be UTF-8 and open to SYSTEM and Administrators alone."
    ),
    "login_dropped": "Read the SSH server's log on the host.",
    "shell_unusable": "Give the account a working shell, and check that its password has not expired.",
    "shell_type_wrong": "Set ansible_shell_type for this host alone, or leave it unset and use nodecert.enrolment.auto_ssh.",
    "compression_dropped": "Turn off compression for this host. nodecert.enrolment.auto_ssh does so for Windows.",
    "second_session_dropped": "Turn off multiplexing for this host. nodecert.enrolment.auto_ssh does so for Windows.",
    "sftp_unavailable": "Enable the sftp subsystem in the host's sshd_config, or choose another transfer method.",
    "not_winrm": "Correct ansible_port, ansible_winrm_scheme or ansible_winrm_path.",
    "winrm_certificate_untrusted": (
        "Point ansible_winrm_ca_trust_path at the issuer's certificate, and connect by a name that the certificate has."
    ),
    "winrm_transport_not_offered": "Set ansible_winrm_transport to a method that the host offers.",
    "winrm_login_refused": "Check the user and password. Basic authentication needs a local account, and HTTPS.",
    "winrm_shell_failed": "Check that the account may use remote shells, and that the transport's library is installed.",
    "connection_not_checked": "Try the ping module: only SSH and WinRM can be checked from outside.",
}


class Obstacle(Exception):
    """Something that stands in Ansible's way. Raised when the check itself can go no further."""

    def __init__(self, code: str, message: str, *, blocks: bool = True) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        # False if the host's present connection and variables get round it.
        self.blocks = blocks

    def as_dict(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, "advice": ADVICE[self.code], "blocks": self.blocks}


@dataclass
class Check:
    """One way in: what was seen, what stands in the way, and the variables that the stock plugin needs."""

    seen: dict[str, Any]
    obstacles: list[Obstacle] = field(default_factory=list)
    variables: dict[str, Any] = field(default_factory=dict)

    @property
    def works(self) -> bool:
        return not any(obstacle.blocks for obstacle in self.obstacles)


def quotable(text: object, *, limit: int = 300) -> str:
    """A server's words as one bounded line, without the control characters that a terminal would obey."""
    line = " ".join((text.decode(errors="replace") if isinstance(text, bytes) else str(text)).split())
    return "".join(character if character.isprintable() else "?" for character in line[:limit])


def dial_obstacle(error: BaseException, *, host: str, port: int) -> Obstacle:
    if isinstance(error, (socket.gaierror, UnicodeError)):
        return Obstacle("address_unresolved", f"The controller cannot resolve the name {host}.")
    if isinstance(error, ConnectionRefusedError):
        return Obstacle("port_closed", f"Nothing listens on port {port} of {host}.")
    return Obstacle("port_unreachable", f"Port {port} of {host} does not answer: {quotable(error)}.")


def summary(checks: Mapping[str, Check]) -> dict[str, Any]:
    """The result of connection_info. The first check is of the connection that the host is set to use."""
    (name, own), *others = checks.items()
    problems = [obstacle.as_dict() for obstacle in sorted(own.obstacles, key=lambda obstacle: not obstacle.blocks)]
    problems += [{**obstacle.as_dict(), "blocks": False} for way, check in others for obstacle in check.obstacles]
    return {
        "reachable": own.works,
        "cause": problems[0]["code"] if problems else None,
        "msg": problems[0]["message"] if problems else f"The {name} connection works.",
        "problems": problems,
        "variables": own.variables or next((check.variables for way, check in others if check.works), {}),
        **{way: check.seen for way, check in checks.items() if way in ("ssh", "winrm")},
    }
