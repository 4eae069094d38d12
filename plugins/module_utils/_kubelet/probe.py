# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gather the evidence about a kubelet: its files, and what the API server makes of them."""

from __future__ import annotations

import glob
import os
import socket
from contextlib import ExitStack, closing, suppress
from typing import Any, Mapping

from .._kubeadm import probe as kubeadm_probe
from .._kubernetes.items import NODE_PREFIX, Item, mentions
from .._node import handshake, journal, material
from .._node.connection_problem import ConnectionProblem
from .._node.evidence import CertificateEvidence, HandshakeEvidence
from .._node.files import FileProblem, file_system_problem, list_folder
from .._node.https import tls_context
from . import liveness, pairs, serving
from .api_server import UNUSABLE, Login, session_to
from .arguments import JOURNAL_NAME
from .evidence import BootstrapAnswer, ConfigEvidence, KubeconfigEvidence, KubeletEvidence, LoginAnswer, NodeStatus
from .exec_plugin import PluginError
from .kubeconfig import Kubeconfig
from .layouts import SEARCHED, Setup, find_setup
from .memory_files import in_memory

# kubeadm keeps a control plane's certificates in pki, which kubespray calls ssl.
_CONTROL_PLANE_CERTIFICATES = ("pki/*.crt", "pki/etcd/*.crt", "ssl/*.crt", "ssl/etcd/*.crt")
_CONTROL_PLANE_KUBECONFIGS = (
    "admin.conf",
    "super-admin.conf",
    "controller-manager.conf",
    "scheduler.conf",
)


def gather(params: Mapping[str, Any], *, authority: bool, timeout: float) -> KubeletEvidence:
    setup = find_setup(params)
    if setup is None:
        return {"config": {"state": "not_found", "searched": SEARCHED}}
    kubeconfig, kubeconfig_file = _read_kubeconfig(setup.kubeconfig, setup)
    bootstrap, bootstrap_file = None, None
    if setup.bootstrap:
        bootstrap, bootstrap_file = _read_kubeconfig(setup.bootstrap, setup)
    problem = setup.problem or _kubeconfig_problem(kubeconfig_file) or _folder_problem(setup.cert_dir)
    if kubeconfig and authority and not problem:
        problem = _scheme_problem(kubeconfig, timeout)
    config = _config(setup, problem)
    if problem:
        return {"config": config}

    in_effect = kubeconfig or bootstrap
    evidence: KubeletEvidence = {
        "config": config,
        "kubeconfig": kubeconfig_file,
        "bootstrap": bootstrap_file,
        **_files(setup, kubeconfig, in_effect),
        "is_server_local": bool(in_effect and serving.is_own_address(in_effect.server.hostname or "")),
        "was_asked": authority,
        "kubeadm": kubeadm_probe.examine(setup, may_connect=authority, timeout=timeout),
        "handshake": None,
        "answer": None,
        "bootstrap_answer": None,
        "node": None,
        "login_problem": None,
        "requests": None,
    }
    if authority and in_effect and in_effect.server.scheme == "https":
        evidence.update(_ask_server(setup, in_effect, kubeconfig, bootstrap, timeout))
    # Without a handshake, the server was not tried. With one that has failed, that is the evidence.
    log_decides = authority and bool(in_effect) and (bool(evidence["login_problem"]) or not evidence["handshake"])
    evidence["process"] = liveness.examine(setup, evidence["node"], log_decides=log_decides)
    if evidence["answer"] and params["kubelet_list_requests"]:
        names = [
            params["kubelet_name"],
            setup.hostname_override,
            _hostname(),
            evidence["node"] and evidence["node"]["name"],
        ]
        logins = []
        if kubeconfig:
            logins.append((kubeconfig, pairs.client_credential(setup, kubeconfig)))
        if bootstrap:
            logins.append((bootstrap, bootstrap.credential()))
        evidence["requests"] = _list_requests(logins, [name for name in names if name], timeout)
    # This comes last, since a kubelet that has just started may only now have made or collected its pair.
    return {**evidence, **_serving(setup, timeout)}


def _ask_server(
    setup: Setup,
    in_effect: Kubeconfig,
    kubeconfig: Kubeconfig | None,
    bootstrap: Kubeconfig | None,
    timeout: float,
) -> KubeletEvidence:
    credential = pairs.client_credential(setup, kubeconfig)
    try:
        connection, answer = _handshake(in_effect, credential, timeout)
    except ConnectionProblem as error:
        return {"login_problem": {"is_kubelets": False, "text": str(error)}}
    evidence: KubeletEvidence = {"handshake": connection, "answer": answer}
    if not answer:
        return evidence
    if kubeconfig and (connection["client_certificate"] == "accepted" or kubeconfig.login in ("token", "exec")):
        evidence.update(_read_node(setup, kubeconfig, credential, timeout))
    elif bootstrap:
        evidence["bootstrap_answer"] = _try_bootstrap(bootstrap, timeout)
    return evidence


