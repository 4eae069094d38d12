# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Make one report from those of several jobs, and add what no single job could see."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from .._fleet import rules
from .._fleet.settings import HostPolicy
from .._model import holds
from .._model.findings import Finding, FindingEntry, found
from .._model.pki import DAY, seconds_of
from .._model.steps import DescribedHold
from .._model.unlisted import WORDING, unlisted_names
from .._puppet.unlisted import UnlistedRow
from .document import bare_entry, fleet_entry
from .entries import ACROSS_HOSTS, DIAGNOSIS, is_judged, subject_of, with_earlier, with_findings
from .report_types import HostEntry, Report

# A diagnosis sees more than the other playbooks, and check_connection least.
_RANK_OF_SUBJECT = {DIAGNOSIS: 2, "check_connection": 0}
# How ssh, WinRM and sudo refuse a credential.
_REFUSAL = re.compile(
    r"Permission denied|credentials were rejected|incorrect password|sudo password|password is required"
    r"|not in the sudoers|Too many authentication failures",
    re.IGNORECASE,
)
_NO_REPORT = "None of the merged reports has this host."


def merge_hosts(reports: Iterable[Report], expected: Iterable[str]) -> dict[str, HostEntry]:
    """The reports are as stored.load returns them."""
    candidates: dict[str, list[HostEntry]] = defaultdict(list)
    for report in sorted(reports, key=lambda report: report["generated"]):
        for host, entry in report["hosts"].items():
            if entry.get("retired"):
                continue  # A retired name is no host.
            if not any(finding["message"] == _NO_REPORT for finding in entry["findings"]):
                candidates[host].append(entry.copy())
                candidates[host][-1].pop("kept", None)
            elif host not in candidates:
                candidates[host] = []
    hosts = {host: _merged_entry(candidates[host]) for host in sorted({*candidates, *expected})}
    merged = _with_duplicates(hosts)
    _apply_cap(merged)
    return merged


def _merged_entry(entries: Sequence[HostEntry]) -> HostEntry:
    """The newest entry of the playbook that sees most, unless the host has stopped answering since."""
    if not entries:
        missing = found("evidence_incomplete", _NO_REPORT, advice="Look for a job that failed or copied no report.")
        return bare_entry("unknown", [missing])
    known = [each for entry in reversed(entries) for each in with_earlier(entry)]
    known.sort(key=lambda entry: entry["checked"], reverse=True)
    known = [entry for entry in known if not _lacked_the_credential(entry, known)]
    best = max(known, key=lambda entry: _RANK_OF_SUBJECT.get(subject_of(entry), 1))
    if known[0]["status"] == "unreachable" and best["status"] != "unreachable":
        best = known[0]
    earlier = [entry for entry in known if entry is not best and _adds_to(entry, best)]
    own = best.copy()
    own.pop("earlier", None)
    return {**own, "earlier": earlier} if earlier else own


def _adds_to(entry: HostEntry, best: HostEntry) -> bool:
    return subject_of(entry) != subject_of(best) or (is_judged(entry) and not is_judged(best))


def _lacked_the_credential(entry: HostEntry, others: Iterable[HostEntry]) -> bool:
    """A job has one credential. That it is refused says nothing against another job of the same day that got in."""
    if not _was_refused(entry):
        return False
    checked = seconds_of(entry["checked"])
    return any(
        other["status"] not in ("unreachable", "unknown") and abs(seconds_of(other["checked"]) - checked) <= DAY
        for other in others
        if subject_of(other) in (subject_of(entry), DIAGNOSIS)
    )


def _was_refused(entry: HostEntry) -> bool:
    if entry["status"] not in ("unreachable", "unknown"):
        return False
    return any(
        finding["code"] in ("files_unreadable", "login_refused") or _REFUSAL.search(finding["message"])
        for finding in entry["findings"]
    )


