# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The faults that show only across hosts."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from .._model.findings import Finding, some
from .._model.identity import DescribedIdentity
from .catalogue import found
from .clock_rules import span

_NEARLY_ALL = 0.8
_FEWEST_CLOCKS = 5
_SAME_OFFSET_SECONDS = 10
_MOST_HOSTS = 20


def duplicates(
    identities: Mapping[str, Iterable[DescribedIdentity]],
) -> Iterator[tuple[str, Finding]]:
    """Find the hosts that share a name or a key at one authority."""
    holders: dict[tuple[str, str, str | None, str], list[str]] = defaultdict(list)
    for host, own_identities in identities.items():
        for identity in own_identities:
            agent, authority = identity["agent"], identity["authority"]
            name, key = identity["name"], identity["key"]["sha256"]
            if name:
                holders["duplicate_name", agent, authority, name].append(host)
            if key:
                holders["shared_key", agent, authority, key].append(host)
    for (code, agent, dummy, shared), hosts in holders.items():
        if len(hosts) < 2:
            continue
        if code == "duplicate_name":
            message = f"{some(hosts)} claim the name {shared}."
        else:
            message = f"{some(hosts)} hold the key {shared[:16]}."
        finding = replace(found(code, message, hosts=hosts[:_MOST_HOSTS]), agent=agent)
        for host in hosts:
            yield host, finding


def suspect_reference(offsets: Sequence[float], *, reference: str, limit: float) -> Iterator[Finding]:
    """If nearly all nodes have the same offset, their reference is probably the wrong one."""
    if len(offsets) < _FEWEST_CLOCKS:
        return
    usual = statistics.median(offsets)
    alike = [offset for offset in offsets if abs(offset - usual) < _SAME_OFFSET_SECONDS]
    if abs(usual) > limit and len(alike) >= _NEARLY_ALL * len(offsets):
        direction = "ahead of" if usual > 0 else "behind"
        share = f"{len(alike)} of {len(offsets)}"
        message = f"{share} nodes are {span(abs(usual))} {direction} the {reference}'s clock."
        yield found("reference_clock_suspect", message, offset_seconds=round(usual, 1))


def not_an_authority(hosts: Iterable[str]) -> Finding:
    names = sorted(hosts)
    message = (
        f"Found no Puppet CA, compiler, PuppetDB or kubeadm control plane on {some(names)}, "
        "so there is no authority to renew there."
    )
    return found("not_an_authority", message, count=len(names))
