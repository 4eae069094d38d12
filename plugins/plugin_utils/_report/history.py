# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lay a run's report beside the earlier one: what is new, what has cleared, and what is kept of the other hosts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from .._model.findings import SEVERITIES, Finding, FindingEntry, with_ignores
from .._model.identity import DescribedIdentity
from .._model.pki import DAY, seconds_of
from .._model.settings import Ignore
from .clock_steps import with_clock_steps
from .document import summary_of
from .entries import ACROSS_HOSTS, DIAGNOSIS, deciding_entry, is_judged, subject_of, with_earlier, with_findings
from .identity_changes import identity_changes, last_seen
from .record import Line
from .report_types import HostEntry, Report

# These tell of something that happened. That the next run does not repeat them does not mean that it was put right.
_EVENTS = ("identity_changed", "repair_failed", "old_key_still_valid")
_OF_ONE_RUN = ("status_before", "findings_before", "cleared", "earlier", "kept", "cannot_be_planned")


@dataclass(frozen=True)
class Context:
    """What a comparison needs besides the two reports."""

    # The inventory's hosts, beyond any --limit.
    inventory: Collection[str]
    ignores_of: Callable[[str], Iterable[Ignore]]
    lines_since: Callable[[str], Iterable[Line]]


def compared(report: Report, earlier: Report | None, context: Context) -> Report:
    """`earlier` is as stored.load returns it."""
    known = {host: with_earlier(entry) for host, entry in (earlier["hosts"] if earlier else {}).items()}
    left_out = {host for host in known if host in context.inventory and host not in report["hosts"]}

    fresh = dict(report["hosts"])
    for host, finding in identity_changes(fresh, known, context.lines_since):
        fresh[host] = _with_finding(fresh[host], finding, context.ignores_of(host))
    for host, unmarked in fresh.items():
        marked, warning = with_clock_steps(unmarked, known.get(host, ()))
        fresh[host] = _with_finding(marked, warning, context.ignores_of(host)) if warning else marked
    hosts = {host: _compared_entry(entry, known.get(host, ()), left_out) for host, entry in fresh.items()}
    for host in left_out:
        entry = _kept(known[host], report["playbook"])
        if entry:
            hosts[host] = entry

    fleet, cleared = _fleet(report, earlier["fleet"] if earlier else (), hosts)
    return {
        **report,
        "previous": {"generated": earlier["generated"]} if earlier else None,
        "summary": summary_of(hosts),
        "fleet": fleet,
        "cleared": cleared,
        "hosts": dict(sorted(hosts.items())),
    }


def of_this_run(report: Report) -> Report:
    """Return the report without what it keeps of earlier runs, which must neither fail this one nor be approved."""
    hosts = {host: entry for host, entry in report["hosts"].items() if not entry.get("kept")}
    fleet = [finding for finding in report["fleet"] if not finding.get("kept")]
    return {**report, "summary": summary_of(hosts), "fleet": fleet, "hosts": hosts}


def _with_finding(entry: HostEntry, finding: Finding, ignores: Iterable[Ignore]) -> HostEntry:
    [marked] = with_ignores([finding], ignores, entry["checked"][:10])
    return with_findings(entry, [*entry["findings"], marked.describe()])


def _compared_entry(entry: HostEntry, known: Sequence[HostEntry], left_out: Collection[str]) -> HostEntry:
    """Return a host's new entry with the ages of its findings, what has cleared, and the entries that still count."""
    replaced: list[HostEntry] = []
    retained: list[HostEntry] = []
    for old in known:
        if subject_of(old) != subject_of(entry) or (is_judged(old) and not is_judged(entry)):
            retained.append(old)
            continue
        # A name or key that is shared with a host which this run left out is neither seen nor cleared.
        unseen = [each for each in old["findings"] if _involves(each, left_out)]
        replaced.append({"findings": [each for each in old["findings"] if each not in unseen]})
        if unseen:
            retained.append({**old, "findings": unseen, "identities": []})

    is_first = not known
    findings, dummy = _with_ages(entry["findings"], _findings_of(known), entry["checked"], is_first=is_first)
    result: HostEntry = {**entry, "findings": findings}
    if "findings_before" in entry:
        before, dummy = _with_ages(entry["findings_before"], _findings_of(known), entry["checked"], is_first=is_first)
        result["findings_before"] = before
    if known:
        gone = _with_ages(entry["findings"], _findings_of(replaced), entry["checked"])[1]
        result["cleared"] = [_not_new(each) for each in gone if each["code"] not in _EVENTS]
        result["identities"] = [_with_last_certificate(identity, known) for identity in entry["identities"]]
    earlier = _newest_of_each_kind([*entry.get("earlier", ()), *retained])
    if earlier:
        result["earlier"] = earlier
    return result


def _involves(finding: FindingEntry, hosts: Collection[str]) -> bool:
    others = finding["evidence"].get("hosts") if finding["code"] in ACROSS_HOSTS else None
    return isinstance(others, list) and any(str(host) in hosts for host in others)


def _with_last_certificate(identity: DescribedIdentity, known: Sequence[HostEntry]) -> DescribedIdentity:
    """Otherwise a night without a certificate would hide that the next one is another."""
    last = None if identity["certificate"] else last_seen(identity["agent"], known)
    return {**identity, "last_certificate": last[0]} if last else identity


