# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which of the names that a Puppet CA has, and the inventory does not, are dead.

A name is dead only on evidence. Silence is evidence only at a server that would have heard from the name.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from .._model.findings import FindingEntry, some
from .._model.identity import DescribedIdentity
from .._model.pki import DAY, seconds_of, shown_serial
from .._model.unlisted import HEARD_LATELY, unlisted_names
from .._puppet.unlisted import UnlistedRow, short_name
from .entries import DIAGNOSIS, last_diagnosis, subject_of, with_earlier
from .report_types import HostEntry, Report
from .spreadsheet import table

# A machine that is switched off for a holiday is not dead.
SILENT_FOR = 14 * DAY
# A name may come back to life, and a run without access to the CA would not see it.
_LISTING_LASTS = 7 * DAY
DEAD_NAMES = "dead-names.yml"
VERDICTS = ("dead", "unknown", "in_inventory", "alive")
_COLUMNS = (
    *("name", "verdict", "reason", "state", "last_heard", "last_seen", "not_before", "not_after"),
    *("trusted_facts", "alt_names", "serial", "fingerprint", "authority", "checked"),
)
_STATE_OF_CODE = {"foreign_certificates": "signed", "foreign_requests": "requested"}
# Ansible would read any other name as a pattern, a template or several names.
_PLAIN_NAME = re.compile(r"[a-z0-9_][a-z0-9_.-]*")


def with_verdicts(
    report: Report,
    earlier: Report | None,
    listings: Mapping[str | None, Sequence[UnlistedRow]],
    inventory: Collection[str],
    *,
    is_slice: bool = False,
) -> Report:
    """Add `unlisted` to a compared report. `listings` has the rows of each CA that this run has listed."""
    hosts = report["hosts"]
    owned = {identity["name"] for entry in hosts.values() for identity in _puppet_identities(entry)}
    gone = owned | _retired(hosts)
    rows = [row for listed in listings.values() for row in listed]
    if earlier and report["playbook"] != "merge_reports":
        rows += [row for row in earlier["unlisted"] if row["authority"] not in listings]
    authorities = {*listings, *(row["authority"] for row in rows)}
    rows = [row for row in rows if row["name"] not in gone]

    unseen = defaultdict(list)
    for host in sorted(inventory):
        if host not in hosts or not last_diagnosis(hosts[host]):
            unseen[short_name(host)].append(host)
    doubt = _doubt(hosts, inventory, {short_name(row["name"]) for row in rows}, is_slice=is_slice)
    servers = _servers(hosts) if rows else {}
    last_seen = _last_seen(earlier) if earlier else {}
    judged: list[UnlistedRow] = []
    for row in rows:
        seen: UnlistedRow = {**row, "last_seen": last_seen.get(row["name"]) or row.get("last_seen")}
        verdict, reason = _verdict(
            seen, unseen.get(short_name(row["name"]), ()), servers.get(row["authority"], ()), doubt
        )
        if verdict == "dead" and seconds_of(report["generated"]) - seconds_of(row["checked"]) > _LISTING_LASTS:
            verdict, reason = "unknown", f"{reason} But no run has listed its CA since {row['checked'][:10]}."
        judged.append({**seen, "verdict": verdict, "reason": reason})
    judged.sort(key=lambda row: (VERDICTS.index(row["verdict"]), row["name"]))
    # A run that has not listed a CA has not seen its names go.
    findings, cleared = list(report["fleet"]), []
    for finding in report.get("cleared", ()):
        if _is_about(finding, authorities - listings.keys()):
            findings.append({**finding, "kept": True})
        else:
            cleared.append(finding)
    fleet = [each for finding in findings for each in _reworded(finding, judged, authorities)]
    return {**report, "fleet": fleet, "cleared": cleared, "unlisted": judged}


def offered(report: Report) -> list[str]:
    """decommission takes no CA with a name, so a name that several CAs have must be dead at all of them."""
    rows = report.get("unlisted", ())
    spared = {row["name"] for row in rows if row["verdict"] != "dead"}
    return sorted({row["name"] for row in rows} - spared)


def dead_names(report: Report) -> str:
    names = offered(report)
    lines = ["# For the decommission playbook, with -e @FILE. unlisted.csv says why each name is dead."]
    lines.append("nodecert_decommission:" if names else "nodecert_decommission: []")
    lines += [f"  - {json.dumps(name)}" for name in names]
    return "\n".join(lines) + "\n"


def spreadsheet(report: Report) -> str:
    rows = []
    for row in report.get("unlisted", ()):
        facts = " ".join(f"{name}={value}" for name, value in (row.get("trusted_facts") or {}).items())
        cells: dict[str, object] = {**row, "trusted_facts": facts, "alt_names": " ".join(row.get("alt_names", ()))}
        # Without the prefix, a spreadsheet would take 1e5 for a number.
        serial = row.get("serial")
        cells["serial"] = serial and shown_serial(serial)
        rows.append({column: cells.get(column) for column in _COLUMNS})
    return table(_COLUMNS, rows)


def _verdict(
    row: UnlistedRow, namesakes: Sequence[str], servers: Collection[str], doubt: str | None
) -> tuple[str, str]:
    if namesakes:
        return "in_inventory", f"It may be the name of {some(namesakes)}, which no run has examined."
    verdict, reason = _verdict_of_the_server(row)
    if verdict != "dead":
        return verdict, reason
    unheard = None if row["state"] == "expired" else _why_it_may_be_unheard(row, servers)
    if unheard:
        return "unknown", f"{reason} But {unheard}, and no PuppetDB has answered."
    if row["last_seen"] and _age(row, row["last_seen"]) < SILENT_FOR and row["state"] != "expired":
        return "unknown", f"{reason} But a run found it on a host on {row['last_seen'][:10]}."
    if not _PLAIN_NAME.fullmatch(row["name"]):
        return "unknown", f"{reason} But its characters make it unsafe to pass on in a list."
    return ("unknown", f"{reason} {doubt}") if doubt else (verdict, reason)