def join_batches(
    hosts: Mapping[str, HostEntry],
    batches: Sequence[list[FindingEntry]],
) -> tuple[Mapping[str, HostEntry], list[FindingEntry]]:
    """Return the host entries and the fleet's findings of a whole play.

    `batches` has the fleet's findings of each `serial` batch.
    """
    if not batches:
        return hosts, []
    if len(batches) == 1:
        return hosts, batches[0]
    reports = [Report(fleet=findings) for findings in batches]
    return _with_duplicates(hosts), merge_fleet(reports, hosts, set())


def merge_fleet(
    reports: Iterable[Report],
    hosts: Mapping[str, HostEntry],
    vouched: Set[str],
) -> list[FindingEntry]:
    """Merge the findings about the fleet. `vouched` has the names that the inventory gives."""
    merged: dict[tuple[str, str | None, str], FindingEntry] = {}
    unlisted = defaultdict(list)
    for report in reports:
        for finding in report["fleet"]:
            agent, code = finding["agent"], finding["code"]
            if agent and (agent, code) in WORDING:
                evidence = finding["evidence"]
                unlisted[agent, code, evidence.get("authority")].append(evidence)
                continue
            key = (code, agent, finding["message"])
            host_count = finding["hosts"]
            if key in merged:
                host_count += merged[key]["hosts"]
            merged[key] = {**finding, "hosts": min(host_count, len(hosts))}
            merged[key].pop("kept", None)

    entries = list(merged.values())
    known = _names_of(hosts) | set(vouched)
    for (agent, code, authority), listings in unlisted.items():
        entries += [fleet_entry(each, 0) for each in _still_unlisted(agent, code, authority, listings, known)]
    return entries


def merge_listings(reports: Iterable[Report], vouched: Set[str]) -> dict[str | None, list[UnlistedRow]]:
    """Return the unlisted names of each CA's newest listing. Any report may have read a name's certificate."""
    newest: dict[str | None, list[UnlistedRow]] = {}
    certificates: dict[str | None, UnlistedRow] = {}
    retired_at: dict[str, str] = {}
    for report in reports:
        retired_at.update({name: entry["checked"] for name, entry in report["hosts"].items() if entry.get("retired")})
        listings = defaultdict(list)
        for row in report["unlisted"]:
            listings[row["authority"]].append(row)
            if row.get("trusted_facts") is not None:
                certificates[row.get("fingerprint")] = {"trusted_facts": row["trusted_facts"]}
        for authority, rows in listings.items():
            if authority not in newest or rows[0]["checked"] >= newest[authority][0]["checked"]:
                newest[authority] = rows
    return {
        authority: [
            {**row, **certificates.get(row.get("fingerprint"), UnlistedRow())}
            for row in rows
            if row["name"] not in vouched and retired_at.get(row["name"], "") < row["checked"]
        ]
        for authority, rows in newest.items()
    }


def _names_of(hosts: Mapping[str, HostEntry]) -> set[str]:
    names: set[str] = set()
    for host, entry in hosts.items():
        names.add(host.lower())
        for each in (entry, *entry.get("earlier", ())):
            names.update(identity["name"] for identity in each["identities"])
    return names


def _still_unlisted(
    agent: str,
    code: str,
    authority: str | None,
    listings: Sequence[Mapping[str, Any]],
    known: Set[str],
) -> Iterator[Finding]:
    """Each slice takes the hosts of the other slices for unlisted, so those are dropped here."""
    names = set()
    is_whole = True
    for listing in listings:
        listed = listing.get("names", ())
        names.update(listed)
        if listing.get("count") != len(listed):
            is_whole = False
    return unlisted_names(agent, code, names - set(known), authority=authority, is_whole=is_whole)


def _with_duplicates(hosts: Mapping[str, HostEntry]) -> dict[str, HostEntry]:
    identities = {host: entry["identities"] for host, entry in hosts.items()}
    duplicates = defaultdict(list)
    for host, finding in rules.duplicates(identities):
        duplicates[host].append(finding)
    return {host: _rejudged(host, entry, duplicates[host]) for host, entry in hosts.items()}


