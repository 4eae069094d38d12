# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Make one report from those of several jobs, and add what no single job could see."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

from .._fleet import rules
from .._model import holds
from .._model.findings import Finding, found, status_of
from .._model.settings import Ignore, Policy
from .._model.unlisted import WORDING, unlisted_names
from .document import KINDS, bare_entry, fleet_entry

Entry = dict[str, Any]

# These findings compare hosts, so a job that saw only some of the hosts may have them wrong.
_ACROSS_HOSTS = ("duplicate_name", "shared_key")
# A job with the wrong credential for a host knows less about it than one with the right one.
_RANK_OF_STATUS = {"unreachable": 0, "unknown": 1, "no_agent": 1}
_RANK_OF_OTHER_STATUSES = 2
_ORDER = {code: position for position, code in enumerate(KINDS)}


def merge_hosts(reports: Iterable[Mapping[str, Any]], expected: Iterable[str]) -> dict[str, Entry]:
    """Keep for each host the entry that knows most about it, and among equals the newest."""
    hosts: dict[str, Entry] = {}
    ranks: dict[str, tuple[int, ...]] = {}
    for report in sorted(reports, key=lambda report: report["generated"]):
        for host, entry in report["hosts"].items():
            rank = _rank(entry, report["playbook"])
            if host not in ranks or rank >= ranks[host]:
                hosts[host] = entry
                ranks[host] = rank

    for host in set(expected) - set(hosts):
        missing = found(
            "evidence_incomplete",
            "None of the merged reports has this host.",
            advice="Look for a job that failed or copied no report.",
        )
        hosts[host] = bare_entry("unknown", [missing])

    merged = _with_duplicates(dict(sorted(hosts.items())))
    _apply_cap(merged)
    return merged


def _rank(entry: Entry, playbook: str) -> tuple[int, ...]:
    """A diagnosis sees more than approve_csrs, which sees more than check_connection."""
    # In a report that was merged before, only the digest shows a diagnosis.
    is_diagnosis = playbook in ("diagnose", "repair") or entry["digest"] is not None
    is_about_agent = "connection" not in entry
    status_rank = _RANK_OF_STATUS.get(entry["status"], _RANK_OF_OTHER_STATUSES)
    return is_diagnosis, is_about_agent, status_rank


def join_batches(
    hosts: Mapping[str, Entry],
    batches: Sequence[list[Entry]],
) -> tuple[Mapping[str, Entry], list[Entry]]:
    """Return the host entries and the fleet's findings of a whole play.

    `batches` has the fleet's findings of each `serial` batch.
    """
    if not batches:
        return hosts, []
    if len(batches) == 1:
        return hosts, batches[0]
    reports = [{"fleet": findings} for findings in batches]
    return _with_duplicates(hosts), merge_fleet(reports, hosts, set())


def merge_fleet(
    reports: Iterable[Mapping[str, Any]],
    hosts: Mapping[str, Entry],
    vouched: Set[str],
) -> list[Entry]:
    """Merge the findings about the fleet. `vouched` has the names that the inventory gives."""
    merged: dict[tuple[Any, ...], Entry] = {}
    unlisted = defaultdict(list)
    for report in reports:
        for finding in report["fleet"]:
            agent, code = finding["agent"], finding["code"]
            if (agent, code) in WORDING:
                evidence = finding["evidence"]
                unlisted[agent, code, evidence.get("authority")].append(evidence)
                continue
            key = (code, agent, finding["message"])
            host_count = finding["hosts"]
            if key in merged:
                host_count += merged[key]["hosts"]
            merged[key] = {**finding, "hosts": min(host_count, len(hosts))}

    entries = list(merged.values())
    known = _names_of(hosts) | set(vouched)
    for (agent, code, authority), listings in unlisted.items():
        for finding in _still_unlisted(agent, code, authority, listings, known):
            entries.append(fleet_entry(finding, 0))
    return entries


def _names_of(hosts: Mapping[str, Entry]) -> set[str]:
    names = set()
    for host, entry in hosts.items():
        names.add(host.lower())
        for identity in entry["identities"]:
            names.add(identity["name"])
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


