# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The proxy that a kubelet takes from its environment. The rules are Go's, which differ from urllib's."""

from __future__ import annotations

import ipaddress
from typing import Mapping
from urllib.parse import SplitResult, urlsplit


def proxy_for(server: SplitResult, environment: Mapping[str, str]) -> SplitResult | None:
    given = environment.get("HTTPS_PROXY") or environment.get("https_proxy")
    exceptions = environment.get("NO_PROXY") or environment.get("no_proxy") or ""
    host, port = (server.hostname or "").lower(), str(server.port or 443)
    if not given or host == "localhost" or _lies_in(host, "127.0.0.0/8") or _lies_in(host, "::1"):
        return None
    if any(_is_excepted(host, port, entry.strip().lower()) for entry in exceptions.split(",") if entry.strip()):
        return None
    try:
        proxy = urlsplit(given if "://" in given else f"http://{given}")
        return proxy if proxy.hostname and proxy.port != 0 else None
    except ValueError:
        return None  # Go ignores a proxy that it cannot parse.


def _lies_in(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False


def _is_excepted(host: str, port: str, entry: str) -> bool:
    if entry == "*" or _lies_in(host, entry):
        return True
    name, colon, own_port = entry.rpartition(":")
    if not colon:
        name, own_port = entry, ""
    if own_port not in ("", port):
        return False
    if name.startswith(("*.", ".")):
        return host.endswith(name.lstrip("*"))
    return host == name or host.endswith(f".{name}") or _lies_in(host, name.strip("[]"))
