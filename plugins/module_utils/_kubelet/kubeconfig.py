# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A kubeconfig on a node, and the proxy through which the kubelet reaches its server.

A kubeconfig may embed keys and tokens, so no message quotes its content.
"""

from __future__ import annotations

import base64
import ipaddress
import os
from typing import Any, Mapping
from urllib.parse import SplitResult, urlsplit

from .._node.files import PEM_LIMIT, FileProblem, read_file
from . import documents
from .documents import listed, section, text

_CREDENTIALS = ("client-certificate", "client-key")


class Kubeconfig:
    def __init__(self, path: str, document: dict[str, Any]) -> None:
        """Raises FileProblem."""
        self.path, self._document = path, document
        if (document.get("kind") or "Config") != "Config":
            raise FileProblem("invalid", f"{path} is not a kubeconfig: its kind is not Config")
        context = self._entry("context", document.get("current-context"))
        if not context:
            raise FileProblem("invalid", f"{path} has no current context")
        self.cluster = self._entry("cluster", context.get("cluster"))
        if not self.cluster:
            raise FileProblem("invalid", f"{path} lacks the cluster that its current context names")
        self.user = self._entry("user", context.get("user"))
        self._context = context
        self.environment: Mapping[str, str] = {}
        # Without https://, Go leaves out the CA and the login, and speaks plain HTTP.
        self.server = self._url("server", "http")
        self.server_name = text(self.cluster, "tls-server-name") or self.server.hostname or ""
        self.verifies = self.cluster.get("insecure-skip-tls-verify") is not True
        self.proxy = self._url("proxy-url", "https") if self.cluster.get("proxy-url") else None
        self._require_consistent()

    def _require_consistent(self) -> None:
        """Go reads these, and then refuses to use them."""
        for field in ("certificate-authority", *_CREDENTIALS):
            entry = self._section_with(field)
            if text(entry, field) and text(entry, f"{field}-data"):
                raise FileProblem("invalid", f"{self.path} has both {field} and {field}-data, and may have only one")
        if self.has("certificate-authority") and not self.verifies:
            message = f"{self.path} has both certificate-authority and insecure-skip-tls-verify, and may have only one"
            raise FileProblem("invalid", message)

    @classmethod
    def read(cls, path: str) -> Kubeconfig:
        """An empty file counts as missing, since the kubelet writes both anew."""
        document = documents.read_document(path)
        parts = ("clusters", "contexts", "users", "current-context")
        is_empty = not any(document.get(part) for part in parts)
        if is_empty and (document.get("kind") or "Config") == "Config":
            raise FileProblem("missing", f"{path} is empty")
        return cls(path, document)

    @classmethod
    def new(cls, path: str, server: str) -> Kubeconfig:
        context = {"cluster": "default-cluster", "user": "default-auth"}
        document = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "default-cluster", "cluster": {"server": server}}],
            "contexts": [{"name": "default-context", "context": context}],
            "current-context": "default-context",
        }
        return cls(path, document)

    def _entry(self, kind: str, name: object) -> dict[str, Any]:
        for entry in listed(self._document, f"{kind}s"):
            if section(entry).get("name") == name:
                return section(entry, kind)
        return {}

    def use_environment(self, environment: Mapping[str, str]) -> None:
        """Take the proxy that a kubelet with these variables would."""
        self.environment = environment
        self.proxy = self.proxy or proxy_for(self.server, environment)

    def _url(self, field: str, default_scheme: str) -> SplitResult:
        url = _parse_url(text(self.cluster, field), default_scheme)
        if not url:
            raise FileProblem("invalid", f"{self.path} has no usable {field} in its current cluster")
        return url

    @property
    def login(self) -> str:
        """How the kubelet logs in: certificate, token, exec or none."""
        if self.has("client-certificate"):
            return "certificate"
        if self.user.get("exec") or self.user.get("auth-provider"):
            return "exec"
        if self.user.get("token") or self.user.get("tokenFile"):
            return "token"
        return "none"

    def _section_with(self, field: str) -> dict[str, Any]:
        return self.user if field in _CREDENTIALS else self.cluster

    def has(self, field: str) -> bool:
        entry = self._section_with(field)
        return bool(text(entry, field) or text(entry, f"{field}-data"))

    def file_of(self, field: str) -> str | None:
        """Return the file that a field names, unless the data is embedded."""
        entry = self._section_with(field)
        if text(entry, f"{field}-data") or not text(entry, field):
            return None
        return os.path.normpath(os.path.join(os.path.dirname(self.path), entry[field]))

    def content_of(self, field: str) -> bytes:
        """Raises FileProblem."""
        path = self.file_of(field)
        if path:
            return read_file(path, PEM_LIMIT)
        embedded = text(self._section_with(field), f"{field}-data")
        if not embedded:
            raise FileProblem("missing", f"{self.path} has no {field}")
        try:
            return base64.b64decode(embedded)
        except ValueError:
            raise FileProblem("damaged", f"the {field}-data in {self.path} is not base64") from None

    def credential(self) -> bytes | None:
        """Return the user's certificate and key as PEM, if both can be read."""
        try:
            return b"\n".join(map(self.content_of, _CREDENTIALS))
        except FileProblem:
            return None

    def token(self) -> str:
        """Raises FileProblem."""
        if text(self.user, "token") or not text(self.user, "tokenFile"):
            return text(self.user, "token")
        path = os.path.join(os.path.dirname(self.path), self.user["tokenFile"])
        return read_file(path, PEM_LIMIT).decode(errors="replace").strip()

    def without_users(self) -> Kubeconfig:
        """Turn a bootstrap file into a kubeconfig without its token."""
        ca_file = self.file_of("certificate-authority")
        if ca_file:
            # The result may be written to another folder, where a relative path would not hold.
            self.cluster["certificate-authority"] = ca_file
        return Kubeconfig(self.path, {**self._document, "users": []})

    def point_at(self, pair: str) -> None:
        self.user = dict.fromkeys(_CREDENTIALS, pair)
        name = self._context.setdefault("user", "default-auth")
        others = [entry for entry in listed(self._document, "users") if section(entry).get("name") != name]
        self._document["users"] = [*others, {"name": name, "user": self.user}]

    def trust(self, bundle: bytes) -> None:
        self.cluster.pop("certificate-authority", None)
        self.cluster["certificate-authority-data"] = base64.b64encode(bundle).decode()

    def dump(self) -> bytes:
        return documents.dump(self._document)


