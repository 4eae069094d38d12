# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The reasons not to begin a kubelet's repair."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .._model.settings import Policy
from .._model.steps import Hold
from .cluster import chain_of
from .evidence import KubeletNode
from .verdicts import denial_of, last_denial

Holds = Iterator[Hold]


def authority(node: KubeletNode, policy: Policy, problem: str | None) -> Holds:
    operator = node.operator
    if not operator:
        yield Hold("ca_access_missing", problem or "The cluster has not been asked.")
    elif not operator.verified and not policy.kube_allow_unverified_tls:
        advice = "Give its CA, or add: nodecert_kube_allow_unverified_tls: true"
        yield Hold("ca_access_missing", f"{operator.server} cannot be verified. {advice}")
    elif not operator.trusted:
        advice = "Put it in the kubeconfig, or let the credential read the ConfigMap kube-system/kube-root-ca.crt."
        yield Hold("ca_access_missing", f"The CA of {operator.server} is not known. {advice}")
    elif not node.cluster:
        theirs = f"Its API server, {node.handshake.address}, does" if node.handshake else "The node's certificates do"
        message = f"{theirs} not verify against the CA of {operator.server}."
        yield Hold("wrong_authority", f"{message} Give this host the nodecert_kubeconfig of its own cluster.")


def permissions(node: KubeletNode, needs: Iterable[str]) -> Holds:
    lacking = node.cluster.missing_permissions if node.cluster else {}
    missing = {each for need in needs for each in lacking.get(need, ())}
    if missing:
        yield Hold("ca_access_missing", f"The credential lacks the permission to {'; '.join(sorted(missing))}.")


def unfit_bundle(node: KubeletNode) -> Holds:
    """What would be installed must itself be good enough."""
    cluster = node.cluster
    if cluster and not (chain_of(node.leaf, cluster.bundle, node.links) if node.leaf else cluster.bundle):
        message = "Your kubeconfig does not hold the CA of the node's API server, so there is none to install."
        yield Hold("ca_access_missing", message)


def denied(node: KubeletNode) -> Holds:
    """Kubernetes cannot revoke. A denial is the nearest thing that an administrator can say."""
    for request in last_denial(node.records, node.name, "client", node.known)[-1:] if node.records else ():
        yield Hold("revoked_on_purpose", f"The node is not enrolled again, as {denial_of(request)}")
