# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a host's entry in a report stands for, beside the earlier entries that it carries."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from .._fleet.catalogue import found
from .._model.findings import FindingEntry, status_of
from .._model.identity import DescribedIdentity
from .._model.pki import DescribedCertificate
from .._model.settings import Ignore
from .document import POSITIONS
from .report_types import HostEntry, Report

DIAGNOSIS = "diagnose"
# These findings compare hosts, so a run that saw only some of the hosts may have them wrong.
ACROSS_HOSTS = ("duplicate_name", "shared_key")


def subject_of(entry: HostEntry | FindingEntry | Report) -> str:
    """Entries with one subject are about the same things, so the newer can tell what has cleared."""
    return DIAGNOSIS if entry["playbook"] in ("repair", "renew_authority") else entry["playbook"]


def is_judged(entry: HostEntry) -> bool:
    """Whether the run saw what it came to see. To check_connection, a host that does not answer is a result."""
    return entry["playbook"] == "check_connection" or entry["status"] not in ("unreachable", "unknown")


def with_earlier(entry: HostEntry) -> list[HostEntry]:
    """Return the entry and those that it carries, newest first."""
    earlier = entry.get("earlier")
    return sorted([entry, *earlier], key=lambda each: each["checked"], reverse=True) if earlier else [entry]


def last_diagnosis(entry: HostEntry) -> HostEntry | None:
    """The last one that could judge the host."""
    return next((each for each in with_earlier(entry) if subject_of(each) == DIAGNOSIS and is_judged(each)), None)


def deciding_entry(entries: Sequence[HostEntry]) -> HostEntry:
    """Return the entry that gives the host its status. A connection that works makes no broken host healthy."""
    for each in entries:
        if subject_of(each) == DIAGNOSIS or each["status"] == "unreachable":
            return each
    return entries[0]


def certificate_of(identity: DescribedIdentity) -> DescribedCertificate | None:
    """The node's certificate, or the last one that it was seen with."""
    return identity["certificate"] or identity.get("last_certificate")


def with_findings(entry: HostEntry, findings: Iterable[FindingEntry]) -> HostEntry:
    """Return the entry with these findings instead of its own, and with the status that they give it."""
    ordered = sorted(findings, key=lambda finding: POSITIONS[finding["code"]])
    typed = []
    for each in ordered:
        finding = found(each["code"], "", severity=each["severity"])
        typed.append(replace(finding, ignored=Ignore(each["code"])) if each.get("ignored") else finding)
    return {**entry, "status": status_of(typed), "findings": ordered}
