# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The node's part in a kubelet's repair. The controller has decided what to do; each method is one step."""

from __future__ import annotations

import os
import time
from typing import Any, Mapping

from .._kubernetes.items import NODE_PREFIX
from .._node import journal, keys, material, x509
from .._node.files import PEM_LIMIT, FileProblem, read_file
from .._node.folders import Content, RepairError
from .._node.quarantine import Quarantine
from . import liveness, pairs, service
from .api_server import Login
from .arguments import JOURNAL_NAME
from .kubeconfig import Kubeconfig
from .layouts import Setup, find_setup
from .new_request import make_key_and_request

_STORE_SECONDS = 60


def current_fingerprint(setup: Setup, kind: str) -> str | None:
    found = material.summaries(material.certificate_file(pairs.link_target(setup, kind) or setup.link(kind)))
    return found[0]["fingerprint"] if found else None


class Repair:
    name = JOURNAL_NAME

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        setup = find_setup(arguments)
        if setup is None:
            raise RepairError("The kubelet's configuration is gone since it was examined.", hold="plan_changed")
        self._setup, self._params = setup, arguments
        self.root = journal.root_beside(setup.cert_dir)

    def require_unchanged(self) -> None:
        if any(current_fingerprint(self._setup, kind) != seen for kind, seen in self._params["expected"].items()):
            raise RepairError("The kubelet's certificate changed after it was examined.", hold="plan_changed")

    def quarantine(self, store: Quarantine) -> dict[str, Any]:
        """Do all that can fail on the node while the cluster and the kubelet's files are still untouched."""
        if self._params["will_restart"]:
            service.restart_command(self._params["restart_command"])
        if not self._params["starts_own_server"]:
            self._login(self._wanted_kubeconfig(), None).identity()
        rewritten = [self._setup.kubeconfig] if self._params["point_kubeconfig"] or self._params["bundle"] else []
        store.require_room([self._setup.link("client"), *rewritten], {})
        if not self._params["new_key"]:
            return {"changed": False}
        key, request = make_key_and_request(self._params["name"])
        store.keep(journal.NEW_KEY, key)
        return {"changed": True, "request": request.decode(), "quarantine": store.path}

    def install(self, store: Quarantine) -> dict[str, Any]:
        changes: dict[str, Content | None] = {}
        if self._params["certificate"]:
            pair = _pair(self._params["certificate"].encode(), store.kept(journal.NEW_KEY))
            if not self._params["starts_own_server"]:
                self._require_accepted(self._login(self._wanted_kubeconfig(), pair))
            changes.update(self._stored("client", pair))
        for kind, path in self._params["relink"].items():
            link = self._setup.link(kind)
            changes.update(self._stored(kind, read_file(link, PEM_LIMIT)) if path == link else {link: _link_to(path)})
        if self._params["discard_serving"]:
            changes[self._setup.link("serving")] = None
        if self._params["point_kubeconfig"] or self._params["bundle"]:
            changes[os.path.realpath(self._setup.kubeconfig)] = Content(self._wanted_kubeconfig().dump(), 0o600)
        if self._params["replace_client_ca"] and self._setup.client_ca:
            changes[os.path.realpath(self._setup.client_ca)] = Content(self._params["bundle"].encode())
        files = store.replace(changes)
        return {"changed": bool(files), "files": files, "quarantine": store.path if files else None}

    def restart(self, store: Quarantine) -> dict[str, Any]:
        """Also tells the API server's time just before: a request made earlier is for a key that is now lost."""
        before = None
        if not self._params["starts_own_server"]:
            before = self._login(self._wanted_kubeconfig(), None).identity()["time"]
        restarted_at, began = before["date"] if before else int(time.time()), liveness.uptime()
        service.restart(service.restart_command(self._params["restart_command"]))
        return {"changed": True, "restarted_at": restarted_at, "restart_uptimes": [began, liveness.uptime()]}

    def prove(self, store: Quarantine) -> dict[str, Any]:
        """Log in with the kubelet's own files, checking the server as it does, and see the kubelet itself report."""
        kubeconfig = Kubeconfig.read(self._setup.kubeconfig)
        kubeconfig.route_through(self._setup.environment)
        login = self._login(kubeconfig, pairs.client_credential(self._setup, kubeconfig))

        def node_status() -> dict[str, Any]:
            if kubeconfig.login == "certificate":
                self._require_accepted(login)
            return login.node_status(self._params["name"])

        liveness.await_comeback(
            lambda: find_setup(self._params) or self._setup, node_status, self._params["restart_uptimes"]
        )
        if self._params["serving_fingerprint"]:
            self._await_serving(self._params["serving_fingerprint"])
        return {"changed": False}

    def _require_accepted(self, login: Login) -> None:
        answer, user = login.identity(), NODE_PREFIX + self._params["name"]
        if answer["user"] != user:
            seen = f"takes it for {answer['user']}" if answer["user"] else f"answers HTTP {answer['status']}"
            raise RepairError(f"The API server does not accept the node as {user}: it {seen}.")

    def _await_serving(self, fingerprint: str) -> None:
        deadline = time.monotonic() + _STORE_SECONDS
        while current_fingerprint(self._setup, "serving") != fingerprint:
            if time.monotonic() > deadline:
                raise RepairError(
                    f"The kubelet did not collect its serving certificate within {_STORE_SECONDS} s. Is it running?"
                )
            time.sleep(0.2)

    def _stored(self, kind: str, pair: bytes) -> dict[str, Content]:
        """A dated file and the link to it, as the kubelet's own rotation leaves them."""
        dated = self._setup.prefix(kind) + time.strftime("%Y-%m-%d-%H-%M-%S.pem")
        return {dated: Content(pair, 0o600), self._setup.link(kind): _link_to(dated)}

    def _wanted_kubeconfig(self) -> Kubeconfig:
        """The kubeconfig as the repair leaves it. A lost one is made from the bootstrap file, or from nothing."""
        setup = self._setup
        try:
            kubeconfig = Kubeconfig.read(setup.kubeconfig)
        except FileProblem as problem:
            if problem.state != "missing":
                raise
            if self._params["server"]:
                kubeconfig = Kubeconfig.new(setup.kubeconfig, self._params["server"])
            else:
                kubeconfig = Kubeconfig.read(setup.bootstrap or setup.kubeconfig).without_users()
        kubeconfig.route_through(setup.environment)
        if self._params["point_kubeconfig"]:
            kubeconfig.point_at(setup.link("client"))
        if self._params["bundle"]:
            kubeconfig.trust(self._params["bundle"].encode())
        return kubeconfig

    def _login(self, kubeconfig: Kubeconfig, credential: bytes | None) -> Login:
        return Login.verified(kubeconfig, credential, self._params["timeout"])


def _pair(certificate: bytes, key: bytes) -> bytes:
    if x509.certificate_summary(x509.certificates(certificate)[0])["key_sha256"] != keys.key_sha256(key):
        raise RepairError("The issued certificate is not for the key that this node made.")
    return certificate.rstrip() + b"\n" + key


def _link_to(path: str) -> Content:
    # Relative, so that it also holds for a kubelet that sees the folder under another name.
    return Content(os.fsencode(os.path.basename(path)), link=True)
