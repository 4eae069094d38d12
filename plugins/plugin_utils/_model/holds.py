# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The holds that apply to every agent."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from .findings import Finding, some, status_of
from .settings import Policy
from .steps import AgentDiagnosis, Hold

_CONNECTION_FAULTS = ("ca_unreachable", "handshake_failed", "server_name_mismatch")
_AUTHORITY_FAULTS = ("ca_expired", "server_cert_expired", "server_cert_revoked", "ca_crl_expired")


def is_blocked(findings: Iterable[Finding]) -> bool:
    """Whether a finding would keep any repair from being proved, so that none is planned."""
    for finding in findings:
        if finding.code in _CONNECTION_FAULTS or finding.code in _AUTHORITY_FAULTS:
            return True
        is_on_servers_side = finding.severity == "error" and finding.evidence.get("side") == "server"
        if is_on_servers_side or finding.code == "agent_cannot_write":
            return True
        if status_of([finding]) == "unknown":
            return True
    return False


def failed_call(message: str, *, lacks_access: bool) -> Hold:
    """`lacks_access` says whether a credential or an access variable would cure the delegate's failure."""
    return Hold("ca_access_missing" if lacks_access else "authority_unusable", message)


def change_not_asked(diagnosis: AgentDiagnosis, policy: Policy) -> Iterator[Hold]:
    """The gate: whatever an agent's goals have planned, only the operator replaces an identity that works."""
    plan = diagnosis.plan
    if diagnosis.works and plan.replaces_identity and not plan.is_asked and not plan.resumes:
        yield Hold(
            "change_not_asked",
            "The agent works, and the repair would replace its certificate. "
            f"If it should, add: nodecert_force_reenrol: [{policy.host}]",
        )


def name_not_vouched(diagnosis: AgentDiagnosis, policy: Policy) -> Iterator[Hold]:
    if not diagnosis.identity:
        return
    name = diagnosis.identity["name"]
    if not name or name.lower() in policy.vouched_names:
        return
    short_name, dummy, domain = name.partition(".")
    line = f"nodecert_name: {name}"
    if short_name in policy.vouched_names:
        line = f"nodecert_domains: [{domain}]"
    vouched = " or ".join(sorted(policy.vouched_names))
    yield Hold(
        "name_not_vouched",
        f"The node calls itself {name}, but the inventory knows it as {vouched}. If the node is right, add: {line}",
    )


def duplicate_name(name: str, others: Iterable[str]) -> Iterator[Hold]:
    listed = some(sorted(others))
    if listed:
        yield Hold("duplicate_name", f"The name {name} also belongs to {listed}. Rename one of them.")


def name_in_use(name: str, sign: str) -> Hold:
    return Hold(
        "name_in_use",
        f"Another machine seems to use the name {name}: {sign}. Rename one of them. "
        f"To take the name from the other machine, add: nodecert_force_reenrol: [{name}]",
    )


def too_many(count: int, policy: Policy) -> Iterator[Hold]:
    if count > policy.max_reenrol:
        yield Hold(
            "too_many_reenrolments",
            f"{count} hosts would have an identity replaced or a clock stepped, "
            f"and the cap is {policy.max_reenrol}. Look for a common cause. "
            f"If they all should, add: nodecert_max_reenrol: {count}",
        )


def plan_changed(digests: Collection[str], policy: Policy) -> Iterator[Hold]:
    """An approval of any of `digests` covers the host's plan."""
    if policy.approved_plan is None and not policy.require_plan:
        return
    approved = (policy.approved_plan or {}).get("hosts")
    if not isinstance(approved, dict):
        message = "The approved plan did not reach this job. Run the whole workflow again."
    elif policy.host not in approved:
        message = "The approved plan has nothing for this host. Diagnose and approve again."
    elif approved[policy.host] not in digests:
        message = (
            "Its keys, records, steps or the identity to be signed differ from the approved plan. "
            "Diagnose and approve again."
        )
    else:
        return
    yield Hold("plan_changed", message)


def peer_refused(hosts: Collection[str]) -> Hold:
    return Hold(
        "earlier_batch_failed",
        f"{some(hosts)} cannot be renewed, and may be unable to stand in while this host restarts. "
        "Remove the cause, or leave it out with --limit.",
    )
