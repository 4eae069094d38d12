# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Who vouches for a node's addresses: its current certificate, its Machine, and the inventory."""

from __future__ import annotations

import ipaddress
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ...module_utils._kubernetes.answers import Machines
from ...module_utils._kubernetes.items import NODE_PREFIX, SIGNERS
from .._model.findings import some
from .._model.pki import Certificate, address_key, is_ip_address
from .cluster import Records, chain_of
from .settings import KubeletPolicy

# The signer dates each certificate back by this many seconds.
BACKDATING = 300
MOST_LISTED = 20
# JSON has no infinity.
_END_OF_TIME = 1e12


@dataclass(frozen=True)
class OutsideEvidence:
    """What is known about a node from outside its cluster."""

    # The inventory vouches for these names, addresses and prefixes. An unlisted node has None.
    addresses: Sequence[str] | None = None
    # A probe saw these good certificates on the node. The key is their kind.
    certificates: Mapping[str, Certificate] = field(default_factory=dict)
    # This maps an IP address to the hosts to which the inventory gives it.
    others: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # This maps a kind to the time up to which its denials have been overruled.
    overruled_until: Mapping[str, float] = field(default_factory=dict)
    # This is the value of nodecert_new_nodes.
    new_nodes: Sequence[str] = ()

    @property
    def needs_all_nodes(self) -> bool:
        return bool(self.new_nodes) or has_prefix(self.addresses or ())

    def overruling_denials(self) -> OutsideEvidence:
        return replace(self, overruled_until=dict.fromkeys(SIGNERS, _END_OF_TIME))


def has_prefix(addresses: Iterable[str]) -> bool:
    return any("/" in each for each in addresses)


def lies_in_prefix(address: str, vouched: Iterable[str]) -> bool:
    if not is_ip_address(address):
        return False
    prefixes = [ipaddress.ip_network(entry) for entry in vouched if "/" in entry]
    return any(ipaddress.ip_address(address) in prefix for prefix in prefixes)


def inventory_addresses(policy: KubeletPolicy, node: str) -> list[str] | None:
    """A host vouches for a node only if it gives the node its name."""
    if node not in policy.vouched_names:
        return None
    return sorted({*policy.vouched_names, *policy.addresses_of(node)})


def inventory_claims(policies: Iterable[KubeletPolicy]) -> dict[str, list[str]]:
    """Map each IP address to the hosts and nodes to which the inventory gives it."""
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
    for mapping in mappings:
        for node, addresses in mapping.items():
            for address in filter(is_ip_address, addresses):
                claims[address_key(address)].add(node)
    return {address: sorted(names) for address, names in claims.items()}


class Sources:
    """All that may vouch for one node's addresses.

    A node writes its own Node status, so that is not among them.
    """

    def __init__(self, records: Records, node: str, known: OutsideEvidence) -> None:
        self.records = records
        self.known = known
        self._node = node

    @cached_property
    def addresses(self) -> dict[str, list[str] | None]:
        """The addresses that each source holds. A source that does not know the node has None."""
        by_source: dict[str, list[str] | None] = dict.fromkeys(("certificate", "machine", "inventory"))
        certificate = self._current_certificate()
        if certificate:
            by_source["certificate"] = [name.partition(":")[2] for name in certificate.alt_names]
        machines = self.records.machines_of(self._node)
        if machines:
            of_machines = []
            for machine in machines:
                of_machines += machine["addresses"]
            by_source["machine"] = of_machines
        if self.known.addresses is not None:
            by_source["inventory"] = list(self.known.addresses)
        return by_source

    def unvouched(self, addresses: Iterable[str]) -> list[str]:
        vouched: set[str] = set()
        for of_source in self.addresses.values():
            vouched.update(map(address_key, of_source or ()))
        # Any address of a prefix could then be the API server's.
        is_service_unknown = self.records.service_addresses is None
        unvouched = []
        for address in addresses:
            if address_key(address) in vouched:
                continue
            if is_service_unknown or not self._is_in_prefix(address) or self._other_holders(address):
                unvouched.append(address)
        return unvouched

    def explain(self, unvouched: Sequence[str]) -> Iterator[str]:
        """Say in words what each source holds."""
        if self.addresses["certificate"] is None:
            yield "no valid certificate of it is known"
        else:
            yield f"its current certificate holds {self._listed('certificate')}"
        if self.addresses["machine"] is None:
            yield _why_no_machine(self.records.machines)
        else:
            names = some(machine["name"] for machine in self.records.machines_of(self._node))
            yield f"the Machine {names} holds {self._listed('machine')}"
        if self.addresses["inventory"] is None:
            yield "the inventory does not have the node"
        else:
            yield f"the inventory holds {self._listed('inventory')}"
        for address in filter(self._is_in_prefix, unvouched[:MOST_LISTED]):
            holders = some(self._other_holders(address))
            reason = f"{holders} has it too" if holders else "the credential lacks get on the Service kubernetes"
            yield f"no prefix covers {address}, since {reason}"

    def _listed(self, source: str) -> str:
        return some(self.addresses[source] or (), MOST_LISTED) or "no address"

    def _is_in_prefix(self, address: str) -> bool:
        return lies_in_prefix(address, self.known.addresses or ())

    def _other_holders(self, address: str) -> list[str]:
        holders = self.records.claims.get(address_key(address), set()) - {self._node}
        # If the node is among the inventory's names, the rest may be other names of its own host.
        in_inventory = self.known.others.get(address_key(address), ())
        if self._node not in in_inventory:
            holders.update(in_inventory)
        return sorted(holders)

    def _current_certificate(self) -> Certificate | None:
        """Only the newest serving certificate counts, so that an address once lost stays lost."""
        candidates = [self.known.certificates.get("serving")]
        for request in reversed(self.records.requests.get(self._node, ())):
            is_own_and_issued = request.made_by_node and request.state == "issued"
            if is_own_and_issued and request.signer == SIGNERS["serving"]:
                candidates.append(request.certificate)
        signers = self.records.serving_bundle or self.records.trusted
        verified = []
        for cert in filter(None, candidates):
            if cert.name == NODE_PREFIX + self._node and chain_of(cert, signers):
                verified.append(cert)
        newest = max(verified, key=lambda cert: cert.not_before, default=None)
        if newest and newest.is_valid_at(self.records.now):
            return newest
        return None


def _why_no_machine(machines: Machines | None) -> str:
    if machines and machines["problems"]:
        return f"Machines were not read. {machines['problems'][0].rstrip('.')}"
    if not machines or not machines["kinds"]:
        return "the cluster has no Machines"
    return f"no Machine in {machines['namespace']} refers to the node"