def proxy_for(server: SplitResult, environment: Mapping[str, str]) -> SplitResult | None:
    """Return the proxy that these variables give, by Go's rules. They differ from urllib's."""
    given = environment.get("HTTPS_PROXY") or environment.get("https_proxy")
    host = (server.hostname or "").lower()
    is_loopback = host == "localhost" or _lies_in(host, "127.0.0.0/8") or _lies_in(host, "::1")
    if not given or is_loopback:
        return None
    exceptions = environment.get("NO_PROXY") or environment.get("no_proxy") or ""
    for entry in map(str.strip, exceptions.lower().split(",")):
        if entry and _is_excepted(host, str(server.port or 443), entry):
            return None
    return _parse_url(given, "http")  # Go ignores a proxy that it cannot parse.


def _parse_url(given: str, default_scheme: str) -> SplitResult | None:
    if "://" not in given:
        given = f"{default_scheme}://{given}"
    try:
        url = urlsplit(given)
        # Reading the port raises if it is no number.
        if url.hostname and url.port != 0:
            return url
    except ValueError:
        pass
    return None


def _lies_in(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False


def _is_excepted(host: str, port: str, entry: str) -> bool:
    """Whether one entry of NO_PROXY covers the server."""
    if entry == "*" or _lies_in(host, entry):
        return True
    name, colon, own_port = entry.rpartition(":")
    if not colon:
        name, own_port = entry, ""
    if own_port not in ("", port):
        return False
    if name.startswith(("*.", ".")):
        return host.endswith(name.lstrip("*"))
    if host == name or host.endswith(f".{name}"):
        return True
    return _lies_in(host, name.strip("[]"))
