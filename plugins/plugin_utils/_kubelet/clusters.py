# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Sort an inventory's hosts by cluster, for approve_csrs. No host is contacted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .arguments import cluster_arguments
from .settings import KubeletPolicy
from .vouching import OutsideEvidence, has_prefix, inventory_addresses, inventory_claims


class _ClusterKey(NamedTuple):
    """The settings by which a host names its cluster."""

    remote_delegate: str | None
    kubeconfig: str | None = None
    kube_context: str | None = None

    @classmethod
    def of(cls, policy: KubeletPolicy) -> _ClusterKey:
        return cls(policy.remote_delegate, policy.kubeconfig, policy.kube_context)


class _Settings(NamedTuple):
    """The settings in which the hosts of one cluster may differ."""

    allow_unverified_tls: bool
    machine_namespace: str
    serving_bundle: str | None

    @classmethod
    def of(cls, policy: KubeletPolicy) -> _Settings:
        return cls(
            policy.kube_allow_unverified_tls,
            policy.machine_namespace,
            policy.kubelet_serving_bundle,
        )


@dataclass
class ClusterPart:
    """The nodes of one cluster whose hosts have the same settings."""

    delegate: str
    access: Mapping[str, Any]
    machine_namespace: str
    machine_wait: int = 0
    issue_timeout: int = 0
    # These map a node's name to the hosts that have it, and to the addresses that are vouched for.
    hosts: dict[str, list[str]] = field(default_factory=dict)
    addresses: dict[str, list[str]] = field(default_factory=dict)
    # One part of each cluster also judges the nodes that the inventory does not list.
    takes_unlisted: bool = True
    # This part leaves these nodes to the cluster's other parts.
    leaves: list[str] = field(default_factory=list)
    # These come from nodecert_new_nodes and nodecert_reenrol_revoked.
    new_nodes: list[str] = field(default_factory=list)
    overruled: list[str] = field(default_factory=list)
    # OutsideEvidence explains this one.
    others: dict[str, list[str]] = field(default_factory=dict)

    def known(self, node: str | None) -> OutsideEvidence:
        known = OutsideEvidence(self.addresses.get(node or ""), others=self.others, new_nodes=self.new_nodes)
        return known.overruling_denials() if node in self.overruled else known


def cluster_parts(
    policies: Sequence[KubeletPolicy],
    default: KubeletPolicy,
    beyond_limit: Sequence[KubeletPolicy] = (),
) -> list[ClusterPart]:
    """`default` has the run's own variables, which serve when there is no inventory.

    `beyond_limit` are the hosts that --limit leaves out. They are not judged, but their names and
    addresses are theirs.
    """
    visited = _hosts_to_visit(policies) if policies else [default]
    by_cluster: dict[_ClusterKey, list[KubeletPolicy]] = {}
    for policy in visited:
        by_cluster.setdefault(_ClusterKey.of(policy), []).append(policy)
    parts: list[ClusterPart] = []
    for group in by_cluster.values():
        whole = _whole_cluster(group, beyond_limit, is_inventory=bool(policies))
        parts += _split(whole, group, default)
    return parts


def are_apart(first: KubeletPolicy, second: KubeletPolicy) -> bool:
    return first.contradicts(second, *_ClusterKey._fields)


def left_out(policies: Sequence[KubeletPolicy]) -> list[str]:
    """Return the hosts that may have a kubelet, but whose cluster cannot be told."""
    visited = {each.host for each in _hosts_to_visit(policies)}
    return [each.host for each in policies if not each.agents and each.host not in visited]


def _hosts_to_visit(policies: Sequence[KubeletPolicy]) -> list[KubeletPolicy]:
    """If some hosts name a cluster, the others are not sent to whichever one ~/.kube/config has."""
    candidates = [each for each in policies if not each.agents or "kubelet" in each.agents]
    default_cluster = _ClusterKey(None)
    if len({each.delegate for each in candidates}) == 1:
        # A delegate that all hosts share names no cluster. It only takes the controller's place.
        default_cluster = _ClusterKey(candidates[0].remote_delegate)
    if all(_ClusterKey.of(each) == default_cluster for each in candidates):
        return candidates
    return [each for each in candidates if each.agents or _ClusterKey.of(each) != default_cluster]


def _split(
    whole: ClusterPart,
    policies: Sequence[KubeletPolicy],
    default: KubeletPolicy,
) -> Iterator[ClusterPart]:
    """Divide a cluster's nodes by their hosts' settings, so that each node is judged once."""
    settings_by_host = {policy.host: _Settings.of(policy) for policy in policies}
    policy_by_settings = {_Settings.of(policy): policy for policy in policies}
    # Unlisted nodes go by the run's own settings, or else by the first that verify TLS.
    for_unlisted = _Settings.of(default)
    if for_unlisted not in policy_by_settings:
        for_unlisted = min(policy_by_settings, key=lambda each: each.allow_unverified_tls)

    for settings, policy in policy_by_settings.items():
        own = {}
        for node, hosts in whole.hosts.items():
            if settings_by_host[hosts[0]] == settings:
                own[node] = hosts
        if own or settings == for_unlisted:
            yield replace(
                whole,
                access=cluster_arguments(policy),
                machine_namespace=policy.machine_namespace,
                hosts=own,
                takes_unlisted=settings == for_unlisted,
                leaves=[node for node in whole.hosts if node not in own],
            )


def _whole_cluster(
    policies: Sequence[KubeletPolicy],
    beyond_limit: Sequence[KubeletPolicy],
    *,
    is_inventory: bool,
) -> ClusterPart:
    first = policies[0]
    part = ClusterPart(first.delegate, cluster_arguments(first), first.machine_namespace)
    part.machine_wait = max(policy.machine_wait for policy in policies)
    part.issue_timeout = max(policy.issue_timeout for policy in policies)
    new_nodes: set[str] = set()
    overruled: set[str] = set()
    for policy in policies:
        new_nodes.update(policy.new_nodes)
        overruled.update(policy.reenrol_revoked)
        # A mapping vouches for its nodes whether they are hosts or not.
        if isinstance(policy.addresses, Mapping):
            for node, addresses in policy.addresses.items():
                part.addresses.setdefault(node, [node, *addresses])
    part.new_nodes = sorted(new_nodes)
    part.overruled = sorted(overruled)
    if is_inventory:
        _add_hosts(part, policies)
        _drop_shared_names(part, first, beyond_limit)
    if any(map(has_prefix, part.addresses.values())):
        part.others = inventory_claims([*policies, *beyond_limit])
    return part


def _add_hosts(part: ClusterPart, policies: Sequence[KubeletPolicy]) -> None:
    for policy in policies:
        for node in policy.vouched_names:
            part.hosts.setdefault(node, []).append(policy.host)
            addresses = set(part.addresses.get(node, ()))
            addresses.update(inventory_addresses(policy, node) or ())
            part.addresses[node] = sorted(addresses)


def _drop_shared_names(part: ClusterPart, member: KubeletPolicy, beyond_limit: Sequence[KubeletPolicy]) -> None:
    """If two hosts have a node's name, nothing tells which one it is, so neither vouches for it."""
    names_beyond_limit: set[str] = set()
    for other in beyond_limit:
        if not are_apart(other, member):
            names_beyond_limit.update(other.vouched_names)
    for node, hosts in part.hosts.items():
        if len(hosts) > 1 or node in names_beyond_limit:
            del part.addresses[node]
