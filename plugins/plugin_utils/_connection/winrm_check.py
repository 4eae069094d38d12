# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask a host's WinRM endpoint what it offers, then log in once as the stock plugin does."""

from __future__ import annotations

import re
import ssl
from dataclasses import asdict, dataclass
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.parse import urlunsplit

from ansible.errors import AnsibleError

from .check import Check, Obstacle, dial_obstacle
from .quoting import quotable

try:
    import requests
    from urllib3.util.ssl_match_hostname import CertificateError
    from winrm.exceptions import WinRMError
    from winrm.transport import Transport
except ImportError:
    HAS_PYWINRM = False
else:
    HAS_PYWINRM = True

# Each of pywinrm's transports, best first, with the HTTP authentication method behind it.
# The transport `certificate` is missing, since an endpoint never advertises it.
AUTH_METHODS = {
    "ntlm": "negotiate",
    "kerberos": "negotiate",
    "credssp": "credssp",
    "basic": "basic",
    "plaintext": "basic",
    "ssl": "basic",
}
STOCK_PORTS = {5985: "http", 5986: "https"}
TLS_OPTIONS = ("server_cert_validation", "ca_trust_path", "proxy")
CHALLENGE = re.compile(r"(?:^|,)\s*(basic|negotiate|kerberos|credssp)\b")
REFUSED = re.compile("credentials were rejected")
KERBEROS_FAILED = re.compile(r"Kerberos auth failure for|authGSSClient\w+\(\) failed")
# Only these answers of a KDC are about the account. The others are about the way to the KDC, a clock or a name.
KERBEROS_REFUSED = re.compile(
    r"Password incorrect|Preauthentication failed|Password has expired|credentials have been revoked"
    r"|Client '[^']*' not found in Kerberos database"
)
KERBEROS_ADVICE = (
    "Check the realm, in capitals, in ansible_user and krb5.conf, that the controller reaches a KDC and that their "
    "clocks agree. Connect by the host's name in the domain, and not by its address."
)


@dataclass
class Stages:
    """None marks a stage that was not reached."""

    endpoint: str
    port_open: bool | None = None
    certificate: str | None = None
    methods: list[str] | None = None
    login: str | None = None


