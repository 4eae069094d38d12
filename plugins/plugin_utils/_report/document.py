# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The content of report.json. Fields may be added; none is removed or renamed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._connection.causes import CAUSES
from .._fleet.fleet import Fleet
from .._fleet.host import HostDiagnosis
from .._fleet.progress import Progress
from .._model.catalogue import FINDINGS
from .._model.findings import Finding, status_of
from .._model.pki import iso
from .._model.settings import STATUSES

FORMAT = 1
# Every code that a report's findings can have.
KINDS = {**FINDINGS, **CAUSES}


def host_entry(verdict: HostDiagnosis, progress: Progress | None = None) -> dict[str, Any]:
    return {
        "status": status_of(verdict.findings),
        "findings": [each.describe() for each in verdict.findings],
        "plan": [each.describe() for each in verdict.steps if not each.cleanup],
        "done": progress.done if progress else [],
        "held": [each.describe() for each in dict.fromkeys(verdict.holds)],
        "clock": verdict.offset and verdict.offset.describe(),
        "digest": verdict.digest,
        "identities": verdict.identities,
        **({"max_reenrol": verdict.policy.max_reenrol} if verdict.is_drastic else {}),
    }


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


def host_entries(fleet: Fleet) -> dict[str, dict[str, Any]]:
    return {host: host_entry(verdict, fleet.progress.get(host)) for host, verdict in fleet.verdicts.items()}


def fleet_entries(fleet: Fleet) -> list[dict[str, Any]]:
    return [{**finding.describe(), "hosts": count} for finding, count in fleet.findings()]


def document(
    hosts: Mapping[str, Mapping[str, Any]], fleet: Sequence[Mapping[str, Any]], *, playbook: str, now: float
) -> dict[str, Any]:
    counts = Counter(entry["status"] for entry in hosts.values())
    return {
        "format": FORMAT,
        "generated": iso(now),
        "playbook": playbook,
        "summary": {status: counts[status] for status in STATUSES},
        "fleet": list(fleet),
        "hosts": dict(sorted(hosts.items())),
    }
