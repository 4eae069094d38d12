# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The content of report.json. Fields may be added; none is removed or renamed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict

from .._connection.causes import CAUSES
from .._connection.check import ConnectionFault, Obstacle
from .._connection.quoting import quotable
from .._fleet.catalogue import FINDINGS, found
from .._fleet.fleet import Fleet
from .._fleet.host import HostDiagnosis
from .._fleet.progress import Progress
from .._fleet.settings import HostPolicy
from .._model.findings import Finding, FindingEntry, some, status_of, with_ignores
from .._model.goals import MOVE
from .._model.pki import iso
from .._model.settings import STATUSES
from .report_types import HostEntry, Report

FORMAT = 1
# Every code that a report's findings can have, with causes before their consequences.
KINDS = {**FINDINGS, **CAUSES}
POSITIONS = {code: position for position, code in enumerate(KINDS)}
_PLAYBOOKS_THAT_CHANGE = ("repair", "renew_authority", "decommission", "approve_csrs")


class _Origin(TypedDict):
    checked: str
    playbook: str


def host_entry(diagnosis: HostDiagnosis, progress: Progress | None = None) -> HostEntry:
    entry = bare_entry(status_of(diagnosis.findings), diagnosis.findings)
    entry["goal"] = diagnosis.goal
    entry["plan"] = [step.describe() for step in diagnosis.steps if not step.cleanup]
    entry["held"] = [hold.describe() for hold in dict.fromkeys(diagnosis.holds)]
    entry["digest"] = diagnosis.digest
    entry["identities"] = diagnosis.identities
    if progress:
        entry["done"] = progress.done
    if diagnosis.offset:
        entry["clock"] = {**diagnosis.offset.describe()}

    if diagnosis.is_capped:
        entry["max_reenrol"] = diagnosis.policy.max_reenrol
        if diagnosis.steps and diagnosis.resumes:
            entry["resumes"] = True
    if diagnosis.is_retired:
        entry["retired"] = True
    if diagnosis.is_deferred:
        entry["deferred"] = True
    if progress and progress.has_begun:
        entry.update({**progress.before})
    elif diagnosis.deadline is not None:
        entry["renews_before"] = iso(diagnosis.deadline)
    elif diagnosis.cannot_be_planned:
        entry["cannot_be_planned"] = True
    return entry


def bare_entry(status: str, findings: Iterable[Finding]) -> HostEntry:
    """Return an entry with only a status and findings, as for a host that was not probed."""
    return {
        "status": status,
        "findings": [finding.describe() for finding in findings],
        "goal": None,
        "plan": [],
        "done": [],
        "held": [],
        "clock": None,
        "digest": None,
        "identities": [],
    }


def connection_entry(result: Mapping[str, Any]) -> HostEntry:
    """Turn the result of connection_info into a host's entry."""
    problems = result.get("problems")
    if problems is None:
        message = quotable(result.get("msg", "It gave no result."), limit=1000)
        problems = [Obstacle("check_failed", message).as_dict()]

    entry = bare_entry(_connection_status(problems), map(_connection_finding, problems))
    entry["connection"] = {}
    for name in ("variables", "ssh", "winrm"):
        if name in result:
            entry["connection"][name] = result[name]
    return entry


def _connection_status(problems: Iterable[ConnectionFault]) -> str:
    for problem in problems:
        if problem["blocks"]:
            return CAUSES[problem["code"]].status or "unreachable"
    return "healthy"


def _connection_finding(problem: ConnectionFault) -> Finding:
    severity = CAUSES[problem["code"]].severity if problem["blocks"] else "info"
    return Finding(problem["code"], severity, None, problem["message"], problem["advice"], {})


def host_entries(fleet: Fleet, earlier_entry: Callable[[str], HostEntry | None]) -> dict[str, HostEntry]:
    """If a role has run on a host before in this play, the steps that it took stay in the entry."""
    entries = {}
    for host, diagnosis in fleet.hosts.items():
        entry = host_entry(diagnosis, fleet.progress.get(host))
        earlier = earlier_entry(host)
        if earlier and earlier["done"]:
            entry["done"] = [*earlier["done"], *entry["done"]]
            entry["status_before"] = earlier["status_before"]
            entry["findings_before"] = earlier["findings_before"]
        entries[host] = entry
    return entries


def fleet_entries(fleet: Fleet) -> list[FindingEntry]:
    return [fleet_entry(finding, host_count) for finding, host_count in fleet.findings()]


def fleet_entry(finding: Finding, host_count: int) -> FindingEntry:
    """Describe a finding about an authority or the fleet, with how many hosts it concerns."""
    return {**finding.describe(), "hosts": host_count}


def document(
    hosts: Mapping[str, HostEntry],
    fleet: Sequence[FindingEntry],
    policy: HostPolicy,
    *,
    playbook: str,
    now: float,
    dry_run: bool = False,
) -> Report:
    # A merged report may bring its own count of the renewals, so they are always counted anew.
    findings = [finding for finding in fleet if finding["code"] not in ("renewals_remaining", "moves_remaining")]
    deferred = sorted(host for host, entry in hosts.items() if entry.get("deferred") and entry.get("goal") != MOVE.name)
    if deferred:
        findings.append(_renewals_remaining(deferred))
    not_moved = _hosts_with(hosts, "not_moved")
    if not_moved:
        findings.append(_moves_remaining(not_moved, len(_hosts_with(hosts, "moved"))))

    today = iso(now)[:10]
    # What a merge brings has these already.
    origin: _Origin = {"checked": iso(now), "playbook": "diagnose" if playbook == "merge_reports" else playbook}
    return {
        "format": FORMAT,
        "generated": iso(now),
        "playbook": playbook,
        "dry_run": dry_run and playbook in _PLAYBOOKS_THAT_CHANGE,
        "summary": summary_of(hosts),
        "fleet": [{**origin, **_mark_if_ignored(finding, policy, today)} for finding in findings],
        "hosts": {host: {**origin, **entry} for host, entry in sorted(hosts.items())},
    }


def summary_of(hosts: Mapping[str, HostEntry]) -> dict[str, int]:
    counts = Counter(entry["status"] for entry in hosts.values())
    return {status: counts[status] for status in STATUSES}


def _renewals_remaining(hosts: Sequence[str]) -> FindingEntry:
    count = len(hosts)
    amount = "1 more certificate is" if count == 1 else f"{count} more certificates are"
    message = f"{amount} due, and left for a later run: {some(hosts)}."
    return fleet_entry(found("renewals_remaining", message, count=count), count)


def _hosts_with(hosts: Mapping[str, HostEntry], code: str) -> list[str]:
    return sorted(host for host, entry in hosts.items() if any(each["code"] == code for each in entry["findings"]))


def _moves_remaining(hosts: Sequence[str], moved: int) -> FindingEntry:
    count = len(hosts)
    amount = "1 agent has" if count == 1 else f"{count} agents have"
    message = f"{amount} yet to move, and {moved} moved already: {some(hosts)} {'remains' if count == 1 else 'remain'}."
    return fleet_entry(found("moves_remaining", message, count=count, moved=moved), count)


def _mark_if_ignored(entry: FindingEntry, policy: HostPolicy, today: str) -> FindingEntry:
    finding = Finding(
        code=entry["code"],
        severity=entry["severity"],
        agent=entry["agent"],
        message=entry["message"],
        advice=entry["advice"],
        evidence=entry["evidence"],
    )
    [marked] = with_ignores([finding], policy.ignore, today)
    if entry.get("ignored"):
        # The run that made the finding has accepted it, and its date and reason stand.
        return {**marked.describe(), **entry}
    return {**entry, **marked.describe()}
