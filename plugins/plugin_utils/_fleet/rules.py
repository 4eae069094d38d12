# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The faults that show only across hosts."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._model.findings import Finding, found, some
from .clock_rules import span

_NEARLY_ALL, _FEWEST_CLOCKS, _SAME_OFFSET = 0.8, 5, 10


def duplicates(identities: Mapping[str, Iterable[Mapping[str, Any]]]) -> Iterator[tuple[str, Finding]]:
    """From each host's `identities`, as the report has them. Names and keys are compared per authority."""
    holders: dict[tuple[str, str, str | None, str], list[str]] = defaultdict(list)
    for host, own in identities.items():
        for identity in own:
            for code, value in (("duplicate_name", identity["name"]), ("shared_key", identity["key"]["sha256"])):
                if value:
                    holders[code, identity["agent"], identity["authority"], value].append(host)
    for (code, agent, dummy, value), hosts in holders.items():
        if len(hosts) > 1:
            what = f"claim the name {value}" if code == "duplicate_name" else f"hold the key {value[:16]}"
            finding = replace(found(code, f"{some(hosts)} {what}.", hosts=hosts[:20]), agent=agent)
            yield from ((host, finding) for host in hosts)


def suspect_reference(offsets: Sequence[float], *, reference: str, limit: float) -> Iterator[Finding]:
    if len(offsets) < _FEWEST_CLOCKS:
        return
    usual = statistics.median(offsets)
    alike = sum(abs(offset - usual) < _SAME_OFFSET for offset in offsets)
    if abs(usual) > limit and alike >= _NEARLY_ALL * len(offsets):
        direction = "ahead of" if usual > 0 else "behind"
        message = f"{alike} of {len(offsets)} nodes are {span(abs(usual))} {direction} the {reference}'s clock."
        yield found("reference_clock_suspect", message, offset_seconds=round(usual, 1))
