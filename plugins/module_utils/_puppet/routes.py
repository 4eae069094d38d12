# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which servers the agent tries, and through which proxy."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from .values import Values

if TYPE_CHECKING:
    from .evidence import Route


class Proxy(NamedTuple):
    host: str
    port: int
    user: str | None
    password: str | None


def server_routes(values: Values) -> list[Route]:
    """Empty when DNS chooses the server. The agent never falls back from server_list to server."""
    if values.text("use_srv_records") == "true":
        return []
    return _listed(values) or [{"host": values.text("server"), "port": server_port(values)}]


def ca_routes(values: Values) -> list[Route]:
    """SRV records outrank ca_server, which outranks server_list."""
    if values.text("use_srv_records") == "true":
        return []
    if values.words("server_list") and not values.is_set("ca_server"):
        return _listed(values)
    number = values.number("ca_port") if values.is_set("ca_port") else server_port(values)
    return [{"host": values.text("ca_server"), "port": number}]


def server_port(values: Values) -> int:
    return values.number("serverport" if values.is_set("serverport") else "masterport")


def _listed(values: Values) -> list[Route]:
    entries = (word.partition(":") for word in values.words("server_list"))
    return [
        {"host": host, "port": values.number("server_list", port) if port else server_port(values)}
        for host, dummy, port in entries
    ]


def configured_proxy(values: Values) -> Proxy | None:
    """The environment beats puppet.conf, part by part. Puppet reads http_proxy for HTTPS too."""
    try:
        url = urlsplit(os.environ.get("http_proxy", os.environ.get("HTTP_PROXY", "")))
        port = url.port or {"http": 80, "https": 443}.get(url.scheme)
    except ValueError:
        url, port = urlsplit(""), None
    host = url.hostname or _unless_none(values, "http_proxy_host")
    if not host:
        return None
    user = _unless_none(values, "http_proxy_user")
    password = _unless_none(values, "http_proxy_password") if user else None
    return Proxy(host, port or values.number("http_proxy_port"), url.username or user, url.password or password)


def proxy_exceptions(values: Values) -> list[str]:
    listed = os.environ.get("no_proxy", os.environ.get("NO_PROXY", _unless_none(values, "no_proxy") or ""))
    return [word.strip() for word in listed.split(",") if word.strip()]


def is_excepted(host: str, port: int, exceptions: list[str]) -> bool:
    """Puppet matches the end of the name, even inside a label: example.com also covers myexample.com."""
    for exception in exceptions:
        suffix, dummy, only_port = exception.partition(":")
        pattern = "*" + suffix.replace("[", "[[]").replace("?", "[?]")
        if only_port in ("", str(port)) and fnmatchcase(host, pattern):
            return True
    return False


def _unless_none(values: Values, name: str) -> str | None:
    return None if values.text(name) == "none" else values.text(name)
