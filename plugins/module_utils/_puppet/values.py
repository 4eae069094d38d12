# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The values of the settings that the quick question needs: precedence, defaults and $variables."""

from __future__ import annotations

import os
import re
import socket
from collections.abc import Mapping, Sequence

from .._node.files import CONFIG_LIMIT, FileProblem, read_file
from .conf import ConfigError
from .layouts import Layout

# Variables that refer to each other can multiply a short file into gigabytes.
VALUE_LIMIT = 65536
_SECONDS = {"m": 60, "h": 3600, "d": 86400, "y": 365 * 86400}

PATHS = {
    "codedir": "$confdir/code",
    "statedir": "$vardir/state",
    "certdir": "$ssldir/certs",
    "requestdir": "$ssldir/certificate_requests",
    "privatekeydir": "$ssldir/private_keys",
    "publickeydir": "$ssldir/public_keys",
    "privatedir": "$ssldir/private",
    "hostcert": "$certdir/$certname.pem",
    "hostprivkey": "$privatekeydir/$certname.pem",
    "hostpubkey": "$publickeydir/$certname.pem",
    "localcacert": "$certdir/ca.pem",
    "hostcrl": "$ssldir/crl.pem",
    "passfile": "$privatedir/password",
    "csr_attributes": "$confdir/csr_attributes.yaml",
    "lastrunfile": "$statedir/last_run_summary.yaml",
    "statefile": "$statedir/state.yaml",
    "client_datadir": "$vardir/client_data",
    "pidfile": "$rundir/agent.pid",
    "signeddir": "$cadir/signed",
    "logdir": "$vardir/log",
    "rundir": "$vardir/run",
}
TEXTS = {
    "agent_catalog_run_lockfile": "$statedir/agent_catalog_run.lock",
    "agent_disabled_lockfile": "$statedir/agent_disabled.lock",
    "ssl_lockfile": "$ssldir/ssl.lock",
    "dns_alt_names": "",
    "ca_fingerprint": "",
    "runinterval": "30m",
    "hostcert_renewal_interval": "30d",
    "certificate_revocation": "chain",
    "key_type": "rsa",
    "keylength": "4096",
    "named_curve": "prime256v1",
    "environment": "production",
    "user": "puppet",
    "group": "puppet",
    "node_name_value": "$certname",
    "use_srv_records": "false",
    "srv_domain": "",
    "server": "puppet",
    "server_list": "",
    "masterport": "8140",
    "serverport": "$masterport",
    "ca_server": "$server",
    "ca_port": "$serverport",
    "report_server": "$server",
    "report_port": "$serverport",
    "http_proxy_host": "none",
    "http_proxy_port": "3128",
    "http_proxy_user": "none",
    "http_proxy_password": "none",
    "no_proxy": "localhost, 127.0.0.1",
}


class Values:
    """Settings looked up in sources, the strongest first, and then in the layout's defaults."""

    def __init__(self, sources: Sequence[Mapping[str, str]], layout: Layout) -> None:
        self._sources = sources
        self._paths = {name: getattr(layout, name) for name in ("confdir", "vardir", "ssldir", "cadir", "publicdir")}
        self._paths.update(PATHS)
        self._known: dict[str, str] = {}
        self._underway: set[str] = set()

    def is_set(self, name: str) -> bool:
        return any(name in source for source in self._sources)

    def given(self) -> set[str]:
        return {name for source in self._sources for name in source}

    def text(self, name: str) -> str:
        if name not in self._known:
            if name in self._underway:
                raise ConfigError(f"{name} refers to itself")
            self._underway.add(name)
            self._known[name] = self._resolve(name)
        return self._known[name]

    def words(self, name: str) -> list[str]:
        return [word.strip() for word in self.text(name).split(",") if word.strip()]

    def matching(self, name: str, pattern: str, text: str | None = None) -> str:
        """The setting's value, or `text` as a part of it, if it has the usual form."""
        value = self.text(name) if text is None else text
        if not re.fullmatch(pattern, value):
            raise ConfigError(f"{name} has an unusual value")
        return value

    def number(self, name: str, text: str | None = None) -> int:
        """A port or a key length. To Ruby, a leading zero would mean octal."""
        number = int(self.matching(name, r"[1-9][0-9]{0,4}", text))
        if number > 65535:
            raise ConfigError(f"{name} is above 65535")
        return number

    def seconds(self, name: str) -> int:
        duration = self.matching(name, r"[0-9]{1,12}[smhdy]?")
        return int(duration.rstrip("smhdy")) * _SECONDS.get(duration[-1], 1)

    def _resolve(self, name: str) -> str:
        written = [source[name] for source in self._sources if name in source]
        if name == "certname" and not written:
            return default_certname()
        template = written[0] if written else self._paths.get(name) or TEXTS[name]
        pieces = re.split(r"\$(\w+|\{\w+\})", template, flags=re.ASCII)
        pieces[1::2] = [self._variable(name, variable) for variable in pieces[1::2]]
        if sum(map(len, pieces)) > VALUE_LIMIT:
            raise ConfigError(f"{name} is longer than the limit of {VALUE_LIMIT} characters")
        value = "".join(pieces)
        if "\0" in value:
            raise ConfigError(f"{name} holds a NUL character")
        # The agent's service runs in the root folder.
        return os.path.normpath(os.path.join("/", os.path.expanduser(value))) if name in self._paths else value

    def _variable(self, name: str, written: str) -> str:
        variable = written.strip("{}")
        if variable == "environment":
            return f"${written}"
        if variable == "run_mode":
            return "agent"
        if variable == "certname" or variable in self._paths or variable in TEXTS:
            return self.text(variable)
        raise ConfigError(f"{name} refers to an unusual $variable")


def default_certname() -> str:
    """The host's name and domain, found the way Facter does."""
    host, dummy, domain = socket.gethostname().partition(".")
    return f"{host}.{domain or _canonical_domain(host) or _resolver_domain()}".rstrip(".").lower()


def _canonical_domain(host: str) -> str:
    try:
        canonical = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=socket.AI_CANONNAME)[0][3]
    except (OSError, UnicodeError):
        return ""
    return canonical[len(host) + 1 :] if canonical.startswith(f"{host}.") else ""


def _resolver_domain() -> str:
    try:
        text = read_file("/etc/resolv.conf", CONFIG_LIMIT).decode("utf-8", "replace")
    except FileProblem:
        return ""
    match = re.search(r"^domain\s+(\S+)", text, re.M) or re.search(r"^search\s+(\S+)", text, re.M)
    return match.group(1) if match else ""
