# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The holds that apply to every agent."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from .findings import Finding, some, status_of
from .settings import Policy
from .steps import AgentDiagnosis, Hold

_ON_THE_WAY = ("ca_unreachable", "handshake_failed", "server_name_mismatch")
_AT_THE_AUTHORITY = ("ca_expired", "server_cert_expired", "server_cert_revoked", "ca_crl_expired")


def is_blocked(findings: Iterable[Finding]) -> bool:
    """While one of these findings stands, no repair of the node could be proved, so none is planned."""
    return any(each.code in (*_ON_THE_WAY, *_AT_THE_AUTHORITY) or status_of([each]) == "unknown" for each in findings)


def name_not_vouched(diagnosis: AgentDiagnosis, policy: Policy) -> Iterator[Hold]:
    name = diagnosis.identity and diagnosis.identity["name"]
    if not name or name.lower() in policy.vouched_names:
        return
    short, dummy, domain = name.partition(".")
    line = f"nodecert_domains: [{domain}]" if short in policy.vouched_names else f"nodecert_name: {name}"
    vouched = " or ".join(sorted(policy.vouched_names))
    message = (
        f"The node calls itself {name}, but the inventory knows it as {vouched}. If the node is right, add: {line}"
    )
    yield Hold("name_not_vouched", message)


def duplicate_name(name: str, others: Iterable[str]) -> Iterator[Hold]:
    listed = some(sorted(others))
    if listed:
        yield Hold("duplicate_name", f"The name {name} also belongs to {listed}. Rename one of them.")


def name_in_use(name: str, sign: str) -> Hold:
    return Hold(
        "name_in_use",
        f"Another machine seems to use the name {name}: {sign}. Rename one of them. To take the name from the "
        f"other machine, add: nodecert_force_reenrol: [{name}]",
    )


def too_many(count: int, policy: Policy) -> Iterator[Hold]:
    if count > policy.max_reenrol:
        yield Hold(
            "too_many_reenrolments",
            f"{count} hosts would have an identity replaced or a clock stepped, and the cap is {policy.max_reenrol}. "
            f"Look for a common cause. If they all should, add: nodecert_max_reenrol: {count}",
        )


def plan_changed(digests: Collection[str], policy: Policy) -> Iterator[Hold]:
    """An approval of any of `digests` covers the host's plan."""
    if policy.approved_plan is None and not policy.require_plan:
        return
    approved = (policy.approved_plan or {}).get("hosts")
    if not isinstance(approved, dict):
        yield Hold("plan_changed", "The approved plan did not reach this job. Run the whole workflow again.")
    elif policy.host not in approved:
        yield Hold("plan_changed", "The approved plan has nothing for this host. Diagnose and approve again.")
    elif approved[policy.host] not in digests:
        message = "Its keys, records, steps or the identity to be signed differ from the approved plan."
        yield Hold("plan_changed", f"{message} Diagnose and approve again.")
