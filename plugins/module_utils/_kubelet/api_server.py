# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Talk to the kubelet's API server from the node."""

from __future__ import annotations

import json
import re
import ssl
import time
from contextlib import closing, suppress
from typing import Any
from urllib.parse import quote, unquote, urlencode

from .._kubernetes.items import PAGE_SIZE, REQUESTS, Item, all_pages, parse_time, slim
from .._node import x509
from .._node.connection_problem import ConnectionProblem
from .._node.files import MIB, FileProblem
from .._node.https import Reply, Session, tls_context
from .._node.tls import VerifyingContext
from .documents import listed, section, text
from .evidence import LoginAnswer, NodeStatus
from .exec_plugin import run_plugin
from .kubeconfig import Kubeconfig
from .memory_files import load_credential

# A damaged file or a failing server can make a login raise any of these.
UNUSABLE = (ConnectionProblem, FileProblem, OSError, ValueError)
# The server answers these reviews without storing them, so they change nothing.
_REVIEW = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
_ACCESS_REVIEW = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
_USUAL_LEASE_SECONDS = 40
_MACHINE_IDS = {"bootID": "/proc/sys/kernel/random/boot_id", "machineID": "/etc/machine-id"}
_PAGE_LIMIT = 16 * MIB
# Like Go, trust an intermediate CA without its root. Python names this flag only from 3.10.
_PARTIAL_CHAIN = 0x80000


def session_to(kubeconfig: Kubeconfig, context: ssl.SSLContext, timeout: float) -> Session:
    server, via = kubeconfig.server, kubeconfig.proxy
    if via and via.scheme != "http":
        raise ConnectionProblem("tls_hello", "local_limit", f"its {via.scheme} proxy is not a plain HTTP one")
    proxy = None
    if via:
        user, password = unquote(via.username or ""), unquote(via.password or "")
        proxy = (via.hostname or "", via.port or 80, user, password)
    return Session(
        server.hostname or "",
        server.port or 443,
        context,
        timeout=timeout,
        proxy=proxy,
        server_name=kubeconfig.server_name,
    )


class Login:
    """A login at the API server. Each public method opens a connection of its own."""

    def __init__(self, kubeconfig: Kubeconfig, session: Session, token: str = "") -> None:
        self._session = session
        self._prefix = kubeconfig.server.path.rstrip("/")
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"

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
            load_credential(context, credential)
        if not context.check_hostname:
            token = ""
        if isinstance(context, VerifyingContext):
            context.admits_short_keys = not token  # Go takes such a server, so the kubelet works with it.
        return cls(kubeconfig, session_to(kubeconfig, context, timeout), token)

    def identity(self) -> LoginAnswer:
        with closing(self._session):
            reply = self._send("POST", _REVIEW, b"{}")
            if reply.status == 404:
                # Kubernetes 1.27 permits the review but does not serve it. Listing reviews is
                # forbidden in every version, and the refusal names the user.
                reply = self._send("GET", _REVIEW)
        return {"status": reply.status, "user": _user_in(_json_object(reply)), "time": reply.time}

    def node_status(self, name: str) -> NodeStatus:
        with closing(self._session):
            node = self._send("GET", f"/api/v1/nodes/{quote(name, safe='')}")
            lease = self._send("GET", f"{_LEASES}/{quote(name, safe='')}")
        status = section(_json_object(node), "status")
        lease_spec = section(_json_object(lease), "spec")
        heartbeats = [lease_spec.get("renewTime")]
        # A kubelet that has just registered makes its Lease only ten seconds later.
        for condition in map(section, listed(status, "conditions")):
            if condition.get("type") == "Ready":
                heartbeats.append(condition.get("lastHeartbeatTime"))
        duration = lease_spec.get("leaseDurationSeconds")
        machine = section(status, "nodeInfo")
        return {
            "name": name,
            "version": text(machine, "kubeletVersion"),
            "is_other_machine": _is_other_machine(machine),
            "status": node.status,
            "addresses": [text(section(entry), "address") for entry in listed(status, "addresses")],
            "silent": _seconds_since(heartbeats, lease),
            "lease_seconds": duration if isinstance(duration, int) else _USUAL_LEASE_SECONDS,
        }

    def may_create_requests(self) -> bool:
        attributes = {
            "group": "certificates.k8s.io",
            "resource": "certificatesigningrequests",
            "verb": "create",
        }
        review = json.dumps({"spec": {"resourceAttributes": attributes}})
        with closing(self._session):
            reply = self._send("POST", _ACCESS_REVIEW, review.encode())
        return section(_json_object(reply), "status").get("allowed") is not False

    def requests(self) -> list[Item]:
        with closing(self._session):
            return [slim(item) for item in all_pages(self._page) if isinstance(item, dict)]

    def _page(self, token: str | None) -> dict[str, Any]:
        query = urlencode({"limit": PAGE_SIZE, "continue": token or ""})
        reply = self._send("GET", f"{REQUESTS}?{query}")
        page = _json_object(reply)
        if reply.status != 200 or "items" not in page:
            raise ConnectionProblem("http", "refused", f"the list of requests was answered with {reply.status}")
        return page

    def _send(self, method: str, path: str, body: bytes = b"") -> Reply:
        return self._session.request(method, self._prefix + path, self._headers, body, limit=_PAGE_LIMIT)


def _is_other_machine(node_info: dict[str, Any]) -> bool:
    """A clone may have its original's machine id, and a container has its host's boot id."""
    for field, path in _MACHINE_IDS.items():
        with suppress(OSError), open(path, encoding="ascii", errors="replace") as stream:
            own, reported = stream.read(100).strip(), text(node_info, field)
            if own and reported and own != reported:
                return True
    return False


def _json_object(reply: Reply) -> dict[str, Any]:
    try:
        return section(json.loads(reply.body))
    except (ValueError, RecursionError):
        return {}


def _user_in(answer: dict[str, Any]) -> str | None:
    try:
        # Before Kubernetes 1.28 the review is forbidden, in words that name the user.
        forbidden = re.search(r'User "([^"]+)" cannot', answer.get("message", ""))
        if forbidden:
            return forbidden.group(1)
        user = answer["status"]["userInfo"]["username"]
    except (LookupError, TypeError):
        return None
    return user if isinstance(user, str) else None


def _seconds_since(heartbeats: list[Any], reply: Reply) -> float | None:
    # The kubelet wrote the times by its own clock, which may have been set since. So the server's
    # clock counts too.
    clocks = [time.time()]
    if reply.time:
        clocks.append(reply.time["date"] + 0.5)
    ages = []
    for heartbeat in map(parse_time, heartbeats):
        if heartbeat:
            ages += [abs(now - heartbeat) for now in clocks]
    return min(ages, default=None)
