# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a renewal must know beyond a diagnosis: the means to sign, the state of the cluster, and the copies."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from typing import Any, Mapping

from .._kubelet.layouts import find_setup
from .._node import journal, material
from .._node.files import CONFIG_LIMIT, FileProblem, list_folder, read_file
from .._node.folders import RepairError
from . import kubeadm
from .components import ETCD
from .etcd import Etcd
from .evidence import SurveyEvidence
from .health import Health, keeps_exiting
from .kubeconfigs import copies_of
from .layout import Layout, find_layout

# A renewal notes here when it signed, and the fingerprints of its certificates.
SIGNED = "signed.json"
_DAY = 86400


def survey(params: Mapping[str, Any]) -> SurveyEvidence | None:
    """Return None if the host has no control plane of kubeadm's."""
    setup = find_setup(params)
    try:
        layout = find_layout(setup) if setup else None
    except FileProblem as problem:
        return {"problems": [str(problem)]}
    if not setup or not layout:
        return None
    authorities = {leaf.authority for leaf in layout.leaves.values()}
    return {
        "problems": layout.problems,
        **_kubeadm(),
        "keys": {name: material.key_file(layout.authority_files(name)[1]) for name in sorted(authorities)},
        "has_crictl": bool(kubeadm.find_program("crictl")),
        "is_ready": Health(layout, params["timeout"]).is_ready(),
        "crash_looping": list(filter(keeps_exiting, layout.components)),
        **_etcd(layout, params["timeout"]),
        "copies": {name: copies_of(leaf) for name, leaf in layout.leaves.items() if name.endswith("admin.conf")},
        "other_pods": _other_pods(setup.manifests, layout),
        "server": _server(layout),
        "just_signed": _just_signed(journal.root_beside(setup.cert_dir)),
    }


def _kubeadm() -> SurveyEvidence:
    try:
        return {"takes_lifetime": kubeadm.takes_lifetime(kubeadm.find_version())}
    except RepairError as error:
        return {"kubeadm_problem": str(error)}


def _etcd(layout: Layout, timeout: float) -> SurveyEvidence:
    if ETCD not in layout.components:
        return {}
    etcd = Etcd(layout, timeout)
    if etcd.problem():
        return {"has_quorum": False}
    quorum = etcd.quorum()
    return {"has_quorum": True, "members": quorum.members if quorum else [], "quorum_risk": quorum and quorum.risk}


def _other_pods(folder: str, layout: Layout) -> dict[str, list[str]]:
    """By the name of a kubeconfig, the manifests beside the components' that mention it."""
    found: dict[str, list[str]] = {}
    own = {os.path.basename(component.manifest) for component in layout.components.values()}
    for name in list_folder(folder):
        if name in own or name.startswith((".", *layout.components)):
            continue
        with suppress(FileProblem):
            text = read_file(os.path.join(folder, name), CONFIG_LIMIT)
            for leaf in layout.leaves.values():
                if leaf.is_kubeconfig and os.fsencode(leaf.path) in text:
                    found.setdefault(leaf.name, []).append(os.path.join(folder, name))
    return found


def _server(layout: Layout) -> str | None:
    """This is for a kubelet whose kubeconfig is lost."""
    for name in ("admin.conf", "scheduler.conf"):
        with suppress(KeyError, FileProblem):
            return layout.leaves[name].kubeconfig().server.geturl()
    return None


def _just_signed(root: str) -> list[str]:
    fingerprints = []
    for folder in journal.folders(root):
        note = journal.read_json(os.path.join(root, folder, SIGNED))
        if abs(time.time() - note.get("time", 0)) < _DAY:
            fingerprints += note.get("fingerprints", [])
    return fingerprints
