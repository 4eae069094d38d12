# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One report from those of several jobs, with what no single job could see."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from .._fleet import rules
from .._model import holds
from .._model.findings import Finding, found, status_of
from .._model.settings import Policy
from .._model.unlisted import WORDING, unlisted_names
from .document import KINDS, bare_entry

Entry = dict[str, Any]
_ACROSS_HOSTS = ("duplicate_name", "shared_key")
# A job that had the wrong credential for a host knows less about it than one that had the right one.
_KNOWLEDGE = {"unreachable": 0, "unknown": 1, "no_agent": 1}
_ORDER = {code: position for position, code in enumerate(KINDS)}


def merge_hosts(reports: Iterable[Mapping[str, Any]], expected: Iterable[str]) -> dict[str, Entry]:
    """Of a host's entries, the one that knows most counts, and of those the newest."""
    hosts: dict[str, Entry] = {}
    best: dict[str, tuple[int, ...]] = {}
    for report in sorted(reports, key=lambda each: each["generated"]):
        for host, entry in report["hosts"].items():
            if (knowledge := _knowledge(entry, report["playbook"])) >= best.get(host, ()):
                hosts[host], best[host] = entry, knowledge
    message, advice = "None of the merged reports has this host.", "Look for a job that failed or copied no report."
    for host in set(expected) - set(hosts):
        hosts[host] = bare_entry("unknown", [found("evidence_incomplete", message, advice=advice)])
    return _with_cap(_with_duplicates(dict(sorted(hosts.items()))))


def join_batches(hosts: Mapping[str, Entry], fleet: Sequence[list[Entry]]) -> tuple[Mapping[str, Entry], list[Entry]]:
    """The entries and the fleet's findings of a whole play, from those of its `serial` batches."""
    if len(fleet) < 2:
        return hosts, [finding for findings in fleet for finding in findings]
    return _with_duplicates(hosts), merge_fleet([{"fleet": findings} for findings in fleet], hosts, set())


def merge_fleet(reports: Iterable[Mapping[str, Any]], hosts: Mapping[str, Entry], vouched: Set[str]) -> list[Entry]:
    """`vouched` has the names that the inventory gives its hosts."""
    merged: dict[tuple[Any, ...], Entry] = {}
    foreign = defaultdict(list)
    for finding in (each for report in reports for each in report["fleet"]):
        if (finding["agent"], finding["code"]) in WORDING:
            evidence = finding["evidence"]
            foreign[finding["agent"], finding["code"], evidence.get("authority")].append(evidence)
        else:
            key = (finding["code"], finding["agent"], finding["message"])
            count = finding["hosts"] + merged.get(key, {}).get("hosts", 0)
            merged[key] = {**finding, "hosts": min(count, len(hosts))}
    claimed = {identity["name"] for entry in hosts.values() for identity in entry["identities"]}
    known = {*vouched, *claimed, *map(str.lower, hosts)}
    return [
        *merged.values(),
        *(
            {**finding.describe(), "hosts": 0}
            for (agent, code, authority), listings in foreign.items()
            for finding in _still_foreign(agent, code, authority, listings, known)
        ),
    ]


def _knowledge(entry: Entry, playbook: str) -> tuple[int, ...]:
    """A diagnosis sees more than approve_csrs, and that more than check_connection."""
    # In a report that was merged before, only the digest shows a diagnosis.
    is_diagnosis = playbook in ("diagnose", "repair") or entry["digest"] is not None
    return is_diagnosis, "connection" not in entry, _KNOWLEDGE.get(entry["status"], 2)


def _with_duplicates(hosts: Mapping[str, Entry]) -> dict[str, Entry]:
    shared = defaultdict(list)
    for host, finding in rules.duplicates({host: entry["identities"] for host, entry in hosts.items()}):
        shared[host].append(finding)
    return {host: _with_findings(host, entry, shared[host]) for host, entry in hosts.items()}


def _with_findings(host: str, entry: Entry, shared: Sequence[Finding]) -> Entry:
    """What the whole fleet shows takes the place of what the host's own job saw."""
    own = [each for each in entry["findings"] if each["code"] not in _ACROSS_HOSTS]
    if not shared and len(own) == len(entry["findings"]):
        return entry
    findings = sorted([*own, *(each.describe() for each in shared)], key=lambda each: _ORDER[each["code"]])
    held = list(entry["held"])
    # A hold that came with no finding rests on the inventory, and stays.
    if any(each["code"] == "duplicate_name" and each not in findings for each in entry["findings"]):
        held = _without(held, "duplicate_name")
    if entry["plan"] and not any(each["code"] == "duplicate_name" for each in held):
        names = {each["agent"]: each["name"] for each in entry["identities"]}
        for finding in (each for each in shared if each.code == "duplicate_name"):
            others = set(finding.evidence["hosts"]) - {host}
            held += [hold.describe() for hold in holds.duplicate_name(names[finding.agent], others)]
    heeded = [each for each in findings if not each.get("ignored") or each["severity"] == "error"]
    status = status_of(found(each["code"], "", severity=each["severity"]) for each in heeded)
    return {**entry, "status": status, "findings": findings, "held": held}


def _with_cap(hosts: Mapping[str, Entry]) -> dict[str, Entry]:
    """Each job counted only its own hosts towards nodecert_max_reenrol, but the repair counts them all."""
    counted = {
        host: _without(entry["held"], "too_many_reenrolments")
        for host, entry in hosts.items()
        if entry["plan"] and "max_reenrol" in entry and "renews_before" not in entry
    }
    count, capped = sum(not held for held in counted.values()), dict(hosts)
    for host, held in counted.items():
        too_many = holds.too_many(count, Policy(host, max_reenrol=hosts[host]["max_reenrol"]))
        capped[host] = {**hosts[host], "held": held or [each.describe() for each in too_many]}
    # A slice has planned the first wave of its own renewals. Of all those, only the soonest can go.
    renewals = [
        host for host, entry in hosts.items() if "renews_before" in entry and entry["plan"] and not entry["held"]
    ]
    spent = sum(not capped[host]["held"] for host in counted)
    for position, host in enumerate(sorted(renewals, key=lambda host: (hosts[host]["renews_before"], host)), 1):
        if spent + position > hosts[host]["max_reenrol"]:
            capped[host] = {**hosts[host], "plan": [], "deferred": True}
    return capped


def _without(held: Iterable[Entry], code: str) -> list[Entry]:
    return [each for each in held if each["code"] != code]


def _still_foreign(
    agent: str, code: str, authority: str | None, listings: Sequence[Mapping[str, Any]], known: Set[str]
) -> Iterator[Finding]:
    """To one slice, the hosts of every other are unlisted."""
    names = {name for each in listings for name in each.get("names", ())} - known
    is_whole = all(each.get("count") == len(each.get("names", ())) for each in listings)
    return unlisted_names(agent, code, names, authority=authority, is_whole=is_whole)
