# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The reasons not to begin a kubelet's repair."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .._model.findings import some
from .._model.steps import Hold
from .changes import Changes
from .cluster import chain_of
from .evidence import KubeletNode
from .settings import KubeletPolicy
from .verdicts import describe_denial, standing_denials

Holds = Iterator[Hold]


def authority(node: KubeletNode, policy: KubeletPolicy, problem: Hold | None) -> Holds:
    """The delegate must have reached a cluster, and it must be this node's."""
    cluster = node.delegate_cluster
    if not cluster:
        yield problem or Hold("ca_access_missing", "The cluster has not been asked.")
    elif not cluster.verified and not policy.kube_allow_unverified_tls:
        advice = "Give its CA, or add: nodecert_kube_allow_unverified_tls: true"
        yield Hold("ca_access_missing", f"{cluster.server} cannot be verified. {advice}")
    elif not cluster.trusted:
        advice = "Put it in the kubeconfig, or let the credential read the ConfigMap kube-system/kube-root-ca.crt."
        yield Hold("ca_access_missing", f"The CA of {cluster.server} is not known. {advice}")
    elif not node.cluster:
        subject = "The node's certificates do"
        if node.handshake:
            subject = f"Its API server, {node.handshake.address}, does"
        message = f"{subject} not verify against the CA of {cluster.server}."
        advice = "Give this host the nodecert_kubeconfig of its own cluster."
        yield Hold("wrong_authority", f"{message} {advice}")


def against(node: KubeletNode, changes: Changes) -> Holds:
    needs = list(changes.approve)
    if changes.new_key:
        needs += ["submit", "client"]
        yield from _denied(node)
    if changes.bundle:
        yield from _unfit_bundle(node)
    if changes.restart:
        yield from _untried_start(node)
    yield from _permissions(node, needs)


def _untried_start(node: KubeletNode) -> Holds:
    """A kubelet has no dry run, so only a start shows whether it takes its settings."""
    # With files that were damaged after its start, it goes on working while the probe cannot read its Lease.
    may_work = node.works or not node.process.is_locked_out
    if may_work and node.process.changed_files:
        files = some(node.process.changed_files)
        message = f"The kubelet might not come back from a restart: it has run since before {files} changed."
        advice = "Check that change, run `systemctl restart kubelet`, and then the repair playbook again."
        yield Hold("rehearsal_failed", f"{message} {advice}")


def _permissions(node: KubeletNode, needs: Iterable[str]) -> Holds:
    if not node.cluster:
        return
    missing: set[str] = set()
    for need in needs:
        missing.update(node.cluster.missing_permissions.get(need, ()))
    if missing:
        message = f"The credential lacks the permission to {'; '.join(sorted(missing))}."
        yield Hold("ca_access_missing", message)


def _unfit_bundle(node: KubeletNode) -> Holds:
    """The bundle that a repair would install must verify the node's API server."""
    if not node.cluster:
        return
    bundle = node.cluster.bundle
    rejects_server = node.leaf and not chain_of(node.leaf, bundle, node.links)
    if not bundle or rejects_server:
        message = "Your kubeconfig does not hold the CA of the node's API server, so there is none to install."
        yield Hold("ca_access_missing", message)


def _denied(node: KubeletNode) -> Holds:
    """Kubernetes cannot revoke. A denial is the nearest thing that an administrator can say."""
    if not node.records:
        return
    denials = standing_denials(node.records, node.name, "client", node.known)
    if denials:
        message = f"The node is not enrolled again, as {describe_denial(denials[-1])}"
        yield Hold("revoked_on_purpose", message)