def _rejudged(host: str, entry: HostEntry, duplicates: Sequence[Finding]) -> HostEntry:
    """Replace the duplicates that the host's own job saw by those that the whole fleet shows."""
    findings = [finding for finding in entry["findings"] if finding["code"] not in ACROSS_HOSTS]
    if not duplicates and len(findings) == len(entry["findings"]):
        return entry
    for finding in duplicates:
        findings.append(_as_before(finding, entry))

    held = list(entry["held"])
    # A hold goes with its finding. One that came without a finding rests on the inventory.
    for earlier in entry["findings"]:
        if earlier["code"] == "duplicate_name" and earlier not in findings:
            held = _without(held, "duplicate_name")
    if entry["plan"] and not any(hold["code"] == "duplicate_name" for hold in held):
        held.extend(_duplicate_name_holds(host, entry, duplicates))
    return {**with_findings(entry, findings), "held": held}


def _as_before(finding: Finding, entry: HostEntry) -> FindingEntry:
    """Keep the finding's age, and whether the host's nodecert_ignore accepts it, which only its findings show."""
    for earlier in entry["findings"]:
        if (earlier["code"], earlier["agent"]) == (finding.code, finding.agent):
            return {**earlier, "message": finding.message, "evidence": finding.evidence}
    return finding.describe()


def _duplicate_name_holds(host: str, entry: HostEntry, duplicates: Iterable[Finding]) -> list[DescribedHold]:
    names: dict[str | None, str] = {identity["agent"]: identity["name"] for identity in entry["identities"]}
    held = []
    for finding in duplicates:
        if finding.code == "duplicate_name":
            other_hosts = set(finding.evidence["hosts"]) - {host}
            for hold in holds.duplicate_name(names[finding.agent], other_hosts):
                held.append(hold.describe())
    return held


def _apply_cap(hosts: dict[str, HostEntry]) -> None:
    """Each job counted only its own hosts towards nodecert_max_reenrol. The repair counts all."""
    renewals = []
    reenrolments = []
    resumed = 0
    for host, entry in hosts.items():
        if not entry["plan"]:
            continue
        if entry.get("resumes"):
            resumed += not entry["held"]  # Its node may be down, so it always goes on.
        elif "renews_before" in entry:
            if not entry["held"]:
                renewals.append(host)
        elif "max_reenrol" in entry:
            reenrolments.append(host)

    admitted = resumed + _hold_beyond_cap(hosts, reenrolments, resumed)
    # Renewals get the room that is left, soonest first. The others wait for a later run.
    renewals.sort(key=lambda host: (hosts[host]["renews_before"], host))
    for position, host in enumerate(renewals, start=1):
        if admitted + position > hosts[host]["max_reenrol"]:
            hosts[host] = {**hosts[host], "plan": [], "deferred": True}


def _hold_beyond_cap(hosts: dict[str, HostEntry], reenrolments: Iterable[str], resumed: int) -> int:
    """Hold each host whose cap the whole fleet exceeds, and return how many may go ahead."""
    ready = []
    for host in reenrolments:
        other_holds = _without(hosts[host]["held"], "too_many_reenrolments")
        hosts[host] = {**hosts[host], "held": other_holds}
        if not other_holds:
            ready.append(host)

    admitted = 0
    for host in ready:
        policy = HostPolicy(host, max_reenrol=hosts[host]["max_reenrol"])
        hosts[host]["held"] = [hold.describe() for hold in holds.too_many(resumed + len(ready), policy)]
        if not hosts[host]["held"]:
            admitted += 1
    return admitted


def _without(held: Iterable[DescribedHold], code: str) -> list[DescribedHold]:
    return [hold for hold in held if hold["code"] != code]
