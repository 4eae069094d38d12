# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Sort an inventory's hosts by cluster, for approve_csrs. No host is contacted."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..policy import Policy
from ..rules.kubelet.verdicts import inventory_addresses
from .kubelet import cluster_arguments

# The settings by which a host names its cluster.
_WAY = ("remote_delegate", "kubeconfig", "kube_context")


@dataclass
class Errand:
    """One cluster's part of the run."""

    delegate: str
    access: Mapping[str, Any]
    machine_namespace: str
    machine_wait: int = 0
    issue_timeout: int = 0
    # By node name: the hosts that the inventory gives that name, and the addresses that it vouches for.
    hosts: dict[str, list[str]] = field(default_factory=dict)
    addresses: dict[str, list[str]] = field(default_factory=dict)


def errands(policies: Sequence[Policy], default: Policy, bystanders: Sequence[Policy] = ()) -> list[Errand]:
    """`default` has the run's own variables, which serve when there is no inventory.

    `bystanders` are the inventory's hosts beyond a limit. They count only where they share a name.
    """
    by_cluster: dict[str, list[Policy]] = {}
    for policy in _of_clusters(policies) if policies else [default]:
        way = repr((policy.delegate, cluster_arguments(policy), policy.machine_namespace))
        by_cluster.setdefault(way, []).append(policy)
    return [_errand(group, bystanders, is_inventory=bool(policies)) for group in by_cluster.values()]


def are_apart(first: Policy, second: Policy) -> bool:
    return first.contradicts(second, *_WAY)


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


def _errand(policies: Sequence[Policy], bystanders: Sequence[Policy], *, is_inventory: bool) -> Errand:
    first = policies[0]
    errand = Errand(first.delegate, cluster_arguments(first), first.machine_namespace)
    errand.machine_wait = max(each.machine_wait for each in policies)
    errand.issue_timeout = max(each.issue_timeout for each in policies)
    for policy in policies:
        # A mapping vouches for its nodes whether they are hosts or not.
        for node, listed in policy.addresses.items() if isinstance(policy.addresses, Mapping) else ():
            errand.addresses.setdefault(node, [node, *listed])
    for policy in policies if is_inventory else ():
        for name in policy.vouched_names:
            errand.hosts.setdefault(name, []).append(policy.host)
            errand.addresses[name] = sorted(
                {*errand.addresses.get(name, ()), *(inventory_addresses(policy, name) or ())}
            )
    # Which of two hosts the node is cannot be told, so neither speaks for it.
    elsewhere = {name for each in bystanders if not are_apart(each, first) for name in each.vouched_names}
    for name in (name for name, hosts in errand.hosts.items() if len(hosts) > 1 or name in elsewhere):
        del errand.addresses[name]
    return errand
