# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Log in through paramiko with the credentials that ssh would offer, and a password at most once."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...module_utils._node import programs
from .causes import Obstacle
from .quoting import quotable
from .ssh_route import Route

# ssh_probe reports a missing paramiko.
with contextlib.suppress(ImportError):
    import paramiko
    from cryptography.exceptions import UnsupportedAlgorithm

    UNREADABLE_KEY = (
        OSError,
        ValueError,
        TypeError,
        UnsupportedAlgorithm,
        paramiko.SSHException,
        paramiko.pkey.UnknownKeyType,
    )

SERVICE_REQUEST = 5
ALLOWED_BY = {
    "publickey": "pubkeyauthentication",
    "password": "passwordauthentication",
    "keyboard-interactive": "kbdinteractiveauthentication",
    "gssapi-with-mic": "gssapiauthentication",
    "gssapi-keyex": "gssapiauthentication",
    "hostbased": "hostbasedauthentication",
}


def _has_kerberos_ticket() -> bool:
    """Distributions turn GSSAPI on at both ends, whether or not Kerberos is in use."""
    return programs.run("klist", "-s").succeeded


class Credentials:
    def __init__(self, route: Route, password: str | None) -> None:
        self._route = route
        self.password = password
        self._method = "none"
        self._offered: list[str] = []
        self._tried: list[str] = []
        self._unreadable: list[str] = []
        self.has_sent_password = False
        # The keys that ssh ignores, each with its mode.
        self.too_open: dict[str, int] = {}
        self._keys = list(self._find_keys()) if self._allows("publickey") else []

    def log_in(self, transport: paramiko.Transport) -> str:
        """Return the method that completed the login."""
        _request_service_once(transport)
        self._method, self._offered, self._tried = "none", [], []
        # Many servers refuse by hanging up, and some hang up after they have accepted.
        with contextlib.suppress(paramiko.SSHException, EOFError, OSError):
            self._offer_credentials(transport)
        if transport.auth_handler and transport.auth_handler.is_authenticated():
            return self._method
        if lacking := ", ".join(dict.fromkeys(self._means_left_to_ssh())):
            raise Obstacle(
                "login_not_checked", f"ssh may log in by {lacking}, which this check cannot. {self._refusal()}"
            )
        raise Obstacle("login_refused", self._refusal())

    def _offer_credentials(self, transport: paramiko.Transport) -> None:
        try:
            self._offered = transport.auth_none(self._route.user)
        except paramiko.BadAuthenticationType as refusal:
            self._offered = list(refusal.allowed_types)
        for key in self._keys if "publickey" in self._offered else ():
            self._method = "publickey"
            self._tried.append(f"key {key.fingerprint}")
            with contextlib.suppress(paramiko.AuthenticationException):
                # The answer is the methods that must follow: none, unless the server wants a second factor.
                self._offered = transport.auth_publickey(self._route.user, key)
                # Later logins must not add the refused keys to the server's count again.
                self._keys = [key]
                break
        else:
            self._keys = []
        if self.password and transport.is_active() and (method := self._password_method(self._offered)):
            self._method = method
            self._tried.append("the password")
            self.has_sent_password = True
            self._send_password(transport, method, self.password)

    def _allows(self, method: str) -> bool:
        preferred = self._route.setting("preferredauthentications") or method
        return method in preferred.split(",") and bool(self._route.setting(ALLOWED_BY[method]))

    def _password_method(self, offered: list[str]) -> str | None:
        return next(
            (name for name in ("password", "keyboard-interactive") if name in offered and self._allows(name)), None
        )

    def _send_password(self, transport: paramiko.Transport, method: str, password: str) -> None:
        if method == "password":
            transport.auth_password(self._route.user, password, fallback=False)
            return
        answers = iter([password])
        transport.auth_interactive(
            self._route.user,
            lambda title, text, prompts: [next(answers, "") if not echo else "" for prompt, echo in prompts],
        )

    def _means_left_to_ssh(self) -> Iterator[str]:
        """Those that the server offers and ssh would try."""
        usable = [method for method in self._offered if method in ALLOWED_BY and self._allows(method)]
        yield from ("GSSAPI" for method in usable if method.startswith("gssapi") and _has_kerberos_ticket())
        yield from ("HostbasedAuthentication" for method in usable if method == "hostbased")
        if "publickey" in usable:
            yield from (name for name in ("CertificateFile", "PKCS11Provider") if self._route.setting(name.lower()))
            files = self._route.settings.get("identityfile", ())
            yield from (f"the key {name}" for name in files if not self._route.can_expand(name))

    def _refusal(self) -> str:
        outcome = f"refused {', '.join(self._tried)}" if self._tried else "accepts no credential that is configured"
        offered = quotable(", ".join(self._offered)) or "nothing"
        message = f"The server {outcome} for user {self._route.user}. It offers: {offered}."
        if self._unreadable:
            message += (
                f" Not tried, because unreadable or encrypted and not in the agent: {', '.join(self._unreadable)}."
            )
        return message

    def _find_keys(self) -> Iterator[paramiko.PKey]:
        in_agent = {key.get_base64(): key for key in self._agent_keys()}
        names = filter(self._route.can_expand, self._route.settings.get("identityfile", ()))
        for path in (Path(self._route.path(name)) for name in names):
            try:
                key = paramiko.PKey.from_path(path)
                status = path.stat()
                if status.st_uid == os.getuid() and status.st_mode & 0o077 and key.get_base64() not in in_agent:
                    self.too_open[str(path)] = status.st_mode & 0o777
                    continue
                in_agent.pop(key.get_base64(), None)
                yield key
            except UNREADABLE_KEY:
                if held := in_agent.pop(_public_half(path), None):
                    yield held
                elif path.exists() or path.parent != Path.home() / ".ssh":
                    self._unreadable.append(str(path))
        if not self._route.setting("identitiesonly"):
            yield from in_agent.values()

    def _agent_keys(self) -> tuple[paramiko.AgentKey, ...]:
        agent = self._route.settings.get("identityagent", ["SSH_AUTH_SOCK"])[0]
        if agent == "none":
            return ()
        if agent != "SSH_AUTH_SOCK":
            # paramiko takes the agent from nowhere else. The change ends with this task's fork.
            os.environ["SSH_AUTH_SOCK"] = self._route.path(agent)
        try:
            return paramiko.Agent().get_keys()
        except paramiko.SSHException:
            return ()


def _request_service_once(transport: Any) -> None:
    """paramiko asks for the login service anew with each credential, and some servers hang up on that.

    Its own cure, ServiceRequestingTransport, waits for ever on a dropped connection.
    """
    send = transport._send_message
    requested = False

    def send_unless_repeated(message: paramiko.Message) -> None:
        nonlocal requested
        packet = message.asbytes()
        if packet[0] != SERVICE_REQUEST:
            send(message)
        elif requested:
            transport.auth_handler._parse_service_accept(paramiko.Message(packet[1:]))
        else:
            requested = True
            send(message)

    transport._send_message = send_unless_repeated


def _public_half(identity: Path) -> str:
    with contextlib.suppress(OSError, ValueError, IndexError):
        return (identity if identity.suffix == ".pub" else Path(f"{identity}.pub")).read_text().split()[1]
    return ""
