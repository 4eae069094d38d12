# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The certificates that kubeadm gives a control plane node, and the component that uses each."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import NamedTuple

from .._kubelet import pairs
from .._kubelet.documents import listed, read_document, section, text
from .._kubelet.kubeconfig import Kubeconfig
from .._kubelet.layouts import Setup, has_control_plane_files
from .._kubelet.serving import is_own_address
from .._node.evidence import FileEvidence, PairEvidence
from .._node.files import PEM_LIMIT, FileProblem, read_file
from .components import (
    API_SERVER,
    CONTROLLER_MANAGER,
    ETCD,
    SCHEDULER,
    Component,
    Endpoint,
    etcd_runs_outside_pods,
    manifests_in,
)

# The quarantine's name for a renewal. It shares its folder, and so its lease, with the kubelet's repairs.
JOURNAL_NAME = "control-plane"
# Each has kubeadm's name for it, its CA, and its component. One without a component may be absent.
_CERTIFICATES = (
    ("apiserver", "ca", API_SERVER),
    ("apiserver-kubelet-client", "ca", API_SERVER),
    ("front-proxy-client", "front-proxy-ca", API_SERVER),
    ("apiserver-etcd-client", "etcd/ca", API_SERVER),
    ("etcd/server", "etcd/ca", ETCD),
    ("etcd/peer", "etcd/ca", ETCD),
    ("etcd/healthcheck-client", "etcd/ca", None),
    ("controller-manager.conf", "ca", CONTROLLER_MANAGER),
    ("scheduler.conf", "ca", SCHEDULER),
    ("admin.conf", "ca", None),
    ("super-admin.conf", "ca", None),
)


class Leaf(NamedTuple):
    """A certificate with its key. The path is that of the certificate, or of a kubeconfig."""

    name: str
    path: str
    authority: str
    component: str | None

    @property
    def is_kubeconfig(self) -> bool:
        return self.name.endswith(".conf")

    def kubeconfig(self) -> Kubeconfig:
        """People work in admin.conf, and may have switched it to a context of their own. Raises FileProblem."""
        document = read_document(self.path)
        names = [text(section(each), "name") for each in listed(document, "contexts")]
        of_kubeadm = [name for name in names if name.startswith(f"kubernetes-{os.path.splitext(self.name)[0]}@")]
        if len(of_kubeadm) == 1:
            return Kubeconfig(self.path, {**document, "current-context": of_kubeadm[0]})
        return Kubeconfig.read(self.path)

    def files(self) -> tuple[str, str]:
        """Return the files that hold the certificate and the key. Raises FileProblem."""
        if not self.is_kubeconfig:
            return self.path, os.path.splitext(self.path)[0] + ".key"
        kubeconfig = self.kubeconfig()
        return kubeconfig.file_of("client-certificate") or self.path, kubeconfig.file_of("client-key") or self.path

    def read(self) -> tuple[bytes, bytes]:
        """Return the certificate and the key, as PEM. Raises FileProblem."""
        if self.is_kubeconfig:
            kubeconfig = self.kubeconfig()
            return kubeconfig.content_of("client-certificate"), kubeconfig.content_of("client-key")
        certificate, key = self.files()
        return read_file(certificate, PEM_LIMIT), read_file(key, PEM_LIMIT)

    def describe(self) -> PairEvidence | None:
        """Return its pair as evidence, or None for a kubeconfig that logs in by other means."""
        if not self.is_kubeconfig:
            return pairs.pair_files(*self.files())
        try:
            kubeconfig = self.kubeconfig()
        except FileProblem as problem:
            file: FileEvidence = {"path": self.path, "state": problem.state, "problem": str(problem)}
            return {"cert": {**file, "certificates": None}, "key": {**file, "sha256": None}}
        return None if kubeconfig.login in ("token", "exec") else pairs.own_pair(kubeconfig)


class Layout(NamedTuple):
    # This is the folder of the certificates.
    pki: str
    components: dict[str, Component]
    leaves: dict[str, Leaf]
    # Why a manifest beside the API server's cannot be read, or is missed.
    problems: list[str]

    def authority_files(self, name: str) -> tuple[str, str]:
        return os.path.join(self.pki, f"{name}.crt"), os.path.join(self.pki, f"{name}.key")

    def credential(self, name: str) -> bytes:
        return b"\n".join(self.leaves[name].read())

    def leaves_of(self, component: str) -> list[Leaf]:
        return [leaf for leaf in self.leaves.values() if leaf.component == component]


def find_layout(setup: Setup) -> Layout | None:
    """Return None unless the API server's manifest is kubeadm's. Raises FileProblem if it is gone or damaged."""
    manifests, components, problems = manifests_in(setup.manifests), {}, []
    for name, manifest in manifests.items():
        try:
            components[name] = Component.read(name, manifest)
        except FileProblem as problem:
            if name == API_SERVER:
                raise
            problems.append(str(problem))
    if API_SERVER not in components:
        if has_control_plane_files(setup.manifests):
            lack = f"This is a control plane node, but {setup.manifests} has no manifest of {API_SERVER}"
            raise FileProblem("missing", f"{lack}. If it was moved out for a restart, move it back")
        return None
    pki, name = os.path.split(components[API_SERVER].flags.get("kubelet-client-certificate", ""))
    if name != "apiserver-kubelet-client.crt":
        return None

    has_stacked_etcd = ETCD in manifests or _lacks_etcd_manifest(components[API_SERVER], pki)
    if has_stacked_etcd and ETCD not in manifests:
        problems.append(
            f"The API server uses kubeadm's etcd on this node, but {setup.manifests} has no manifest of it, and no "
            "service runs it. If it was moved out for a restart, move it back"
        )
    home, leaves = os.path.dirname(setup.manifests), {}
    for name, authority, component in _CERTIFICATES:
        if authority == "etcd/ca" and not has_stacked_etcd:
            continue  # An external etcd's certificates are its owner's.
        path = os.path.join(home, name) if name.endswith(".conf") else os.path.join(pki, f"{name}.crt")
        if name.endswith(".conf") and component in components:
            path = components[component].flags.get("kubeconfig") or path
        if component in components or os.path.lexists(path):
            leaves[name] = Leaf(name, path, authority, component if component in components else None)
    return Layout(pki, components, leaves, problems)


def _lacks_etcd_manifest(api_server: Component, pki: str) -> bool:
    """An external etcd is on other hosts, has its certificates elsewhere, or is a service of this host."""
    is_here = False
    for url in api_server.flags.get("etcd-servers", "").split(","):
        with suppress(ValueError):
            is_here |= is_own_address(Endpoint.of_url(url).host)
    return is_here and os.path.lexists(os.path.join(pki, "etcd/peer.crt")) and not etcd_runs_outside_pods()
