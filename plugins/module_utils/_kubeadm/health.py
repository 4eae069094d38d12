# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Prove that components are new processes, which work with the files that they now have."""

from __future__ import annotations

import glob
import json
import os
import re
import time
from contextlib import suppress
from typing import Collection
from urllib.parse import quote

from .._kubelet.documents import section
from .._kubelet.log import read_end, without_secrets
from .._node import material
from .._node.connection_problem import ConnectionProblem
from .._node.files import FileProblem
from .._node.folders import RepairError
from .._node.https import Reply
from .components import API_SERVER, ETCD, Component
from .etcd import Etcd
from .layout import Layout, Leaf
from .probe import is_refused, other_certificate_served

_POLL_SECONDS = 0.5
# The kubelet's pauses between these many starts add up to half a minute.
_TRIES = 3
# The kubelet forgets its back-off once a container has run this long.
_BACK_OFF_RESET_SECONDS = 600
_POD_LOGS = "/var/log/pods"
_CANNOT_START_PODS = re.compile("container runtime is down|PLEG is not healthy|stopped posting")
_NOT_RESTARTED = "was not restarted: its old process still runs"
# These are the marks of klog, of cobra, and of etcd's two loggers.
_ERROR = re.compile(
    r'(?:\b[EF]\d{4} [^\]]*\] |\bError: |\bpanic: |\b[CEW] \| |"level":"(?:warn|error|fatal|panic)",)(.*)'
)
_UNUSABLE = (ConnectionProblem, FileProblem, OSError)