def _kept(known: Sequence[HostEntry], playbook: str) -> HostEntry | None:
    # approve_csrs has no entry for a node that has no request.
    entries = _newest_of_each_kind(each for each in known if not each["playbook"] == playbook == "approve_csrs")
    if not entries:
        return None
    main = deciding_entry(entries)
    others = [each for each in entries if each is not main]
    return {**main, "kept": True, "earlier": others} if others else {**main, "kept": True}


def _newest_of_each_kind(entries: Iterable[HostEntry]) -> list[HostEntry]:
    """Return the newest entry of each kind, without what was true only of its own run."""
    newest: dict[tuple[str, bool], HostEntry] = {}
    for entry in sorted(entries, key=lambda entry: entry["checked"], reverse=True):
        kind = subject_of(entry), is_judged(entry)
        # The entries of decommission are about names, not hosts.
        if kind not in newest and entry["playbook"] != "decommission":
            lasting = cast(HostEntry, {name: value for name, value in entry.items() if name not in _OF_ONE_RUN})
            newest[kind] = {**lasting, "done": [], "findings": list(map(_not_new, entry["findings"]))}
    return list(newest.values())


def _not_new(finding: FindingEntry) -> FindingEntry:
    return {**finding, "new": False}


def _findings_of(entries: Iterable[HostEntry]) -> list[FindingEntry]:
    """Of each code, return the findings of the newest entry that has it."""
    findings: list[FindingEntry] = []
    for entry in entries:
        seen = set(map(_kind_of, findings))
        findings += [each for each in entry["findings"] if _kind_of(each) not in seen]
    return findings


def _kind_of(finding: FindingEntry) -> tuple[str, str | None]:
    return finding["code"], finding["agent"]


def _with_ages(
    findings: Sequence[FindingEntry], earlier: Sequence[FindingEntry], checked: str, *, is_first: bool = False
) -> tuple[list[FindingEntry], list[FindingEntry]]:
    """Return the findings with `since` and `new`, and the earlier ones that none of them continues.

    A message changes from night to night, so it only decides between several findings of one code.
    """
    unmatched: dict[tuple[str, str | None], list[FindingEntry]] = defaultdict(list)
    for each in earlier:
        unmatched[_kind_of(each)].append(each)
    matches: dict[int, FindingEntry] = {}
    for needs_same_message in (True, False):
        for position, finding in enumerate(findings):
            candidates = unmatched[_kind_of(finding)] if position not in matches else []
            for old in candidates:
                is_same = old["message"] == finding["message"]
                if is_same or not (needs_same_message or finding["code"] == "identity_changed"):
                    matches[position] = old
                    candidates.remove(old)
                    break

    aged: list[FindingEntry] = []
    for position, finding in enumerate(findings):
        # A finding of a merged report has its own age already.
        since = finding.get("since", checked)
        if position in matches:
            old = matches[position]
            aged.append({**finding, "since": min(since, old["since"]), "new": _has_worsened(old, finding)})
        else:
            aged.append({**finding, "since": since, "new": finding.get("new", True) or not is_first})
    return aged, [old for remaining in unmatched.values() for old in remaining]


def _has_worsened(old: FindingEntry, finding: FindingEntry) -> bool:
    is_more_severe = SEVERITIES.index(finding["severity"]) < SEVERITIES.index(old["severity"])
    return is_more_severe or bool(old.get("ignored") and not finding.get("ignored"))


def _fleet(
    report: Report, earlier: Sequence[FindingEntry], hosts: Mapping[str, HostEntry]
) -> tuple[list[FindingEntry], list[FindingEntry]]:
    """Return the findings about the fleet, with those that this run did not look for, and those that have cleared."""
    findings, gone = _with_ages(report["fleet"], earlier, report["generated"])
    subjects = {subject_of(report), *map(subject_of, report["hosts"].values())}
    kept: list[FindingEntry] = []
    cleared: list[FindingEntry] = []
    for finding in gone:
        if subject_of(finding) in subjects and _was_looked_for(finding, hosts):
            cleared.append(_not_new(finding))
        elif subject_of(finding) == DIAGNOSIS or _is_recent_request(finding, report):
            kept.append({**_not_new(finding), "kept": True})
    return [*findings, *kept], cleared


def _is_recent_request(finding: FindingEntry, report: Report) -> bool:
    """A cluster deletes a pending request after a day, whether or not approve_csrs ever runs again."""
    return (
        finding["playbook"] == "approve_csrs" and seconds_of(report["generated"]) - seconds_of(finding["checked"]) < DAY
    )


def _was_looked_for(finding: FindingEntry, hosts: Mapping[str, HostEntry]) -> bool:
    """An authority's fault shows only through the hosts that depend on it."""
    if subject_of(finding) != DIAGNOSIS:
        return True
    examples = finding["evidence"].get("hosts")
    if isinstance(examples, list):
        dependants = [hosts[host] for host in map(str, examples) if host in hosts]
        return not dependants or any(map(_has_just_been_judged, dependants))
    dependants = [entry for entry in hosts.values() if _has_agent(entry, finding["agent"])]
    judged = sum(map(_has_just_been_judged, dependants))
    return judged == len(dependants) or judged >= max(1, min(finding["hosts"], len(dependants) // 2))


def _has_just_been_judged(entry: HostEntry) -> bool:
    return is_judged(entry) and not entry.get("kept")


def _has_agent(entry: HostEntry, agent: str | None) -> bool:
    return agent is None or any(
        identity["agent"] == agent for each in with_earlier(entry) for identity in each["identities"]
    )
