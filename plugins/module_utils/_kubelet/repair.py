# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The node's steps in a kubelet's repair. The controller has decided which to take."""

from __future__ import annotations

import os
import shlex
import time

from .._kubernetes.items import NODE_PREFIX
from .._node import journal, keys, material, programs, x509
from .._node.files import PEM_LIMIT, FileProblem, read_file
from .._node.folders import Content, RepairError, placeholder
from .._node.quarantine import Quarantine
from . import liveness, pairs
from .api_server import Login
from .arguments import JOURNAL_NAME, KubeletArguments, KubeletResult
from .evidence import NodeStatus
from .flags import unit_path
from .kubeconfig import Kubeconfig
from .layouts import Setup, find_setup
from .new_request import make_key_and_request

_RESTART_TIMEOUT = 120
# The kubelet has this long to store a serving certificate once it is issued.
_STORE_SECONDS = 60
# This is room for a key, its certificate and a chain.
_PAIR_BYTES = 8192


def _current_fingerprint(setup: Setup, kind: str) -> str | None:
    path = pairs.link_target(setup, kind) or setup.link(kind)
    summaries = material.summaries(material.certificate_file(path))
    return summaries[0]["fingerprint"] if summaries else None


class Repair:
    name = JOURNAL_NAME

    def __init__(self, arguments: KubeletArguments) -> None:
        setup = find_setup(arguments)
        if setup is None:
            raise RepairError("The kubelet's configuration is gone since it was examined.", hold="plan_changed")
        self._setup, self._params = setup, arguments
        self.root = journal.root_beside(setup.cert_dir)

    def require_unchanged(self) -> None:
        for kind, fingerprint in self._params["expected"].items():
            if _current_fingerprint(self._setup, kind) != fingerprint:
                message = "The kubelet's certificate changed after it was examined."
                raise RepairError(message, hold="plan_changed")

    def quarantine(self, store: Quarantine) -> KubeletResult:
        """Do all that can fail on the node, before the cluster or the kubelet is changed."""
        if self._params["will_restart"]:
            _restart_command(self._params["restart_command"])
        if not self._params["starts_own_server"]:
            self._login(self._wanted_kubeconfig(), None).identity()
        store.rehearse(self._changes(placeholder(_PAIR_BYTES).data if self._params["new_key"] else None))
        if not self._params["new_key"]:
            return {"changed": False}
        key, request = make_key_and_request(self._params["name"])
        store.keep(journal.NEW_KEY, key)
        return {"changed": True, "request": request.decode(), "quarantine": store.path}

    def install(self, store: Quarantine) -> KubeletResult:
        pair = None
        if self._params["certificate"]:
            pair = _pair(self._params["certificate"].encode(), store.kept(journal.NEW_KEY))
            if not self._params["starts_own_server"]:
                self._require_authorised(self._login(self._wanted_kubeconfig(), pair))
        files = store.replace(self._changes(pair))
        return {"changed": bool(files), "files": files, "quarantine": store.path if files else None}

    def restart(self, store: Quarantine) -> KubeletResult:
        """Also return the API server's time, since the key of any earlier request is now lost."""
        server_time = None
        if not self._params["starts_own_server"]:
            server_time = self._login(self._wanted_kubeconfig(), None).identity()["time"]
        restarted_at = server_time["date"] if server_time else int(time.time())
        began = liveness.uptime()
        output = programs.run_command(_restart_command(self._params["restart_command"]), timeout=_RESTART_TIMEOUT)
        if not output.succeeded:
            raise RepairError(f"The kubelet's restart {output.summary}.")
        ended = liveness.uptime()
        return {"changed": True, "restarted_at": restarted_at, "restart_uptimes": [began, ended]}

    def prove(self, store: Quarantine) -> KubeletResult:
        """Log in with the kubelet's own files, and wait for the kubelet itself to report."""
        kubeconfig = Kubeconfig.read(self._setup.kubeconfig)
        kubeconfig.use_environment(self._setup.environment)
        login = self._login(kubeconfig, pairs.client_credential(self._setup, kubeconfig))

        def current_setup() -> Setup:
            return find_setup(self._params) or self._setup

        def node_status() -> NodeStatus:
            if kubeconfig.login == "certificate":
                self._require_accepted(login)
            return login.node_status(self._params["name"])

        liveness.await_comeback(current_setup, node_status, self._params["restart_uptimes"])
        if self._params["serving_fingerprint"]:
            self._await_serving(self._params["serving_fingerprint"])
        return {"changed": False}

    def _changes(self, new_pair: bytes | None) -> dict[str, Content | None]:
        """Return the files in the order of their change: a pair, its link, and then what names the link."""
        setup, params = self._setup, self._params
        changes: dict[str, Content | None] = {}
        if new_pair:
            changes.update(self._stored("client", new_pair))
        for kind, path in params["relink"].items():
            link = setup.link(kind)
            if path == link:
                # The good pair is a regular file in the link's place.
                changes.update(self._stored(kind, read_file(link, PEM_LIMIT)))
            else:
                changes[link] = _link_to(path)
        if params["discard_serving"]:
            changes[setup.link("serving")] = None
        if params["discard_self_signed"]:
            changes.update(dict.fromkeys(setup.self_signed_files))
        # After a cut, only a kubeconfig that still has the old CA makes the next run install the new one.
        if params["replace_client_ca"] and params["bundle"] and setup.client_ca:
            changes[os.path.realpath(setup.client_ca)] = Content(params["bundle"].encode())
        if params["point_kubeconfig"] or params["bundle"]:
            kubeconfig = self._wanted_kubeconfig().dump()
            changes[os.path.realpath(setup.kubeconfig)] = Content(kubeconfig, 0o600)
        return changes

    def _require_accepted(self, login: Login) -> None:
        answer = login.identity()
        user = NODE_PREFIX + self._params["name"]
        if answer["user"] == user:
            return
        refusal = f"The API server does not accept the node as {user}"
        if answer["user"]:
            raise RepairError(f"{refusal}: it takes it for {answer['user']}.")
        raise RepairError(f"{refusal}: it answers HTTP {answer['status']}.")

    def _require_authorised(self, login: Login) -> None:
        """A cluster whose kubelets share one login may give a node's own no rights."""
        self._require_accepted(login)
        if login.node_status(self._params["name"])["status"] == 403:
            raise RepairError("The API server forbids the new certificate its own Node. Is the Node authorizer on?")

    def _await_serving(self, fingerprint: str) -> None:
        deadline = time.monotonic() + _STORE_SECONDS
        while _current_fingerprint(self._setup, "serving") != fingerprint:
            if time.monotonic() > deadline:
                raise RepairError(
                    f"The kubelet did not collect its serving certificate within {_STORE_SECONDS} s. Is it running?"
                )
            time.sleep(0.2)

    def _stored(self, kind: str, pair: bytes) -> dict[str, Content]:
        """Return a dated file and the link to it, as the kubelet's own rotation leaves them."""
        dated = self._setup.prefix(kind) + time.strftime("%Y-%m-%d-%H-%M-%S.pem")
        return {dated: Content(pair, 0o600), self._setup.link(kind): _link_to(dated)}

    def _wanted_kubeconfig(self) -> Kubeconfig:
        """Return the kubeconfig as the repair leaves it.

        A lost one is made from the bootstrap file, or else from the delegate's server URL.
        """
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
        kubeconfig.use_environment(setup.environment)
        if self._params["point_kubeconfig"]:
            kubeconfig.point_at(setup.link("client"))
        if self._params["bundle"]:
            kubeconfig.trust(self._params["bundle"].encode())
        return kubeconfig

    def _login(self, kubeconfig: Kubeconfig, credential: bytes | None) -> Login:
        return Login.verified(kubeconfig, credential, self._params["timeout"])


def _pair(certificate: bytes, key: bytes) -> bytes:
    summary = x509.certificate_summary(x509.certificates(certificate)[0])
    if summary["key_sha256"] != keys.key_sha256(key):
        raise RepairError("The issued certificate is not for the key that this node made.")
    return certificate.rstrip() + b"\n" + key


def _link_to(path: str) -> Content:
    # A relative link also holds for a kubelet that sees the folder under another name.
    return Content(os.fsencode(os.path.basename(path)), link=True)


def _restart_command(given: str | None) -> str:
    """Raises RepairError if there is no way to restart the kubelet."""
    if given:
        return given
    systemctl = programs.find("systemctl")
    if not (systemctl and unit_path()):
        raise RepairError("This node has no systemd unit kubelet.service. Set nodecert_kubelet_restart_command.")
    return f"{shlex.quote(systemctl)} restart kubelet"
