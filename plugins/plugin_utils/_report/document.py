# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The content of report.json. Fields may be added; none is removed or renamed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .._connection.causes import CAUSES
from .._fleet.fleet import Fleet
from .._fleet.host import HostDiagnosis
from .._fleet.progress import Progress
from .._model.catalogue import FINDINGS
from .._model.findings import Finding, found, some, status_of, with_ignores
from .._model.pki import iso
from .._model.settings import STATUSES, Policy

FORMAT = 1
_CHANGING = ("repair", "decommission", "approve_csrs")
# Every code that a report's findings can have.
KINDS = {**FINDINGS, **CAUSES}


def host_entry(diagnosis: HostDiagnosis, progress: Progress | None = None) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "status": status_of(diagnosis.findings),
        "findings": [each.describe() for each in diagnosis.findings],
        "plan": [each.describe() for each in diagnosis.steps if not each.cleanup],
        "done": progress.done if progress else [],
        "held": [each.describe() for each in dict.fromkeys(diagnosis.holds)],
        "clock": diagnosis.offset and diagnosis.offset.describe(),
        "digest": diagnosis.digest,
        "identities": diagnosis.identities,
    }
    if diagnosis.is_drastic:
        entry["max_reenrol"] = diagnosis.policy.max_reenrol
    if diagnosis.is_deferred:
        entry["deferred"] = True
    if progress and progress.has_begun:
        entry.update(progress.before)
    elif diagnosis.renews_before is not None:
        entry["renews_before"] = iso(diagnosis.renews_before)
    elif diagnosis.cannot_be_planned:
        entry["cannot_be_planned"] = True
    return entry


def bare_entry(status: str, findings: Iterable[Finding]) -> dict[str, Any]:
    """For a host whose agent was not examined."""
    return {
        "status": status,
        "findings": [each.describe() for each in findings],
        "plan": [],
        "done": [],
        "held": [],
        "clock": None,
        "digest": None,
        "identities": [],
    }


def host_entries(fleet: Fleet, earlier_entry: Callable[[str], Any]) -> dict[str, dict[str, Any]]:
    """What an earlier use of a role has done to a host in this play stays in its entry."""
    entries = {}
    for host, diagnosis in fleet.hosts.items():
        entry = entries[host] = host_entry(diagnosis, fleet.progress.get(host))
        earlier = earlier_entry(host)
        if earlier and earlier["done"]:
            entry["done"] = [*earlier["done"], *entry["done"]]
            entry.update(status_before=earlier["status_before"], findings_before=earlier["findings_before"])
    return entries


def fleet_entries(fleet: Fleet) -> list[dict[str, Any]]:
    return [{**finding.describe(), "hosts": count} for finding, count in fleet.findings()]


def document(
    hosts: Mapping[str, Mapping[str, Any]],
    fleet: Sequence[Mapping[str, Any]],
    policy: Policy,
    *,
    playbook: str,
    now: float,
    dry_run: bool = False,
) -> dict[str, Any]:
    counts = Counter(entry["status"] for entry in hosts.values())
    findings = [each for each in fleet if each["code"] != "renewals_remaining"]
    if deferred := sorted(host for host, entry in hosts.items() if entry.get("deferred")):
        amount = "1 more certificate is" if len(deferred) == 1 else f"{len(deferred)} more certificates are"
        message = f"{amount} due, and left for a later run: {some(deferred)}."
        findings.append(
            {**found("renewals_remaining", message, count=len(deferred)).describe(), "hosts": len(deferred)}
        )
    return {
        "format": FORMAT,
        "generated": iso(now),
        "playbook": playbook,
        "dry_run": dry_run and playbook in _CHANGING,
        "summary": {status: counts[status] for status in STATUSES},
        "fleet": [_with_ignores(each, policy, iso(now)[:10]) for each in findings],
        "hosts": dict(sorted(hosts.items())),
    }


def _with_ignores(finding: Mapping[str, Any], policy: Policy, today: str) -> dict[str, Any]:
    bare = Finding(*(finding[name] for name in ("code", "severity", "agent", "message", "advice", "evidence")))
    [marked] = with_ignores([bare], policy.ignore, today)
    return {**marked.describe(), **finding} if finding.get("ignored") else {**finding, **marked.describe()}
