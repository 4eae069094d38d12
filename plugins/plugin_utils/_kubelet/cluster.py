# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a cluster holds about its kubelets, by node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from urllib.parse import urlsplit

from ...module_utils._kubernetes.answers import ClusterInfo, Machine, Machines
from ...module_utils._kubernetes.items import SERVING_SIGNER, Item
from .._model.evidence import Answer
from .._model.pki import Certificate, address_key, issuers_of, load_certificates
from .requests import Request


class ClusterAnswer(Answer, ClusterInfo, total=False):
    # By IP address, the hosts and nodes to which the inventory gives it.
    inventory: Mapping[str, Sequence[str]] | None


def chain_of(
    leaf: Certificate | None,
    trusted: Sequence[Certificate],
    links: Sequence[Certificate] = (),
) -> tuple[Certificate, ...]:
    """The chain is empty unless the leaf verifies. As in Go, a trusted CA need not be a root."""
    if not leaf:
        return ()
    return issuers_of(leaf, trusted, links, needs_root=False) or ()


def _current_requests(answer: ClusterAnswer) -> list[Item]:
    """Apply the changes to the requests that were listed. A deleted request's change is None."""
    changes = answer["changes"]
    items = []
    for item in answer["requests"]:
        if item.get("metadata", {}).get("name") not in changes:
            items.append(item)
    items.extend(item for item in changes.values() if item)
    return items


def _by_node(items: Iterable[Item]) -> dict[str | None, list[Request]]:
    """Each node's requests come oldest first. Those that name no node are under None."""
    by_node: dict[str | None, list[Request]] = {}
    for request in sorted(map(Request.of, items), key=lambda each: each.age_order):
        if request.concerns_kubelet:
            by_node.setdefault(request.node, []).append(request)
    return by_node


class Records:
    """The requests, as a node can read them. `now` is the API server's time."""

    # This is None on a node, which cannot ask for Machines at all.
    machines: Machines | None = None
    # These are the addresses of each Node, or None if the Nodes were not listed.
    nodes: Mapping[str, Sequence[str]] | None = None
    # These are the addresses at which pods reach the API server, or None if the credential may not read them.
    service_addresses: Sequence[str] | None = ()
    serving_bundle: Sequence[Certificate] = ()
    verified = True

    def __init__(
        self,
        items: Iterable[Item],
        *,
        trusted: Sequence[Certificate],
        now: float,
    ) -> None:
        self.trusted, self.now = trusted, now
        self._machines: dict[str | None, list[Machine]] = defaultdict(list)
        self.requests = _by_node(items)
        # The cluster forgets a denied request after an hour. The delegate remembers these.
        self.denials: dict[str | None, list[Request]] = {}

    def machines_of(self, node: str) -> list[Machine]:
        return self._machines.get(node, [])

    @cached_property
    def claims(self) -> dict[str, set[str]]:
        """Map each address to the nodes that have it or ask for it.

        A node's own claim cannot get it an address, but it does keep another node from getting it.
        """
        claims: dict[str, set[str]] = defaultdict(set)

        def claim(holder: str, addresses: Iterable[str]) -> None:
            for address in addresses:
                claims[address_key(address)].add(holder)

        for name, machines in self._machines.items():
            for machine in machines:
                claim(name or "a new Machine", machine["addresses"])
        for name, addresses in (self.nodes or {}).items():
            claim(name, addresses)
        for node, requests in self.requests.items():
            for request in requests:
                if request.made_by_node and request.state != "denied":
                    claim(str(node), request.addresses)
        return claims

    @cached_property
    def signs_serving_certificates(self) -> bool:
        """Whether the cluster's own CA signed the newest serving certificate that it lists."""
        issued = []
        for requests in self.requests.values():
            for request in requests:
                if request.signer == SERVING_SIGNER and request.issued:
                    issued.append(request)
        if not issued:
            return False
        newest = max(issued, key=lambda request: request.age_order)
        return bool(chain_of(newest.certificate, self.trusted))


class Cluster(Records):
    """What kubernetes_cluster_info has read on the delegate, with the operator's credential."""

    def __init__(self, answer: ClusterAnswer, *, controller_time: float) -> None:
        self.answer = answer
        self.server = answer["server"]
        self.verified = answer["verified"]
        self.bundle = load_certificates(answer["bundle"])
        self.missing_permissions = answer.get("missing_permissions", {})
        self.serving_bundle = load_certificates(answer["serving_bundle"])
        self.nodes = answer.get("node_addresses")
        self.service_addresses = answer.get("service_addresses", ())
        trusted = self.bundle + load_certificates(answer["published_bundle"])
        # The Date header is rounded down to the second.
        now = answer["time"]["date"] + 1 if answer["time"] else controller_time
        super().__init__(_current_requests(answer), trusted=trusted, now=now)
        self.denials = _by_node(answer["denials"])
        self.machines = answer["machines"]
        for machine in answer["machines"]["items"]:
            self._machines[machine["node"]].append(machine)

    @cached_property
    def claims(self) -> dict[str, set[str]]:
        claims = super().claims
        for address in (urlsplit(self.server).hostname or "", *(self.service_addresses or ())):
            claims[address_key(address)].add("the API server")
        return claims

    def answer_on(self, node: str) -> ClusterAnswer:
        """Return the answer without the other nodes."""
        return {
            **self.answer,
            "requests": [each.item for each in self.requests.get(node, [])],
            "changes": {},
            "denials": [each.item for each in self.denials.get(node, [])],
            "machines": {**self.answer["machines"], "items": self.machines_of(node)},
            "node_addresses": None,
            "inventory": None,
        }
