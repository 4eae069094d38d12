# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Who vouches for a node's addresses: its current certificate, its Machine, and the inventory."""

from __future__ import annotations

import ipaddress
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ...module_utils._kubernetes.items import NODE_PREFIX, SIGNERS
from .._model.findings import some
from .._model.pki import Certificate, address_key, is_ip_address
from .._model.settings import Policy
from .cluster import Records, chain_of

# The signer dates each certificate back by this many seconds.
BACKDATING = 300
MOST_LISTED = 20
# JSON has no infinity.
_END_OF_TIME = 1e12


@dataclass(frozen=True)
class Known:
    """What is known about a node from outside its cluster."""

    # Names, addresses and prefixes. None for a node that the inventory does not have.
    addresses: Sequence[str] | None = None
    # By kind, the good certificates that a probe saw on the node.
    certificates: Mapping[str, Certificate] = field(default_factory=dict)
    # By IP address, the names of the hosts to which the inventory gives it.
    others: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # By kind, the time up to which denials no longer count.
    settled: Mapping[str, float] = field(default_factory=dict)
    # The value of nodecert_new_nodes.
    new_nodes: Sequence[str] = ()

    @property
    def needs_all_nodes(self) -> bool:
        return bool(self.new_nodes) or has_prefix(self.addresses or ())

    def overruling_denials(self) -> Known:
        return replace(self, settled=dict.fromkeys(SIGNERS, _END_OF_TIME))


def has_prefix(addresses: Iterable[str]) -> bool:
    return any("/" in each for each in addresses)


def lies_in_prefix(address: str, vouched: Iterable[str]) -> bool:
    prefixes = (ipaddress.ip_network(each) for each in vouched if "/" in each)
    return is_ip_address(address) and any(ipaddress.ip_address(address) in prefix for prefix in prefixes)


def inventory_addresses(policy: Policy, node: str) -> list[str] | None:
    """A host vouches for a node only if it gives the node its name."""
    return sorted({*policy.vouched_names, *policy.addresses_of(node)}) if node in policy.vouched_names else None


def inventory_claims(policies: Iterable[Policy]) -> dict[str, list[str]]:
    """By IP address, the names of the hosts and nodes to which the inventory gives it."""
    claims: dict[str, set[str]] = defaultdict(set)
    mappings: list[Mapping[str, Sequence[str]]] = []
    for policy in policies:
        own = [policy.host, policy.ansible_host or ""]
        if not isinstance(policy.addresses, Mapping):
            own += policy.addresses
        elif policy.addresses not in mappings:
            mappings.append(policy.addresses)
        for address in filter(is_ip_address, own):
            claims[address_key(address)] |= policy.vouched_names
    for node, listed in (entry for mapping in mappings for entry in mapping.items()):
        for address in filter(is_ip_address, listed):
            claims[address_key(address)].add(node)
    return {address: sorted(names) for address, names in claims.items()}


class Sources:
    """All that may vouch for one node's addresses. A node writes its own Node status, so that is not among them."""

    def __init__(self, records: Records, node: str, known: Known) -> None:
        self.records, self.known, self._node = records, known, node

    @cached_property
    def listed(self) -> dict[str, list[str] | None]:
        certificate, machines = self._certificate(), self.records.machines_of(self._node)
        return {
            "certificate": [name.partition(":")[2] for name in certificate.alt_names] if certificate else None,
            "machine": [address for each in machines for address in each["addresses"]] if machines else None,
            "inventory": None if self.known.addresses is None else list(self.known.addresses),
        }

    def unvouched(self, addresses: Iterable[str]) -> list[str]:
        vouched = {address_key(address) for listed in self.listed.values() for address in listed or ()}
        unlisted = [address for address in addresses if address_key(address) not in vouched]
        return [address for address in unlisted if not self._is_in_prefix(address) or self._other_holders(address)]

    def accounts(self, unvouched: Sequence[str]) -> Iterator[str]:
        """What each source holds, in words."""
        certificate, machine, inventory = (
            None if listed is None else some(listed, MOST_LISTED) or "no address" for listed in self.listed.values()
        )
        yield f"its current certificate holds {certificate}" if certificate else "no valid certificate of it is known"
        names = some(each["name"] for each in self.records.machines_of(self._node))
        yield f"the Machine {names} holds {machine}" if machine else _no_machine(self.records.machines or {})
        yield f"the inventory holds {inventory}" if inventory else "the inventory does not have the node"
        for address in filter(self._is_in_prefix, unvouched[:MOST_LISTED]):
            yield f"no prefix covers {address}, since {some(self._other_holders(address))} has it too"

    def _is_in_prefix(self, address: str) -> bool:
        return lies_in_prefix(address, self.known.addresses or ())

    def _other_holders(self, address: str) -> list[str]:
        in_inventory = self.known.others.get(address_key(address), ())
        holders = self.records.claims.get(address_key(address), set()) - {self._node}
        return sorted({*holders, *(() if self._node in in_inventory else in_inventory)})

    def _certificate(self) -> Certificate | None:
        """The newest that the node has or asked for, while it is valid. An address that it has lost stays lost."""
        records = self.records
        own = [each for each in records.requests.get(self._node, ()) if each.state == "issued" and each.made_by_node]
        listed = [each.certificate for each in reversed(own) if each.kind == "serving" and each.has_kubelet_signer]
        signers = records.serving_bundle or records.trusted
        verified = (
            each
            for each in (self.known.certificates.get("serving"), *listed)
            if each and each.name == NODE_PREFIX + self._node and chain_of(each, signers)
        )
        newest = max(verified, key=lambda each: each.not_before, default=None)
        return newest if newest and newest.is_valid_at(records.now) else None


def _no_machine(machines: Mapping[str, Any]) -> str:
    if machines["problems"]:
        return f"Machines were not read. {machines['problems'][0].rstrip('.')}"
    if not machines["kinds"]:
        return "the cluster has no Machines"
    return f"no Machine in {machines['namespace']} refers to the node"