def _verdict_of_the_server(row: UnlistedRow) -> tuple[str, str]:
    silence = _age(row, row["last_heard"]) if row["last_heard"] else None
    if silence is not None and silence <= HEARD_LATELY:
        return "alive", f"The server heard from it at {row['last_heard']}."
    if row["state"] == "requested":
        return "unknown", "Its request waits to be signed."
    if row["state"] == "expired" and (silence is None or silence >= SILENT_FOR):
        return "dead", f"Its certificate ended on {str(row['not_after'])[:10]}."
    if silence is not None:
        reason = f"The server last heard from it on {str(row['last_heard'])[:10]}."
        if silence < SILENT_FOR:
            return "unknown", f"{reason} That is less than {SILENT_FOR // DAY} days ago."
        if row["server_hears"] == "few":
            return "unknown", f"{reason} But it does not hear from most of the inventory either."
        return _dead_if_certificate_is_old(row, reason)
    if row["server_hears"] != "most":
        return "unknown", "No sign of life can be read. That needs a delegate on a server that hears from the agents."
    return _dead_if_certificate_is_old(
        row, "The server hears from the inventory's hosts, and has no facts of this name."
    )


def _why_it_may_be_unheard(row: UnlistedRow, servers: Collection[str]) -> str | None:
    """Only PuppetDB hears an agent that gets its catalogs from a compiler."""
    if row.get("puppetdb_answered"):
        return None
    if len(servers) > 1:
        return f"the agents use several servers ({some(sorted(servers))})"
    if row.get("other_server"):
        return f"it may use the server {row['other_server']}"
    return None if row["last_heard"] else "it may always have used a compiler"


def _servers(hosts: Mapping[str, HostEntry]) -> dict[str | None, set[str]]:
    """By authority, the servers that its agents talk to."""
    servers: dict[str | None, set[str]] = defaultdict(set)
    for entry in hosts.values():
        for identity in _puppet_identities(entry):
            subjects = (each["subject"] for each in identity["expiries"] if each["kind"] == "server")
            servers[identity["authority"]].update(subjects)
    return servers


def _dead_if_certificate_is_old(row: UnlistedRow, reason: str) -> tuple[str, str]:
    """A machine that was just built has yet to run, and any facts are those of an earlier one with its name."""
    if not row["not_before"]:
        return "unknown", f"{reason} But its certificate, which may be new, was not read."
    if _age(row, row["not_before"]) < SILENT_FOR:
        return "unknown", f"{reason} But its certificate is under {SILENT_FOR // DAY} days old."
    return "dead", reason


def _age(row: UnlistedRow, time: str) -> int:
    return seconds_of(row["checked"]) - seconds_of(time)


def _doubt(
    hosts: Mapping[str, HostEntry], inventory: Collection[str], short_names: Collection[str], *, is_slice: bool
) -> str | None:
    """Say why any name at all could belong to a host that was not asked, or did not answer."""
    if is_slice:
        return "But a slice knows only its own hosts, so the merge decides."
    asked = {host for host, entry in hosts.items() if DIAGNOSIS in map(subject_of, with_earlier(entry))}
    left_out = sorted(host for host in inventory if host not in asked and short_name(host) not in short_names)
    if left_out:
        return (
            f"But it may belong to {some(left_out)}, which every run has left out. Diagnose the whole inventory once."
        )
    untied = [
        host
        for host, entry in hosts.items()
        if any(each.get("name_unknown") for each in with_earlier(entry))
        and not last_diagnosis(entry)
        and short_name(host) not in short_names
    ]
    if not untied:
        return None
    return (
        f"But it may belong to {some(untied)}, which did not answer. "
        "Set nodecert_name there, or nodecert_agents if it has no Puppet agent."
    )


def _puppet_identities(entry: HostEntry) -> Iterator[DescribedIdentity]:
    for each in with_earlier(entry):
        if subject_of(each) == DIAGNOSIS:
            yield from (identity for identity in each["identities"] if identity["agent"] == "puppet")


def _retired(hosts: Mapping[str, HostEntry]) -> set[str]:
    return {name for name, entry in hosts.items() if entry.get("retired")}


def _last_seen(earlier: Report) -> dict[str, str | None]:
    """When each name was last found on a host, which may have left the inventory since."""
    seen = {row["name"]: row["last_seen"] for row in earlier["unlisted"]}
    for entry in earlier["hosts"].values():
        if diagnosis := last_diagnosis(entry):
            seen.update((identity["name"], diagnosis["checked"]) for identity in diagnosis["identities"])
    return seen


def _is_about(finding: FindingEntry, authorities: Collection[str | None]) -> bool:
    """Whether it tells of the unlisted names of one of these Puppet CAs."""
    is_of_names = finding["agent"] == "puppet" and finding["code"] in _STATE_OF_CODE
    return is_of_names and finding["evidence"].get("authority") in authorities


def _reworded(
    finding: FindingEntry, rows: Iterable[UnlistedRow], listed: Collection[str | None]
) -> Iterable[FindingEntry]:
    """The rows know better than one batch or slice did: what has expired, and whose a name was in an earlier run."""
    if not _is_about(finding, listed):
        return [finding]
    state, authority = _STATE_OF_CODE[finding["code"]], finding["evidence"].get("authority")
    names = [row["name"] for row in rows if (row["authority"], row["state"]) == (authority, state)]
    reworded = unlisted_names("puppet", finding["code"], names, authority=authority)
    return [{**finding, "message": each.message, "evidence": each.evidence} for each in reworded]
