# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Sort an inventory's hosts by cluster, for approve_csrs. No host is contacted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._model.settings import Policy
from .plan import cluster_arguments
from .vouching import Known, has_prefix, inventory_addresses, inventory_claims

# The settings by which a host names its cluster.
_WAY = ("remote_delegate", "kubeconfig", "kube_context")


@dataclass
class ClusterPart:
    """One cluster's part of the run. Hosts of a cluster that differ in their settings are in separate parts."""

    delegate: str
    access: Mapping[str, Any]
    machine_namespace: str
    machine_wait: int = 0
    issue_timeout: int = 0
    # By node name: the hosts that the inventory gives that name, and the addresses that it vouches for.
    hosts: dict[str, list[str]] = field(default_factory=dict)
    addresses: dict[str, list[str]] = field(default_factory=dict)
    # Whether it judges the nodes that are no host, and the nodes that it leaves to the cluster's other parts.
    takes_unlisted: bool = True
    leaves: list[str] = field(default_factory=list)
    # From nodecert_new_nodes and nodecert_reenrol_revoked.
    new_nodes: list[str] = field(default_factory=list)
    overruled: list[str] = field(default_factory=list)
    # As in Known.
    others: dict[str, list[str]] = field(default_factory=dict)

    def known(self, node: str | None) -> Known:
        known = Known(self.addresses.get(node or ""), others=self.others, new_nodes=self.new_nodes)
        return known.overruling_denials() if node in self.overruled else known


def cluster_parts(policies: Sequence[Policy], default: Policy, bystanders: Sequence[Policy] = ()) -> list[ClusterPart]:
    """`default` has the run's own variables, which serve when there is no inventory.

    `bystanders` are the inventory's hosts beyond a limit. They count only where they share a name.
    """
    by_cluster: dict[tuple[str | None, ...], list[Policy]] = {}
    for policy in _of_clusters(policies) if policies else [default]:
        by_cluster.setdefault(_way(policy), []).append(policy)
    return [
        part
        for group in by_cluster.values()
        for part in _split(_whole_cluster(group, bystanders, is_inventory=bool(policies)), group, default)
    ]


def are_apart(first: Policy, second: Policy) -> bool:
    return first.contradicts(second, *_WAY)


def left_out(policies: Sequence[Policy]) -> list[str]:
    """The hosts that may have a kubelet, but whose cluster cannot be told."""
    visited = {each.host for each in _of_clusters(policies)}
    return [each.host for each in policies if not each.agents and each.host not in visited]


def _of_clusters(policies: Sequence[Policy]) -> Iterable[Policy]:
    """Where some hosts name a cluster, the others are not sent to whichever one ~/.kube/config has today."""
    candidates = [each for each in policies if not each.agents or "kubelet" in each.agents]
    # A delegate that all hosts share only takes the controller's place.
    unnamed = (candidates[0].remote_delegate if len({each.delegate for each in candidates}) == 1 else None, None, None)
    if all(_way(each) == unnamed for each in candidates):
        return candidates
    return [each for each in candidates if _way(each) != unnamed or each.agents]


def _way(policy: Policy) -> tuple[str | None, ...]:
    return tuple(getattr(policy, name) for name in _WAY)


def _settings(policy: Policy) -> tuple[bool, str, str | None]:
    return policy.kube_allow_unverified_tls, policy.machine_namespace, policy.kubelet_serving_bundle


def _split(whole: ClusterPart, policies: Sequence[Policy], default: Policy) -> Iterator[ClusterPart]:
    """Each node is judged once. Those that are no host go by the run's own settings, or else by verified TLS."""
    of_host = {each.host: _settings(each) for each in policies}
    parts = {_settings(each): each for each in policies}
    main = _settings(default) if _settings(default) in parts else min(parts, key=lambda settings: settings[0])
    for settings, policy in parts.items():
        own = {name: hosts for name, hosts in whole.hosts.items() if of_host[hosts[0]] == settings}
        if own or settings == main:
            yield replace(
                whole,
                access=cluster_arguments(policy),
                machine_namespace=policy.machine_namespace,
                hosts=own,
                takes_unlisted=settings == main,
                leaves=[name for name in whole.hosts if name not in own],
            )


def _whole_cluster(policies: Sequence[Policy], bystanders: Sequence[Policy], *, is_inventory: bool) -> ClusterPart:
    first = policies[0]
    part = ClusterPart(first.delegate, cluster_arguments(first), first.machine_namespace)
    part.machine_wait = max(each.machine_wait for each in policies)
    part.issue_timeout = max(each.issue_timeout for each in policies)
    part.new_nodes = sorted({name for each in policies for name in each.new_nodes})
    part.overruled = sorted({name for each in policies for name in each.reenrol_revoked})
    for policy in policies:
        # A mapping vouches for its nodes whether they are hosts or not.
        for node, listed in policy.addresses.items() if isinstance(policy.addresses, Mapping) else ():
            part.addresses.setdefault(node, [node, *listed])
    for policy in policies if is_inventory else ():
        for name in policy.vouched_names:
            part.hosts.setdefault(name, []).append(policy.host)
            part.addresses[name] = sorted({*part.addresses.get(name, ()), *(inventory_addresses(policy, name) or ())})
    # Which of two hosts the node is cannot be told, so neither speaks for it.
    elsewhere = {name for each in bystanders if not are_apart(each, first) for name in each.vouched_names}
    for name in (name for name, hosts in part.hosts.items() if len(hosts) > 1 or name in elsewhere):
        del part.addresses[name]
    if any(map(has_prefix, part.addresses.values())):
        part.others = inventory_claims([*policies, *bystanders])
    return part
