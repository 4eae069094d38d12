# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gather the evidence about a kubelet: its configuration, its pairs, and what the API server makes of them."""

from __future__ import annotations

import glob
import ipaddress
import os
import socket
from contextlib import ExitStack, suppress
from typing import Any, Iterator, Mapping

from .._kubernetes.items import NODE_PREFIX, mentions
from .._node import handshake, journal, material
from .._node.files import FileProblem
from .._node.https import ConnectionProblem
from . import control_plane, liveness, pairs
from .api_server import UNUSABLE, Login, session_to
from .arguments import JOURNAL_NAME
from .exec_plugin import PluginError
from .kubeconfig import Kubeconfig
from .layouts import SEARCHED, Setup, find_setup
from .memory_files import in_memory


def gather(params: Mapping[str, Any], *, authority: bool, timeout: float) -> dict[str, Any]:
    setup = find_setup(params)
    if setup is None:
        return {"config": {"state": "not_found", "searched": SEARCHED}}
    kubeconfig, kubeconfig_file = _read(setup.kubeconfig, setup)
    bootstrap, bootstrap_file = _read(setup.bootstrap, setup) if setup.bootstrap else (None, None)
    problem = setup.problem or _kubeconfig_problem(kubeconfig_file) or _folder_problem(setup.cert_dir)
    config = {
        "state": problem.state if problem else "ok",
        "problem": str(problem) if problem else None,
        "distribution": setup.distribution,
        "source": setup.source,
        "hostname": socket.gethostname().strip().lower(),
        "hostname_override": setup.hostname_override,
        "rotates_client": setup.rotates_client,
        "requests_serving": setup.requests_serving,
        "control_plane": setup.control_plane,
        "has_static_pods": setup.has_static_pods,
        "misspelt": setup.misspelt,
        "cert_dir": setup.cert_dir,
    }
    if problem:
        return {"config": config}
    route = kubeconfig or bootstrap
    has_own = kubeconfig and kubeconfig.login in ("certificate", "none") and not pairs.uses_link(kubeconfig, setup)
    evidence: dict[str, Any] = {
        "config": config,
        "kubeconfig": kubeconfig_file,
        "bootstrap": bootstrap_file,
        "bundle": pairs.bundle(route) if route else None,
        "client_ca": material.certificate_file(setup.client_ca) if setup.client_ca else None,
        "own_client": pairs.own_pair(kubeconfig) if kubeconfig and has_own else None,
        "client": pairs.store(setup, "client"),
        "own_serving": pairs.pair_files(*setup.serving_files) if setup.serving_files else None,
        "serving": pairs.store(setup, "serving"),
        "quarantine": journal.examine(journal.root_beside(setup.cert_dir), JOURNAL_NAME),
        "client_ca_nearby": _same_name_nearby(setup.client_ca) if setup.client_ca else [],
        "self_signed": material.certificate_file(os.path.join(setup.cert_dir, "kubelet.crt")),
        "control_plane": control_plane.certificates(setup),
        "process": liveness.examine(setup),
        "is_server_local": bool(route and _is_own_address(route.server.hostname or "")),
        "was_asked": authority,
        **dict.fromkeys(("handshake", "answer", "bootstrap_answer", "requests", "node", "login_problem")),
    }
    if not (authority and route and route.server.scheme == "https"):
        return evidence
    credential = pairs.client_credential(setup, kubeconfig)
    try:
        evidence["handshake"], evidence["answer"] = _greet(route, credential, timeout)
    except ConnectionProblem as problem:
        evidence["login_problem"] = {"is_kubelets": False, "text": str(problem)}
    if not evidence["answer"]:
        return evidence
    is_accepted = evidence["handshake"]["client_certificate"] == "accepted"
    if kubeconfig and (is_accepted or kubeconfig.login in ("token", "exec")):
        name = setup.hostname_override or config["hostname"]
        evidence.update(_as_the_cluster_sees_it(setup, kubeconfig, credential, str(name), timeout))
    elif bootstrap:
        with suppress(*UNUSABLE):
            login = Login.verified(bootstrap, bootstrap.credential(), timeout)
            evidence["bootstrap_answer"] = {**login.identity(), "may_ask": login.may_create_requests()}
    if params["kubelet_list_requests"]:
        names = [str(name) for name in (params["kubelet_name"], setup.hostname_override, config["hostname"]) if name]
        logins = [(kubeconfig, credential), (bootstrap, bootstrap.credential() if bootstrap else None)]
        listed = next(_listings(logins, timeout), None)
        evidence["requests"] = listed and [item for item in listed if mentions(item, names)]
    return evidence


