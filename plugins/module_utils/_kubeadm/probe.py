# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The evidence about a kubeadm control plane that every diagnosis gathers: its files beside its processes."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from .._kubelet.layouts import Setup
from .._node import journal, material
from .._node.connection_problem import ConnectionProblem
from .._node.files import FileProblem
from .components import API_SERVER, ETCD, Component
from .evidence import ComponentEvidence, LeafEvidence, PlaneEvidence
from .layout import JOURNAL_NAME, Layout, Leaf, find_layout

# By component, the flag that names the certificate which it serves.
SERVING_FLAGS = {ETCD: "cert-file", API_SERVER: "tls-cert-file"}


def examine(setup: Setup, *, may_connect: bool, timeout: float) -> PlaneEvidence | None:
    try:
        layout = find_layout(setup)
    except FileProblem:
        return None  # Only a renewal needs the manifest, and names it.
    if not layout:
        return None
    leaves: list[LeafEvidence] = []
    for leaf in layout.leaves.values():
        pair = leaf.describe()
        if pair:
            leaves.append(
                {
                    "name": leaf.name,
                    "path": leaf.path,
                    "authority": leaf.authority,
                    "component": leaf.component,
                    "pair": pair,
                    "modified": _modified(leaf),
                }
            )
    components = []
    for component in layout.components.values():
        started = component.started()
        evidence: ComponentEvidence = {"name": component.name, "started": started, "served": None, "is_refused": False}
        is_newer = [each["modified"] > (started or 0) for each in leaves if each["component"] == component.name]
        if may_connect and started and any(is_newer):
            with suppress(ConnectionProblem, FileProblem, OSError):
                if component.name in SERVING_FLAGS:
                    evidence["served"] = other_certificate_served(layout, component, timeout)
                else:
                    evidence["is_refused"] = is_refused(component, timeout)
        components.append(evidence)
    names = {leaf.authority for leaf in layout.leaves.values()}
    renewals = journal.examine(journal.root_beside(setup.cert_dir), JOURNAL_NAME)
    return {
        "leaves": leaves,
        "authorities": {name: material.certificate_file(layout.authority_files(name)[0]) for name in sorted(names)},
        "components": components,
        "unfinished": renewals["unfinished"],
        "was_working": any(goal.get("was_working") for goal in renewals["goals"]),
        "signs": any(goal.get("old_end") for goal in renewals["goals"]),
        "restarts_kubelet": any(goal.get("restarts_kubelet") for goal in renewals["goals"]),
    }


def _modified(leaf: Leaf) -> float:
    try:
        modified = os.path.getmtime(leaf.files()[0])
    except (FileProblem, OSError):
        return 0
    # A time in the future is from a clock that has been corrected since, and tells nothing.
    return modified if modified <= time.time() else 0


def other_certificate_served(layout: Layout, component: Component, timeout: float) -> str | None:
    """Return the certificate that etcd or the API server presents, unless it is the one in its file."""
    if not component.endpoint:
        return None
    credential = layout.credential("apiserver-etcd-client") if component.name == ETCD else None
    served = component.endpoint.certificate(credential, timeout)
    on_disk = material.certificate_file(component.flags.get(SERVING_FLAGS[component.name], ""))["certificates"]
    return served if on_disk and served != on_disk[0] else None


def is_refused(component: Component, timeout: float) -> bool:
    """Whether the API server refuses the login with which the controller manager or the scheduler runs.

    Their /healthz passes all the same. But they ask the API server before they refuse a stranger any other path,
    and answer 500 if it turns them away.
    """
    if not component.endpoint:
        return False
    reply = component.endpoint.get("/configz", None, timeout)
    return reply.status == 500 and b"Unauthorized" in reply.body
