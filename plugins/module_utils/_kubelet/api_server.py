# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Talk to the kubelet's API server from the node."""

from __future__ import annotations

import calendar
import json
import re
import ssl
import time
from contextlib import closing
from typing import Any
from urllib.parse import quote, unquote, urlencode

from .._kubernetes.items import PAGE_SIZE, REQUESTS, all_pages, slim
from .._node import x509
from .._node.files import MIB, FileProblem
from .._node.https import ConnectionProblem, Reply, Session, tls_context
from .documents import section
from .exec_plugin import run_plugin
from .kubeconfig import Kubeconfig
from .memory_files import in_memory

# All that a damaged file or a failing server can make a login raise.
UNUSABLE = (ConnectionProblem, FileProblem, OSError, ValueError)
# The review is answered and not stored.
_REVIEW = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
_ACCESS_REVIEW = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
_USUAL_LEASE_SECONDS = 40
_PAGE_LIMIT = 16 * MIB
# Like Go, trust an intermediate CA without its root. Python names this flag only from 3.10.
_PARTIAL_CHAIN = 0x80000


def session_to(kubeconfig: Kubeconfig, context: ssl.SSLContext, timeout: float) -> Session:
    server, via = kubeconfig.server, kubeconfig.proxy
    if via and via.scheme != "http":
        raise ConnectionProblem("tls_hello", "local_limit", f"its {via.scheme} proxy is not a plain HTTP one")
    proxy = via and (via.hostname or "", via.port or 80, unquote(via.username or ""), unquote(via.password or ""))
    return Session(
        server.hostname or "",
        server.port or 443,
        context,
        timeout=timeout,
        proxy=proxy or None,
        server_name=kubeconfig.server_name,
    )


class Login:
    """Each question opens a connection of its own."""

    def __init__(self, kubeconfig: Kubeconfig, session: Session, token: str = "") -> None:
        self._session, self._prefix = session, kubeconfig.server.path.rstrip("/")
        self._headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {token}"} if token else {})}

    @classmethod
    def verified(cls, kubeconfig: Kubeconfig, credential: bytes | None, timeout: float) -> Login:
        """Check the server as the kubelet does. A token goes only to a server that passes."""
        context = tls_context()
        if kubeconfig.has("certificate-authority"):
            trusted = x509.certificates(kubeconfig.content_of("certificate-authority"))
            context = tls_context(trusted=x509.to_pem(trusted))
            context.verify_flags |= _PARTIAL_CHAIN
        elif kubeconfig.verifies:
            context = ssl.create_default_context()
        token = kubeconfig.token()
        if kubeconfig.login == "exec":
            token, credential = run_plugin(kubeconfig, timeout)
        if credential:
            with in_memory(credential) as file:
                context.load_cert_chain(file.path, password=b"")
        return cls(kubeconfig, session_to(kubeconfig, context, timeout), token if context.check_hostname else "")

    def identity(self) -> dict[str, Any]:
        """The server's `status` and `time`, and the `user` that it takes the client for."""
        with closing(self._session):
            reply = self._send("POST", _REVIEW, b"{}")
            if reply.status == 404:
                # 1.27 permits the review and does not serve it. To list reviews is forbidden in every version.
                reply = self._send("GET", _REVIEW)
        answer = _mapping(reply)
        try:
            # Before 1.28 the review is forbidden, in words that name the user.
            forbidden = re.search(r'User "([^"]+)" cannot', answer.get("message", ""))
            user = forbidden.group(1) if forbidden else answer["status"]["userInfo"]["username"]
        except (LookupError, TypeError):
            user = None
        return {"status": reply.status, "user": user if isinstance(user, str) else None, "time": reply.time}

    def node_status(self, name: str) -> dict[str, Any]:
        """What the cluster knows of a node: its `addresses`, and for how long its kubelet has been `silent`."""
        with closing(self._session):
            node = self._send("GET", f"/api/v1/nodes/{quote(name, safe='')}")
            lease = self._send("GET", f"{_LEASES}/{quote(name, safe='')}")
        status, spec = section(_mapping(node), "status"), section(_mapping(lease), "spec")
        ready = [each for each in _entries(status, "conditions") if each.get("type") == "Ready"]
        # A kubelet that has just registered makes its Lease only ten seconds later.
        signs = [spec.get("renewTime"), *(each.get("lastHeartbeatTime") for each in ready)]
        # The kubelet wrote them by its own clock, which may have been set since.
        clocks = [time.time(), *([lease.time["date"] + 0.5] if lease.time else [])]
        silences = [abs(now - moment) for now in clocks for moment in map(_moment, signs) if moment]
        duration = spec.get("leaseDurationSeconds")
        return {
            "status": node.status,
            "addresses": [str(each.get("address")) for each in _entries(status, "addresses")],
            "silent": min(silences, default=None),
            "lease_seconds": duration if isinstance(duration, int) else _USUAL_LEASE_SECONDS,
        }

    def may_create_requests(self) -> bool:
        wanted = {"group": "certificates.k8s.io", "resource": "certificatesigningrequests", "verb": "create"}
        with closing(self._session):
            reply = self._send("POST", _ACCESS_REVIEW, json.dumps({"spec": {"resourceAttributes": wanted}}).encode())
        return section(_mapping(reply), "status").get("allowed") is not False

    def requests(self) -> list[dict[str, Any]]:
        with closing(self._session):
            return [slim(item) for item in all_pages(self._page) if isinstance(item, dict)]

    def _page(self, token: str | None) -> dict[str, Any]:
        reply = self._send("GET", f"{REQUESTS}?{urlencode({'limit': PAGE_SIZE, 'continue': token or ''})}")
        page = _mapping(reply)
        if reply.status != 200 or "items" not in page:
            raise ConnectionProblem("http", "refused", f"the list of requests was answered with {reply.status}")
        return page

    def _send(self, method: str, path: str, body: bytes = b"") -> Reply:
        return self._session.request(method, self._prefix + path, self._headers, body, limit=_PAGE_LIMIT)


def _mapping(reply: Reply) -> dict[str, Any]:
    try:
        answer = json.loads(reply.body)
    except (ValueError, RecursionError):
        return {}
    return answer if isinstance(answer, dict) else {}


def _entries(mapping: dict[str, Any], key: str) -> list[dict[str, Any]]:
    listed = mapping.get(key)
    return [section(each) for each in listed] if isinstance(listed, list) else []


def _moment(text: object) -> float | None:
    match = re.fullmatch(r"(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)(\.\d+)?Z", str(text))
    return calendar.timegm(tuple(map(int, match.groups()[:6]))) + float(match[7] or 0) if match else None