def _as_the_cluster_sees_it(
    setup: Setup, kubeconfig: Kubeconfig, credential: bytes | None, name: str, timeout: float
) -> dict[str, Any]:
    """Log in as the kubelet does, and read its Node and Lease. One that has just started is given time to show."""
    try:
        login = Login.verified(kubeconfig, credential, timeout)
        user = login.identity()["user"] or ""
        if user.startswith(NODE_PREFIX):
            name = user[len(NODE_PREFIX) :]
        status = liveness.settled_status(setup, lambda: login.node_status(name))
    except UNUSABLE as problem:
        text = str(problem) if isinstance(problem, (ConnectionProblem, FileProblem)) else "its login cannot be loaded"
        return {"login_problem": {"is_kubelets": isinstance(problem, PluginError), "text": text}}
    return {"node": {**status, "user": user}, "process": liveness.examine(setup, status)}


def _same_name_nearby(path: str) -> list[str]:
    """Installers disagree on whether the folder is called pki or ssl."""
    if os.path.exists(path):
        return []
    above = glob.escape(os.path.dirname(os.path.dirname(path)))
    return sorted(glob.glob(os.path.join(above, "*", glob.escape(os.path.basename(path)))))[:3]


def _is_own_address(host: str) -> bool:
    """Only an address of this machine can be bound. A name is not resolved, which could take long."""
    try:
        address = ipaddress.ip_address(host)
        with socket.socket(socket.AF_INET6 if address.version == 6 else socket.AF_INET) as bound:
            bound.bind((host, 0))
    except (OSError, ValueError):
        return host in ("localhost", socket.gethostname())
    return True


def _read(path: str, setup: Setup) -> tuple[Kubeconfig | None, dict[str, Any]]:
    try:
        kubeconfig = Kubeconfig.read(path)
    except FileProblem as problem:
        return None, {"path": path, "state": problem.state, "problem": str(problem), "login": None}
    kubeconfig.route_through(setup.environment)
    facts = {"login": kubeconfig.login, "server_name": kubeconfig.server_name, "verifies": kubeconfig.verifies}
    return kubeconfig, {"path": path, "state": "present", "problem": None, **facts}


def _kubeconfig_problem(file: dict[str, Any]) -> FileProblem | None:
    return None if file["state"] in ("present", "missing") else FileProblem(file["state"], file["problem"])


def _folder_problem(folder: str) -> FileProblem | None:
    try:
        os.listdir(folder)
    except PermissionError:
        return FileProblem("unreadable", f"{folder} may not be read by this login")
    except OSError:
        pass
    return None


def _greet(route: Kubeconfig, pem: bytes | None, timeout: float) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """The server is not verified here, so that its chain and time are learnt in any case. It gets no token."""
    with ExitStack() as stack:
        path = stack.enter_context(in_memory(pem)).path if pem else None
        evidence, answer = handshake.attempt(
            lambda context: session_to(route, context, timeout),
            lambda session: Login(route, session).identity(),
            (path, path, None) if path else None,
        )
    # An API server completes the handshake with any certificate, and refuses it only in its answer.
    if answer and answer["status"] == 401 and evidence["client_certificate"] == "accepted":
        evidence["client_certificate"] = "refused"
    return evidence, answer


def _listings(logins: list[tuple[Kubeconfig | None, bytes | None]], timeout: float) -> Iterator[list[dict[str, Any]]]:
    for kubeconfig, credential in logins:
        if kubeconfig:
            with suppress(*UNUSABLE):
                yield Login.verified(kubeconfig, credential, timeout).requests()
