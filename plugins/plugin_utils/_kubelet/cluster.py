# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a cluster holds about its kubelets, by node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from ...module_utils._kubernetes.items import SERVING_SIGNER
from .._model.pki import Certificate, address_key, issuers_of, load_certificates
from .requests import Request


def chain_of(
    leaf: Certificate | None, trusted: Sequence[Certificate], links: Sequence[Certificate] = ()
) -> tuple[Certificate, ...]:
    """Empty unless the leaf verifies as in Go, which trusts every certificate of a bundle, root or not."""
    return (leaf and issuers_of(leaf, trusted, links, needs_root=False)) or ()


def current_requests(answer: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Those that were listed, with the changes since."""
    changes = answer["changes"]
    unchanged = [item for item in answer["requests"] if item.get("metadata", {}).get("name") not in changes]
    return [*unchanged, *filter(None, changes.values())]


def _by_node(items: Iterable[Mapping[str, Any]]) -> dict[str | None, list[Request]]:
    """Oldest first. Those that name no node are under None."""
    by_node: dict[str | None, list[Request]] = {}
    for request in sorted(map(Request.of, items), key=lambda each: each.age_order):
        if request.concerns_kubelet:
            by_node.setdefault(request.node, []).append(request)
    return by_node


class Records:
    """The requests, as a node can read them. `now` is the API server's time."""

    # None where Machines could not be asked for at all.
    machines: Mapping[str, Any] | None = None
    # The addresses of each Node. None where they were not listed.
    nodes: Mapping[str, Sequence[str]] | None = None
    serving_bundle: Sequence[Certificate] = ()
    verified = True

    def __init__(self, items: Iterable[Mapping[str, Any]], *, trusted: Sequence[Certificate], now: float) -> None:
        self.trusted, self.now = trusted, now
        self._machines: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
        self.requests = _by_node(items)
        # Those that the delegate remembers.
        self.denials: dict[str | None, list[Request]] = {}

    def machines_of(self, node: str) -> list[Mapping[str, Any]]:
        return self._machines.get(node, [])

    @cached_property
    def claims(self) -> dict[str, set[str]]:
        """By address, the nodes that have it or ask for it. A node's own word is enough to keep it from another."""
        claims = defaultdict(set)
        listed = [
            (node or "a new Machine", each["addresses"]) for node in self._machines for each in self._machines[node]
        ]
        listed += (self.nodes or {}).items()
        for node, requests in self.requests.items():
            listed += [(str(node), each.addresses) for each in requests if each.made_by_node and each.state != "denied"]
        for node, addresses in listed:
            for address in addresses:
                claims[address_key(address)].add(node)
        return claims

    @cached_property
    def signs_serving_certificates(self) -> bool:
        """Whether the newest serving certificate that the cluster has issued is under the cluster's own CA."""
        serving = [each for listed in self.requests.values() for each in listed if each.signer == SERVING_SIGNER]
        newest = max((each for each in serving if each.issued), key=lambda each: each.age_order, default=None)
        return bool(newest and chain_of(newest.certificate, self.trusted))


class Cluster(Records):
    """The answer of kubernetes_cluster_info: what the delegate read with the operator's credential."""

    def __init__(self, answer: Mapping[str, Any], *, controller_time: float) -> None:
        self.answer = answer
        self.server: str = answer["server"]
        self.verified = answer["verified"]
        self.bundle = load_certificates(answer["bundle"])
        self.missing_permissions: Mapping[str, Sequence[str]] = answer.get("missing_permissions", {})
        self.serving_bundle = load_certificates(answer["serving_bundle"])
        self.nodes = answer.get("node_addresses")
        trusted = self.bundle + load_certificates(answer["published_bundle"])
        # The header is rounded down.
        now = answer["time"]["date"] + 1 if answer["time"] else controller_time
        super().__init__(current_requests(answer), trusted=trusted, now=now)
        self.denials = _by_node(answer["denials"])
        self.reading = {name: answer.get(name) for name in ("time", "answered")}
        self.machines = answer["machines"]
        for machine in answer["machines"]["items"]:
            self._machines[machine["node"]].append(machine)

    @cached_property
    def claims(self) -> dict[str, set[str]]:
        claims = super().claims
        claims[address_key(urlsplit(self.server).hostname or "")].add("the API server")
        return claims

    def answer_on(self, node: str) -> dict[str, Any]:
        """The answer, without the other nodes."""
        return {
            **self.answer,
            "requests": [each.item for each in self.requests.get(node, [])],
            "changes": {},
            "denials": [each.item for each in self.denials.get(node, [])],
            "machines": {**self.answer["machines"], "items": self.machines_of(node)},
            "node_addresses": None,
            "inventory": None,
        }