class WinrmCheck:
    """`connection` is the stock winrm plugin with the host's options."""

    def __init__(self, connection: Any, *, timeout: int) -> None:
        self._connection = connection
        self._timeout = timeout
        self._host = connection.get_option("remote_addr")
        self._port = connection.get_option("port")
        self._scheme = connection.get_option("scheme") or STOCK_PORTS.get(self._port, "https")
        self._extras = {}
        for name, value in connection._options.get("_extras", {}).items():
            self._extras[name.removeprefix("ansible_winrm_")] = value
        self._stages = Stages(self._url(self._scheme))
        self._variables: dict[str, Any] = {}

    def run(self) -> Check:
        try:
            methods = self._offered_methods()
            self._log_in(self._choose_transport(methods))
        except Obstacle as obstacle:
            # The stages are those of the configured port, whatever the other port shows.
            stages = asdict(self._stages)
            if obstacle.code in ("port_closed", "port_unreachable") and self._port in STOCK_PORTS:
                obstacle = self._try_other_port(obstacle)
            return Check(stages, [obstacle], self._variables)
        return Check(asdict(self._stages), [], self._variables)

    def _try_other_port(self, obstacle: Obstacle) -> Obstacle:
        """Ansible's default is HTTPS, but that of Windows is HTTP.

        No login is tried, since a password must not go to a port that nobody has named.
        """
        self._port = 5986 if self._port == 5985 else 5985
        self._scheme = STOCK_PORTS[self._port]
        try:
            methods = self._offered_methods()
        except Obstacle as other:
            if other.code != "winrm_certificate_untrusted":
                return obstacle
            methods = []
        self._variables = self._variables_for(_best_transport(methods))
        return Obstacle(obstacle.code, f"{obstacle.message} WinRM answers on port {self._port}.")

    def _variables_for(self, transport: str | None) -> dict[str, Any]:
        variables = {
            "ansible_connection": "winrm",
            "ansible_port": self._port,
            "ansible_winrm_scheme": self._scheme,
        }
        if transport:
            variables["ansible_winrm_transport"] = transport
        return variables

    def _url(self, scheme: str) -> str:
        host = f"[{self._host}]" if ":" in self._host else self._host
        path = self._connection.get_option("path")
        return urlunsplit((scheme, f"{host}:{self._port}", path, "", ""))

    def _anonymous_request(self, scheme: str, **overrides: str) -> requests.Response:
        """Send no credential, but use the trust and the proxy that the login will have."""
        options = {name: self._extras[name] for name in TLS_OPTIONS if name in self._extras}
        options.update(overrides)
        url = self._url(scheme)
        transport = Transport(url, username="-", password="", auth_method="basic", **options)
        with transport.build_session() as session:
            headers = transport.default_headers
            request = requests.Request("POST", transport.endpoint, headers=headers).prepare()
            return session.send(request, timeout=self._timeout, allow_redirects=False, stream=True)

    def _offered_methods(self) -> list[str]:
        try:
            response = self._anonymous_request(self._scheme)
        except (requests.ConnectionError, requests.Timeout) as error:
            raise self._explain(error) from error
        except (WinRMError, OSError, ValueError) as error:
            message = f"pywinrm rejects its settings: {quotable(error)}"
            raise Obstacle("connection_settings_invalid", message) from error

        self._stages.port_open = True
        if self._scheme == "https":
            is_ignored = self._extras.get("server_cert_validation") == "ignore"
            self._stages.certificate = "ignored" if is_ignored else "trusted"
        status = response.status_code
        if status != HTTPStatus.UNAUTHORIZED:
            message = f"{self._stages.endpoint} answers HTTP {status}, and asks for no login."
            raise Obstacle("not_winrm", message)
        challenges = response.headers.get("WWW-Authenticate", "").lower()
        self._stages.methods = sorted(set(CHALLENGE.findall(challenges)))
        return self._stages.methods

    def _explain(self, error: BaseException) -> Obstacle:
        """Find out why the endpoint gave no HTTP answer."""
        cause = _first_cause(error)
        if isinstance(error, requests.exceptions.ProxyError):
            message = f"The HTTP proxy reached no endpoint: {quotable(cause)}"
            return Obstacle("proxy_failed", message)

        hung_up = isinstance(cause, (ConnectionResetError, BrokenPipeError, HTTPException))
        had_connected = isinstance(error, (requests.exceptions.SSLError, requests.ReadTimeout))
        self._stages.port_open = hung_up or had_connected
        if not self._stages.port_open:
            return dial_obstacle(cause, host=self._host, port=self._port)

        endpoint = self._stages.endpoint
        if isinstance(cause, (ssl.SSLCertVerificationError, CertificateError)):
            self._stages.certificate = "untrusted"
            reason = quotable(getattr(cause, "verify_message", cause))
            message = f"The certificate of {endpoint} does not verify: {reason}"
            return Obstacle("winrm_certificate_untrusted", message)

        other_scheme = "http" if self._scheme == "https" else "https"
        if self._asks_for_login(other_scheme):
            self._variables = {"ansible_connection": "winrm", "ansible_winrm_scheme": other_scheme}
            speaks = f"{other_scheme.upper()}, not {self._scheme.upper()}"
            return Obstacle("not_winrm", f"Port {self._port} speaks {speaks}.")
        return Obstacle("not_winrm", f"{endpoint} gives no HTTP answer: {quotable(cause)}")

    def _asks_for_login(self, scheme: str) -> bool:
        try:
            response = self._anonymous_request(scheme, server_cert_validation="ignore")
        except OSError:
            return False
        return response.status_code == HTTPStatus.UNAUTHORIZED

    def _choose_transport(self, methods: list[str]) -> str:
        """Pick one transport. The stock plugin would offer a wrong password by each in turn."""
        configured = self._configured_transports()
        for transport in configured:
            if self._may_work(transport, methods):
                return transport

        best = _best_transport(methods)
        if best:
            self._variables = self._variables_for(best)
        offered = ", ".join(methods) or "nothing"
        message = f"Ansible would use {', '.join(configured)}, but the endpoint offers: {offered}."
        raise Obstacle("winrm_transport_not_offered", message)

    def _configured_transports(self) -> list[str]:
        """Return ansible_winrm_transport, or else what the stock plugin picks without it."""
        transports = [name for name in self._connection.get_option("transport") or () if name]
        if transports:
            return transports
        if "@" in (self._connection.get_option("remote_user") or ""):
            return ["kerberos"]
        if self._scheme == "https":
            return ["ssl"]
        return ["plaintext"]

    def _may_work(self, transport: str, methods: list[str]) -> bool:
        # Only a login shows whether the endpoint takes a client certificate.
        if transport not in AUTH_METHODS or "cert_pem" in self._extras:
            return True
        return transport in methods or AUTH_METHODS[transport] in methods

    def _log_in(self, transport: str) -> None:
        self._connection.set_option("transport", [transport])
        try:
            self._connection._connect()
            self._connection.close()
        except (AnsibleError, WinRMError, OSError) as error:
            obstacle = login_obstacle(str(error), transport=transport, user=self._connection.get_option("remote_user"))
            if obstacle.code == "winrm_login_refused":
                self._stages.login = "refused"
            raise obstacle from error
        self._stages.login = transport
        self._variables = self._variables_for(transport)


def login_obstacle(error: str, *, transport: str, user: str) -> Obstacle:
    if REFUSED.search(error):
        return Obstacle("winrm_login_refused", f"The endpoint refused the {transport} login of {user}.")
    if not KERBEROS_FAILED.search(error):
        return Obstacle("winrm_shell_failed", f"No remote shell could be opened: {quotable(error)}")
    if KERBEROS_REFUSED.search(error):
        return Obstacle("winrm_login_refused", f"The KDC refused the login of {user}: {quotable(error)}")
    message = f"The controller got no Kerberos ticket for the host: {quotable(error)}"
    return Obstacle("winrm_shell_failed", message, advice=KERBEROS_ADVICE)


def _best_transport(methods: list[str]) -> str | None:
    for transport, method in AUTH_METHODS.items():
        if method in methods:
            return transport
    return None


def _first_cause(error: BaseException) -> BaseException:
    """requests and urllib3 wrap the socket's error several times."""
    earlier = error.__cause__ or error.__context__
    if earlier is None:
        return error
    return _first_cause(earlier)
