# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask a host's WinRM endpoint what it offers, then log in once as the stock plugin does."""

from __future__ import annotations

import contextlib
import re
import ssl
from dataclasses import asdict, dataclass
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.parse import urlunsplit

from ansible.errors import AnsibleError

from .causes import Check, Obstacle, dial_obstacle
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

# The HTTP authentication scheme behind each of pywinrm's transports. A client certificate is never advertised.
SCHEMES = {
    "ntlm": "negotiate",
    "kerberos": "negotiate",
    "credssp": "credssp",
    "basic": "basic",
    "plaintext": "basic",
    "ssl": "basic",
}
STOCK_PORTS = {5985: "http", 5986: "https"}
TLS_OPTIONS = ("server_cert_validation", "ca_trust_path", "proxy")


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
        self._host, self._port = connection.get_option("remote_addr"), connection.get_option("port")
        self._scheme = connection.get_option("scheme") or ("http" if self._port == 5985 else "https")
        self._extras = {
            name.removeprefix("ansible_winrm_"): value for name, value in connection._options.get("_extras", {}).items()
        }
        self._stages = Stages(self._url(self._scheme))
        self._variables: dict[str, Any] = {}

    def run(self) -> Check:
        try:
            self._log_in(self._choose_transport(self._offered_methods()))
        except Obstacle as obstacle:
            seen = asdict(self._stages)
            if obstacle.code in ("port_closed", "port_unreachable") and self._port in STOCK_PORTS:
                obstacle = self._try_other_port(obstacle)
            return Check(seen, [obstacle], self._variables)
        return Check(asdict(self._stages), [], self._variables)

    def _try_other_port(self, obstacle: Obstacle) -> Obstacle:
        """Ansible's default is HTTPS, and that of Windows is HTTP. No password goes to a port that nobody has named."""
        [(self._port, self._scheme)] = [each for each in STOCK_PORTS.items() if each[0] != self._port]
        try:
            methods = self._offered_methods()
        except Obstacle as other:
            if other.code != "winrm_certificate_untrusted":
                return obstacle
            methods = []
        self._variables = self._variables_for(_best_transport(methods))
        return Obstacle(obstacle.code, f"{obstacle.message} WinRM answers on port {self._port}.")

    def _variables_for(self, transport: str | None) -> dict[str, Any]:
        way = {"ansible_connection": "winrm", "ansible_port": self._port, "ansible_winrm_scheme": self._scheme}
        return {**way, "ansible_winrm_transport": transport} if transport else way

    def _url(self, scheme: str) -> str:
        host = f"[{self._host}]" if ":" in self._host else self._host
        return urlunsplit((scheme, f"{host}:{self._port}", self._connection.get_option("path"), "", ""))

    def _knock(self, scheme: str, **changes: str) -> requests.Response:
        """An anonymous request, with the trust and the proxy that the login will have."""
        options: dict[str, Any] = {name: self._extras[name] for name in TLS_OPTIONS if name in self._extras} | changes
        transport = Transport(self._url(scheme), username="-", password="", auth_method="basic", **options)
        with transport.build_session() as session:
            request = requests.Request("POST", transport.endpoint, headers=transport.default_headers).prepare()
            return session.send(request, timeout=self._timeout, allow_redirects=False, stream=True)

    def _offered_methods(self) -> list[str]:
        try:
            response = self._knock(self._scheme)
        except (requests.ConnectionError, requests.Timeout) as error:
            raise self._explain(error) from error
        except (WinRMError, OSError, ValueError) as error:
            raise Obstacle("connection_settings_invalid", f"pywinrm rejects its settings: {quotable(error)}") from error
        self._stages.port_open = True
        if self._scheme == "https":
            self._stages.certificate = (
                "ignored" if self._extras.get("server_cert_validation") == "ignore" else "trusted"
            )
        if response.status_code != HTTPStatus.UNAUTHORIZED:
            raise Obstacle(
                "not_winrm", f"{self._stages.endpoint} answers HTTP {response.status_code}, and asks for no login."
            )
        challenges = response.headers.get("WWW-Authenticate", "").lower()
        self._stages.methods = sorted(set(re.findall(r"(?:^|,)\s*(basic|negotiate|kerberos|credssp)\b", challenges)))
        return self._stages.methods

    def _explain(self, error: BaseException) -> Obstacle:
        cause = _first_cause(error)
        if isinstance(error, requests.exceptions.ProxyError):
            return Obstacle("proxy_failed", f"The HTTP proxy reached no endpoint: {quotable(cause)}")
        hung_up = isinstance(cause, (ConnectionResetError, BrokenPipeError, HTTPException))
        self._stages.port_open = hung_up or isinstance(error, (requests.exceptions.SSLError, requests.ReadTimeout))
        if not self._stages.port_open:
            return dial_obstacle(cause, host=self._host, port=self._port)
        if isinstance(cause, (ssl.SSLCertVerificationError, CertificateError)):
            self._stages.certificate = "untrusted"
            reason = quotable(getattr(cause, "verify_message", cause))
            return Obstacle(
                "winrm_certificate_untrusted", f"The certificate of {self._stages.endpoint} does not verify: {reason}"
            )
        other = "http" if self._scheme == "https" else "https"
        with contextlib.suppress(OSError):
            if self._knock(other, server_cert_validation="ignore").status_code == HTTPStatus.UNAUTHORIZED:
                self._variables = {"ansible_connection": "winrm", "ansible_winrm_scheme": other}
                return Obstacle("not_winrm", f"Port {self._port} speaks {other.upper()}, not {self._scheme.upper()}.")
        return Obstacle("not_winrm", f"{self._stages.endpoint} gives no HTTP answer: {quotable(cause)}")

    def _choose_transport(self, methods: list[str]) -> str:
        """The stock plugin tries every transport in turn, which offers a wrong password several times."""
        basic = "ssl" if self._scheme == "https" else "plaintext"
        by_default = "kerberos" if "@" in (self._connection.get_option("remote_user") or "") else basic
        configured = [name for name in self._connection.get_option("transport") or () if name] or [by_default]
        for name in configured:
            if name not in SCHEMES or "cert_pem" in self._extras or {name, SCHEMES[name]} & set(methods):
                return name
        if offered := _best_transport(methods):
            self._variables = self._variables_for(offered)
        message = (
            f"Ansible would use {', '.join(configured)}, but the endpoint offers: {', '.join(methods) or 'nothing'}."
        )
        raise Obstacle("winrm_transport_not_offered", message)

    def _log_in(self, transport: str) -> None:
        self._connection.set_option("transport", [transport])
        try:
            self._connection._connect()
            self._connection.close()
        except (AnsibleError, WinRMError, OSError) as error:
            if re.search("credentials were rejected|Kerberos auth failure for", str(error)):
                self._stages.login = "refused"
                user = self._connection.get_option("remote_user")
                raise Obstacle(
                    "winrm_login_refused", f"The endpoint refused the {transport} login of {user}."
                ) from error
            raise Obstacle("winrm_shell_failed", f"No remote shell could be opened: {quotable(error)}") from error
        self._stages.login = transport
        self._variables = self._variables_for(transport)


def _best_transport(methods: list[str]) -> str | None:
    return next((name for name, scheme in SCHEMES.items() if scheme in methods), None)


def _first_cause(error: BaseException) -> BaseException:
    """requests and urllib3 wrap the socket's error several times."""
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return error