class Health:
    def __init__(self, layout: Layout, timeout: float) -> None:
        self._layout, self._timeout = layout, timeout
        self._first_renewals: dict[str, object] = {}

    def is_new(self, name: str) -> bool:
        """Whether it runs, and has started since its files were last replaced."""
        paths = [path for leaf in self._layout.leaves_of(name) for path in leaf.files()]
        changes = [change for change in map(os.path.getctime, paths) if change <= time.time()]
        started = self._layout.components[name].started()
        return started is not None and started > max(changes, default=0)

    def prove(
        self,
        names: Collection[str],
        *,
        seconds: float,
        may_be_old: Collection[str] = (),
        with_leases: bool = False,
        may_exit: bool = False,
    ) -> None:
        """Raises RepairError for the first that has not passed in that time, or that keeps exiting and may not."""
        began, starts = time.monotonic(), {name: _restart_count(name) for name in names}
        while True:
            problems = {name: self._problem(name, may_be_old=name in may_be_old) for name in names}
            if with_leases:
                problems = {name: problem or self._lease_problem(name) for name, problem in problems.items()}
            failing = [name for name in names if problems[name]]
            if not failing:
                return
            name, waited = failing[0], time.monotonic() - began
            is_crash_looping = not may_exit and _restart_count(name) - starts[name] > _TRIES
            if is_crash_looping or waited > seconds:
                message = f"After {waited:.0f} s, {name} {'keeps exiting' if is_crash_looping else problems[name]}."
                # What an old process once complained of is not why it still runs.
                error = None if problems[name] == _NOT_RESTARTED else _last_error(name)
                raise RepairError(f"{message} Its last error: {error.rstrip('.')}." if error else message)
            time.sleep(_POLL_SECONDS)

    def _problem(self, name: str, *, may_be_old: bool) -> str | None:
        if self._layout.components[name].started() is None:
            return "does not run"
        if not may_be_old and not self.is_new(name):
            return _NOT_RESTARTED
        return self.malfunction(name)

    def runtime_problem(self, node: str) -> str | None:
        """Return what the Node says, if that shows that no container would be started on it."""
        for login in self._logins():
            with suppress(*_UNUSABLE, ValueError):
                reply = self._get(f"/api/v1/nodes/{quote(node, safe='')}", login)
                for condition in section(json.loads(reply.body), "status").get("conditions", ()):
                    if condition.get("type") == "Ready":
                        message = condition.get("message", "")
                        return message if _CANNOT_START_PODS.search(message) else None
        return None

    def malfunction(self, name: str) -> str | None:
        """Say why a component does not work, or not with its files."""
        component = self._layout.components[name]
        try:
            if name not in (ETCD, API_SERVER):
                return self._controller_problem(component)
            if other_certificate_served(self._layout, component, self._timeout):
                return "does not serve the certificate in its file"
            return Etcd(self._layout, self._timeout).problem() if name == ETCD else self._api_server_problem()
        except _UNUSABLE as error:
            return f"does not answer ({error})"

    def is_ready(self) -> bool:
        """Whether the API server says so to anybody, since some logins may have ended."""
        for leaf in (None, *self._logins()):
            with suppress(*_UNUSABLE):
                if self._get("/readyz", leaf).status == 200:
                    return True
        return False

    def _logins(self) -> list[Leaf]:
        """An administrator's certificate from another CA is not renewed, so its refusal would prove nothing."""
        known = material.certificate_file(self._layout.leaves["apiserver-kubelet-client"].path)
        issuers = {each["issuer"] for each in material.summaries(known)}
        logins = []
        for leaf in self._layout.leaves.values():
            pair = leaf.describe() if leaf.is_kubeconfig else None
            if pair and (leaf.component or any(each["issuer"] in issuers for each in material.summaries(pair["cert"]))):
                logins.append(leaf)
        return logins

    def _api_server_problem(self) -> str | None:
        for leaf in self._logins():
            reply = self._get("/readyz", leaf)
            if reply.status == 401:
                return f"does not accept {leaf.path}"
            if reply.status != 200:
                failed = re.findall(r"^\[-\](\S+)", reply.body.decode(errors="replace"), re.MULTILINE)
                return f"is not ready ({', '.join(failed[:5]) or f'HTTP {reply.status}'})"
        return None

    def _controller_problem(self, component: Component) -> str | None:
        if not component.endpoint:
            return None
        status = component.endpoint.get("/healthz", None, self._timeout).status
        if status != 200:
            return f"answers {status} for /healthz"
        return "is refused by the API server" if is_refused(component, self._timeout) else None

    def _lease_problem(self, component_name: str) -> str | None:
        """The lease is read with the component's own login. Its holder may be on another node."""
        component = self._layout.components[component_name]
        flags = component.flags
        if component.name in (ETCD, API_SERVER) or flags.get("leader-elect") == "false":
            return None
        namespace = quote(flags.get("leader-elect-resource-namespace", "kube-system"))
        name = quote(flags.get("leader-elect-resource-name", component.name))
        [login] = self._layout.leaves_of(component.name)
        if not login.describe():
            return None  # It logs in with a token, which is not for us to send.
        try:
            reply = self._get(f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}", login)
            renewed = section(json.loads(reply.body), "spec").get("renewTime")
        except (*_UNUSABLE, ValueError) as error:
            return f"cannot read its lease ({error})"
        if reply.status == 404 and "config" in flags:
            return None  # A scheduler's configuration file may name another lease, or none.
        if reply.status != 200:
            return f"cannot read its lease (HTTP {reply.status})"
        has_advanced = self._first_renewals.setdefault(component.name, renewed) != renewed
        return None if has_advanced else "has no leader: its lease does not advance"

    def _get(self, path: str, login: Leaf | None) -> Reply:
        """Ask this node's own API server. The kubeconfigs may name a load balancer."""
        endpoint = self._layout.components[API_SERVER].endpoint
        if not endpoint:
            raise ConnectionProblem("connect", "refused", "it has no --secure-port")
        credential = self._layout.credential(login.name) if login else None
        return endpoint.get(path, credential, self._timeout)


def _logs(name: str) -> list[str]:
    """The kubelet keeps each container's log here, whatever the runtime. The newest comes first."""
    times = {}
    for path in glob.glob(f"{_POD_LOGS}/kube-system_{name}-*/{name}/[0-9]*.log"):
        with suppress(OSError):
            times[path] = os.path.getmtime(path)
    return sorted(times, key=times.__getitem__, reverse=True)


def keeps_exiting(name: str) -> bool:
    """Whether its last container ended so soon after the one before that the kubelet backs off."""
    logs = _logs(name)[:2]
    with suppress(OSError):
        if len(logs) == 2 and os.path.dirname(logs[0]) == os.path.dirname(logs[1]):
            return os.path.getmtime(logs[0]) - os.path.getmtime(logs[1]) < _BACK_OFF_RESET_SECONDS
    return False


def _restart_count(name: str) -> int:
    return next((int(os.path.basename(path).split(".")[0]) for path in _logs(name)), 0)


def _last_error(name: str) -> str | None:
    """The newest container may not have failed yet."""
    for path in _logs(name)[:2]:
        errors = _ERROR.findall(read_end(path))
        if errors:
            return without_secrets(errors[-1])
    return None