def _hostname() -> str:
    return socket.gethostname().strip().lower()


def _config(setup: Setup, problem: FileProblem | None) -> ConfigEvidence:
    return {
        "state": problem.state if problem else "ok",
        "problem": str(problem) if problem else None,
        "distribution": setup.distribution,
        "source": setup.source,
        "hostname": _hostname(),
        "hostname_override": setup.hostname_override,
        "is_named_from_outside": setup.is_named_from_outside,
        "refuses_clients": setup.refuses_clients,
        "asks_without_ip": setup.asks_without_ip,
        "rotates_client": setup.rotates_client,
        "requests_serving": setup.requests_serving,
        "control_plane": setup.control_plane,
        "has_static_pods": setup.has_static_pods,
        "misspelt": setup.misspelt,
        "cert_dir": setup.cert_dir,
    }


def _files(setup: Setup, kubeconfig: Kubeconfig | None, in_effect: Kubeconfig | None) -> KubeletEvidence:
    """`in_effect` says where the cluster is. It is the kubeconfig, or else the bootstrap file."""
    files: KubeletEvidence = {
        "bundle": pairs.bundle(in_effect) if in_effect else None,
        "client_ca": None,
        "client_ca_nearby": [],
        "client_ca_is_shared": False,
        "own_client": None,
        "client": pairs.store(setup, "client"),
        "cannot_write": _cannot_write(setup.cert_dir),
        "quarantine": journal.examine(journal.root_beside(setup.cert_dir), JOURNAL_NAME),
        "control_plane": _control_plane_certificates(setup),
    }
    if setup.client_ca:
        files["client_ca"] = material.certificate_file(setup.client_ca)
        files["client_ca_nearby"] = _same_name_nearby(setup.client_ca)
        files["client_ca_is_shared"] = _belongs_to_control_plane(setup.client_ca)
    if kubeconfig and _has_own_pair(kubeconfig, setup):
        files["own_client"] = pairs.own_pair(kubeconfig)
    return files


def _serving(setup: Setup, timeout: float) -> KubeletEvidence:
    return {
        "served": serving.served_certificates(setup, timeout),
        "serving": pairs.store(setup, "serving"),
        "own_serving": pairs.pair_files(*setup.serving_files) if setup.serving_files else None,
        "self_signed": pairs.pair_files(*setup.self_signed_files),
    }


def _belongs_to_control_plane(ca_file: str) -> bool:
    """Whether the CA's key or an API server's files lie beside it, as kubeadm and cfssl name them."""
    stem = os.path.splitext(os.path.realpath(ca_file))[0]
    has_key = any(os.path.lexists(stem + ending) for ending in (".key", "-key.pem"))
    return has_key or any("apiserver" in name for name in list_folder(os.path.dirname(stem)))


def _cannot_write(folder: str) -> str | None:
    """Say why the kubelet could not store its next certificate."""
    try:
        problem = file_system_problem(folder)
    except OSError:
        return None
    if problem:
        return problem
    if os.geteuid() == 0 and not os.access(folder, os.W_OK):
        return "cannot be written, even by root"
    return None


def _has_own_pair(kubeconfig: Kubeconfig, setup: Setup) -> bool:
    return kubeconfig.login in ("certificate", "none") and not pairs.uses_link(kubeconfig, setup)


def _control_plane_certificates(setup: Setup) -> list[CertificateEvidence]:
    home = os.path.dirname(setup.kubeconfig)
    paths: set[str] = set()
    for pattern in _CONTROL_PLANE_CERTIFICATES:
        paths.update(map(os.path.realpath, glob.glob(os.path.join(glob.escape(home), pattern))))
    # A worker has the folder too, with nothing but the CA in it.
    if not setup.control_plane and all(os.path.basename(path) == "ca.crt" for path in paths):
        return []
    files = [material.certificate_file(path) for path in sorted(paths)]
    for name in _CONTROL_PLANE_KUBECONFIGS:
        with suppress(FileProblem):
            files.append(pairs.own_pair(Kubeconfig.read(os.path.join(home, name)))["cert"])
    return [file for file in files if file["certificates"]]


def _read_node(
    setup: Setup,
    kubeconfig: Kubeconfig,
    credential: bytes | None,
    timeout: float,
) -> KubeletEvidence:
    """Log in as the kubelet does, and read its Node and Lease."""
    try:
        login = Login.verified(kubeconfig, credential, timeout)
        user = login.identity()["user"] or ""
        status = _own_status(setup, login, user)
    except UNUSABLE as problem:
        # Only the collection's own messages are sure to quote no secret.
        text = "its login cannot be loaded"
        if isinstance(problem, (ConnectionProblem, FileProblem)):
            text = str(problem)
        return {"login_problem": {"is_kubelets": isinstance(problem, PluginError), "text": text}}
    return {"node": {**status, "user": user}}


