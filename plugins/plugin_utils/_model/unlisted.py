# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The findings about names that an authority has and the inventory does not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from .findings import Finding, found, some

# A name that called within this many seconds is alive. That covers an agent which runs once a day.
HEARD_LATELY = 25 * 3600
_MOST_NAMES = 1000
# For each agent and code: how the message begins, and advice where the catalogue's does not fit.
WORDING: dict[tuple[str, str], tuple[str, str | None]] = {
    ("puppet", "foreign_requests"): ("The CA has requests", None),
    ("puppet", "foreign_certificates"): ("The CA has certificates", None),
    ("kubelet", "foreign_requests"): (
        "The cluster has pending requests",
        "Run the approve_csrs playbook with --check to have them judged.",
    ),
}


def unlisted_names(
    agent: str,
    code: str,
    names: Iterable[str],
    *,
    authority: str | None,
    is_whole: bool = True,
) -> Iterator[Finding]:
    """`is_whole` is false if the authority may have more names than these."""
    listed = sorted(names)
    if not listed:
        return
    amount = "1 name" if len(listed) == 1 else f"{len(listed)} names"
    if not is_whole:
        amount = f"at least {amount}"
    opening, advice = WORDING[agent, code]
    message = f"{opening} for {amount} that the inventory does not have: {some(listed)}."
    facts = {"count": len(listed), "names": listed[:_MOST_NAMES], "authority": authority}
    yield replace(found(code, message, advice=advice), agent=agent, evidence=facts)
