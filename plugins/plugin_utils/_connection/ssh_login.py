# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Log in through paramiko as ssh would, but offer a password at most once per login."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from ...module_utils._node import programs
from .check import Obstacle
from .quoting import quotable
from .ssh_route import Route

# ssh_probe reports a missing paramiko.
with contextlib.suppress(ImportError):
    import paramiko
    from cryptography.exceptions import UnsupportedAlgorithm
    from paramiko.auth_handler import AuthOnlyHandler

    UNREADABLE_KEY = (
        OSError,
        ValueError,
        TypeError,
        UnsupportedAlgorithm,
        paramiko.SSHException,
        paramiko.pkey.UnknownKeyType,
    )

    class _Request(AuthOnlyHandler):
        """Offers one credential. The parent makes its event after sending, and can miss a quick answer."""

        def __init__(self, transport: paramiko.Transport) -> None:
            self._answered = threading.Event()
            super().__init__(transport)

        @property
        def auth_event(self) -> threading.Event:
            return self._answered

        @auth_event.setter
        def auth_event(self, event: threading.Event | None) -> None:
            """Keep the event that was there before the request went out."""


# Each authentication method, with the ssh_config keyword that turns it on.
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
        # ssh ignores these key files, for the mode that each has.
        self.too_open: dict[str, int] = {}
        self._keys: list[paramiko.PKey] = []
        if self._allows("publickey"):
            self._keys = list(self._find_keys())

    def log_in(self, transport: paramiko.Transport) -> str:
        """Return the method that completed the login."""
        self._method, self._offered, self._tried = "none", [], []
        # Many servers refuse by hanging up, and some hang up after they have accepted.
        with contextlib.suppress(paramiko.SSHException, EOFError, OSError):
            self._offer_credentials(transport)
        if transport.auth_handler and transport.auth_handler.is_authenticated():
            return self._method
        untried = ", ".join(dict.fromkeys(self._means_that_only_ssh_has()))
        if untried:
            message = f"ssh may log in by {untried}, which this check cannot. {self._refusal()}"
            raise Obstacle("login_not_checked", message)
        raise Obstacle("login_refused", self._refusal())

    def _offer_credentials(self, transport: paramiko.Transport) -> None:
        try:
            self._offered = transport.auth_none(self._route.user)
        except paramiko.BadAuthenticationType as refusal:
            self._offered = list(refusal.allowed_types)
        accepted_key = self._offer_keys(transport)
        # Later logins must not add the refused keys to the server's count of failures again.
        self._keys = [] if accepted_key is None else [accepted_key]

        if not self.password or not transport.is_active():
            return
        method = self._password_method()
        if method:
            self._method = method
            self._tried.append("the password")
            self.has_sent_password = True
            self._send_password(transport, method, self.password)

    def _offer_keys(self, transport: paramiko.Transport) -> paramiko.PKey | None:
        """Return the first key that the server accepts."""
        if "publickey" not in self._offered:
            return None
        for key in self._keys:
            self._method = "publickey"
            self._tried.append(f"key {key.fingerprint}")
            with contextlib.suppress(paramiko.AuthenticationException):
                # The server answers with the methods that must follow, if it wants a second factor.
                self._offered = _next_request(transport).auth_publickey(self._route.user, key)
                return key
        return None

    def _allows(self, method: str) -> bool:
        preferred = self._route.setting("preferredauthentications") or method
        return method in preferred.split(",") and bool(self._route.setting(ALLOWED_BY[method]))

    def _password_method(self) -> str | None:
        for method in ("password", "keyboard-interactive"):
            if method in self._offered and self._allows(method):
                return method
        return None

    def _send_password(self, transport: paramiko.Transport, method: str, password: str) -> None:
        if method == "password":
            _next_request(transport).auth_password(self._route.user, password)
            return
        unsent = [password]

        def answer(title: str, instructions: str, prompts: list[tuple[str, bool]]) -> list[str]:
            """Only the first prompt for hidden input gets the password."""
            answers = []
            for dummy, is_echoed in prompts:
                if unsent and not is_echoed:
                    answers.append(unsent.pop())
                else:
                    answers.append("")
            return answers

        _next_request(transport).auth_interactive(self._route.user, answer)

    def _means_that_only_ssh_has(self) -> Iterator[str]:
        """Yield the ways to log in that the server offers and ssh would try, but paramiko lacks."""
        usable = [name for name in self._offered if name in ALLOWED_BY and self._allows(name)]
        if any(method.startswith("gssapi") for method in usable) and _has_kerberos_ticket():
            yield "GSSAPI"
        if "hostbased" in usable:
            yield "HostbasedAuthentication"
        if "publickey" not in usable:
            return
        for keyword in ("CertificateFile", "PKCS11Provider"):
            if self._route.setting(keyword.lower()):
                yield keyword
        for name in self._route.settings.get("identityfile", ()):
            if not self._route.can_expand(name):
                yield f"the key {name}"

    def _refusal(self) -> str:
        outcome = "accepts no credential that is configured"
        if self._tried:
            outcome = f"refused {', '.join(self._tried)}"
        offered = quotable(", ".join(self._offered)) or "nothing"
        message = f"The server {outcome} for user {self._route.user}. It offers: {offered}."
        if self._unreadable:
            paths = ", ".join(self._unreadable)
            message += f" Not tried, because unreadable or encrypted and not in the agent: {paths}."
        return message

    def _find_keys(self) -> Iterator[paramiko.PKey]:
        """Yield the keys of the identity files, and then the agent's other keys."""
        in_agent = {key.get_base64(): key for key in self._agent_keys()}
        for name in self._route.settings.get("identityfile", ()):
            if not self._route.can_expand(name):
                continue
            path = Path(self._route.path(name))
            try:
                key = paramiko.PKey.from_path(path)
                status = path.stat()
            except UNREADABLE_KEY:
                public_half = _public_half(path)
                if public_half in in_agent:
                    yield in_agent.pop(public_half)
                elif not _is_absent_default(path):
                    self._unreadable.append(str(path))
                continue

            is_too_open = status.st_uid == os.getuid() and status.st_mode & 0o077
            if is_too_open and key.get_base64() not in in_agent:
                self.too_open[str(path)] = status.st_mode & 0o777
            else:
                in_agent.pop(key.get_base64(), None)
                yield key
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


def _next_request(transport: paramiko.Transport) -> AuthOnlyHandler:
    """Transport asks for the login service anew with each credential, and some servers hang up.

    paramiko's own cure, ServiceRequestingTransport, waits for ever on a dropped connection.
    """
    request = _Request(transport)
    transport.auth_handler = request
    return request


def _is_absent_default(identity: Path) -> bool:
    """ssh lists all its default key files, whether or not they exist."""
    return not identity.exists() and identity.parent == Path.home() / ".ssh"


def _public_half(identity: Path) -> str:
    if identity.suffix != ".pub":
        identity = Path(f"{identity}.pub")
    try:
        return identity.read_text().split()[1]
    except (OSError, ValueError, IndexError):
        return ""