def _own_status(setup: Setup, login: Login, user: str) -> NodeStatus:
    """Return the status of the Node that the kubelet is, or would be by its login."""
    configured = setup.hostname_override or _hostname()
    certified = user[len(NODE_PREFIX) :] if user.startswith(NODE_PREFIX) else configured
    if certified == configured or liveness.is_heard(setup, login.node_status(configured)):
        return liveness.settled_status(setup, lambda: login.node_status(configured))

    def status_under_certified_name() -> NodeStatus:
        status = login.node_status(certified)
        # A clone logs in as its original, whose heartbeats are not its own.
        return {**status, "silent": None} if status["is_other_machine"] else status

    return liveness.settled_status(setup, status_under_certified_name)


def _try_bootstrap(bootstrap: Kubeconfig, timeout: float) -> BootstrapAnswer | None:
    try:
        login = Login.verified(bootstrap, bootstrap.credential(), timeout)
        return {**login.identity(), "may_ask": login.may_create_requests()}
    except UNUSABLE:
        return None


def _same_name_nearby(path: str) -> list[str]:
    """Installers disagree on whether the folder is called pki or ssl."""
    if os.path.exists(path):
        return []
    above = glob.escape(os.path.dirname(os.path.dirname(path)))
    return sorted(glob.glob(os.path.join(above, "*", glob.escape(os.path.basename(path)))))[:3]


def _read_kubeconfig(path: str, setup: Setup) -> tuple[Kubeconfig | None, KubeconfigEvidence]:
    """Return the kubeconfig if it is usable, and the evidence about its file."""
    try:
        kubeconfig = Kubeconfig.read(path)
    except FileProblem as problem:
        return None, {"path": path, "state": problem.state, "problem": str(problem), "login": None}
    kubeconfig.use_environment(setup.environment)
    return kubeconfig, {
        "path": path,
        "state": "present",
        "problem": None,
        "login": kubeconfig.login,
        "server_name": kubeconfig.server_name,
        "repeats_api_path": kubeconfig.server.path.rstrip("/").endswith(("/api", "/api/v1", "/apis")),
        "verifies": kubeconfig.verifies,
    }


def _kubeconfig_problem(file: KubeconfigEvidence) -> FileProblem | None:
    if file["state"] in ("present", "missing"):
        return None
    return FileProblem(file["state"], str(file["problem"]))


def _scheme_problem(kubeconfig: Kubeconfig, timeout: float) -> FileProblem | None:
    if kubeconfig.server.scheme != "http" or not kubeconfig.server.port:
        return None
    try:
        with closing(session_to(kubeconfig, tls_context(), timeout)) as session:
            session.open()
    except ConnectionProblem:
        return None
    return FileProblem(
        "invalid", f"The server in {kubeconfig.path} does not begin with https://, but {session.address} speaks TLS"
    )


def _folder_problem(folder: str) -> FileProblem | None:
    try:
        os.listdir(folder)
    except PermissionError:
        return FileProblem("unreadable", f"{folder} may not be read by this login")
    except OSError:
        # The kubelet's files may be on a volume that is not mounted. A new identity would hide that.
        while not os.path.lexists(folder):
            folder = os.path.dirname(folder)
        if not os.path.exists(folder):
            return FileProblem("invalid", f"{folder} is a link to {os.readlink(folder)}, which does not exist")
    return None


def _handshake(
    in_effect: Kubeconfig,
    credential: bytes | None,
    timeout: float,
) -> tuple[HandshakeEvidence, LoginAnswer | None]:
    """Learn the server's chain and time without verifying it. It is therefore sent no token."""
    with ExitStack() as stack:
        client_files = None
        if credential:
            path = stack.enter_context(in_memory(credential)).path
            client_files = (path, path, None)
        evidence, answer = handshake.attempt(
            lambda context: session_to(in_effect, context, timeout),
            lambda session: Login(in_effect, session).identity(),
            client_files,
        )
    # An API server completes the handshake with any certificate, and refuses it only in its answer.
    is_unauthorised = answer and answer["status"] == 401
    if is_unauthorised and evidence["client_certificate"] == "accepted":
        evidence["client_certificate"] = "refused"
    return evidence, answer


def _list_requests(
    logins: list[tuple[Kubeconfig, bytes | None]],
    names: list[str],
    timeout: float,
) -> list[Item] | None:
    """Return the requests that mention these nodes, as read with the first login that works."""
    for kubeconfig, credential in logins:
        try:
            items = Login.verified(kubeconfig, credential, timeout).requests()
        except UNUSABLE:
            continue
        return [item for item in items if mentions(item, names)]
    return None
