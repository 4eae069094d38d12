# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A kubeconfig on a node. It may embed keys and tokens, so only named fields ever leave this module's objects."""

from __future__ import annotations

import base64
import binascii
import os
from typing import Any, Mapping
from urllib.parse import SplitResult, urlsplit

from .._node.files import PEM_LIMIT, FileProblem, read_file
from . import documents
from .documents import section, text
from .proxies import proxy_for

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
        self.server = self._url("server")
        self.server_name = text(self.cluster, "tls-server-name") or self.server.hostname
        self.verifies = self.cluster.get("insecure-skip-tls-verify") is not True
        self.proxy = self._url("proxy-url") if self.cluster.get("proxy-url") else None

    @classmethod
    def read(cls, path: str) -> Kubeconfig:
        """An empty file counts as missing: the kubelet writes either anew from its bootstrap file."""
        document = documents.read_document(path)
        is_empty = not any(document.get(part) for part in ("clusters", "contexts", "users", "current-context"))
        if is_empty and (document.get("kind") or "Config") == "Config":
            raise FileProblem("missing", f"{path} is empty")
        return cls(path, document)

    @classmethod
    def new(cls, path: str, server: str) -> Kubeconfig:
        document = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "default-cluster", "cluster": {"server": server}}],
            "contexts": [
                {"name": "default-context", "context": {"cluster": "default-cluster", "user": "default-auth"}}
            ],
            "current-context": "default-context",
        }
        return cls(path, document)

    def _entry(self, kind: str, name: object) -> dict[str, Any]:
        entries = self._document.get(f"{kind}s")
        named = (entry for entry in entries if section(entry).get("name") == name) if isinstance(entries, list) else ()
        return section(next(iter(named), None), kind)

    def route_through(self, environment: Mapping[str, str]) -> None:
        """Take the proxy that a kubelet with these variables would."""
        self.environment = environment
        self.proxy = self.proxy or proxy_for(self.server, environment)

    def _url(self, field: str) -> SplitResult:
        given = text(self.cluster, field)
        try:
            url = urlsplit(given if "://" in given else f"https://{given}")
            if url.hostname and url.port != 0:
                return url
        except ValueError:
            pass
        raise FileProblem("invalid", f"{self.path} has no usable {field} in its current cluster")

    @property
    def login(self) -> str:
        """How the kubelet logs in: certificate, token, exec or none."""
        if self.has("client-certificate"):
            return "certificate"
        if self.user.get("exec") or self.user.get("auth-provider"):
            return "exec"
        return "token" if self.user.get("token") or self.user.get("tokenFile") else "none"

    def _holder(self, field: str) -> dict[str, Any]:
        return self.user if field in _CREDENTIALS else self.cluster

    def has(self, field: str) -> bool:
        return any(text(self._holder(field), name) for name in (field, f"{field}-data"))

    def file_of(self, field: str) -> str | None:
        """The file that a field names, unless the data is embedded."""
        holder = self._holder(field)
        if text(holder, f"{field}-data") or not text(holder, field):
            return None
        return os.path.normpath(os.path.join(os.path.dirname(self.path), holder[field]))

    def content_of(self, field: str) -> bytes:
        """Raises FileProblem."""
        path = self.file_of(field)
        if path:
            return read_file(path, PEM_LIMIT)
        embedded = text(self._holder(field), f"{field}-data")
        if not embedded:
            raise FileProblem("missing", f"{self.path} has no {field}")
        try:
            return base64.b64decode(embedded)
        except (binascii.Error, ValueError):
            raise FileProblem("damaged", f"the {field}-data in {self.path} is not base64") from None

    def credential(self) -> bytes | None:
        """The user's certificate and key as PEM, if both can be read."""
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
        """A bootstrap file's way to the cluster, without its token, fit to be written to another folder."""
        named = self.file_of("certificate-authority")
        self.cluster.update({"certificate-authority": named} if named else {})
        return Kubeconfig(self.path, {**self._document, "users": []})

    def point_at(self, pair: str) -> None:
        self.user = dict.fromkeys(_CREDENTIALS, pair)
        name = self._context.setdefault("user", "default-auth")
        users = self._document.get("users")
        others = [entry for entry in users if section(entry).get("name") != name] if isinstance(users, list) else []
        self._document["users"] = [*others, {"name": name, "user": self.user}]

    def trust(self, bundle: bytes) -> None:
        self.cluster.pop("certificate-authority", None)
        self.cluster["certificate-authority-data"] = base64.b64encode(bundle).decode()

    def dump(self) -> bytes:
        return documents.dump(self._document)