def _with_duplicates(hosts: Mapping[str, Entry]) -> dict[str, Entry]:
    identities = {host: entry["identities"] for host, entry in hosts.items()}
    duplicates = defaultdict(list)
    for host, finding in rules.duplicates(identities):
        duplicates[host].append(finding)
    return {host: _rejudged(host, entry, duplicates[host]) for host, entry in hosts.items()}


def _rejudged(host: str, entry: Entry, duplicates: Sequence[Finding]) -> Entry:
    """Replace the duplicates that the host's own job saw by those that the whole fleet shows."""
    findings = [finding for finding in entry["findings"] if finding["code"] not in _ACROSS_HOSTS]
    if not duplicates and len(findings) == len(entry["findings"]):
        return entry
    for finding in duplicates:
        findings.append(_ignored_as_before(finding, entry).describe())
    findings.sort(key=lambda finding: _ORDER[finding["code"]])

    held = list(entry["held"])
    # A hold goes with its finding. One that came without a finding rests on the inventory.
    for earlier in entry["findings"]:
        if earlier["code"] == "duplicate_name" and earlier not in findings:
            held = _without(held, "duplicate_name")
    if entry["plan"] and not any(hold["code"] == "duplicate_name" for hold in held):
        held.extend(_duplicate_name_holds(host, entry, duplicates))
    return {**entry, "status": _status(findings), "findings": findings, "held": held}


def _ignored_as_before(finding: Finding, entry: Entry) -> Finding:
    """A report does not have the host's nodecert_ignore, but its findings show what that accepts."""
    for earlier in entry["findings"]:
        if earlier["code"] == finding.code and earlier.get("ignored"):
            until, reason = earlier.get("ignored_until"), earlier.get("ignored_reason")
            return replace(finding, ignored=Ignore(finding.code, until, reason))
    return finding


def _duplicate_name_holds(host: str, entry: Entry, duplicates: Iterable[Finding]) -> list[Entry]:
    names = {identity["agent"]: identity["name"] for identity in entry["identities"]}
    held = []
    for finding in duplicates:
        if finding.code == "duplicate_name":
            other_hosts = set(finding.evidence["hosts"]) - {host}
            for hold in holds.duplicate_name(names[finding.agent], other_hosts):
                held.append(hold.describe())
    return held


def _status(entries: Iterable[Entry]) -> str:
    findings = []
    for entry in entries:
        finding = found(entry["code"], "", severity=entry["severity"])
        if entry.get("ignored"):
            finding = replace(finding, ignored=Ignore(entry["code"]))
        findings.append(finding)
    return status_of(findings)


def _apply_cap(hosts: dict[str, Entry]) -> None:
    """Each job counted only its own hosts towards nodecert_max_reenrol. The repair counts all."""
    renewals = []
    reenrolments = []
    for host, entry in hosts.items():
        if not entry["plan"]:
            continue
        if "renews_before" in entry:
            if not entry["held"]:
                renewals.append(host)
        elif "max_reenrol" in entry:
            reenrolments.append(host)

    admitted = _hold_beyond_cap(hosts, reenrolments)
    # Renewals get the room that is left, soonest first. The others wait for a later run.
    renewals.sort(key=lambda host: (hosts[host]["renews_before"], host))
    for position, host in enumerate(renewals, start=1):
        if admitted + position > hosts[host]["max_reenrol"]:
            hosts[host] = {**hosts[host], "plan": [], "deferred": True}


def _hold_beyond_cap(hosts: dict[str, Entry], reenrolments: Iterable[str]) -> int:
    """Hold each host whose cap the whole fleet exceeds, and return how many may go ahead."""
    ready = []
    for host in reenrolments:
        other_holds = _without(hosts[host]["held"], "too_many_reenrolments")
        hosts[host] = {**hosts[host], "held": other_holds}
        if not other_holds:
            ready.append(host)

    admitted = 0
    for host in ready:
        policy = Policy(host, max_reenrol=hosts[host]["max_reenrol"])
        hosts[host]["held"] = [hold.describe() for hold in holds.too_many(len(ready), policy)]
        if not hosts[host]["held"]:
            admitted += 1
    return admitted


def _without(held: Iterable[Entry], code: str) -> list[Entry]:
    return [hold for hold in held if hold["code"] != code]
