# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Notice a certificate that has changed since the last report, unless the record of changes has it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from .._model.findings import Finding, found
from .._model.pki import DAY, DescribedCertificate, RecordedCertificate, iso, seconds_of, shown_serial
from .entries import DIAGNOSIS, certificate_of, subject_of
from .record import Line
from .report_types import HostEntry

# A repair that was cut short may have had its certificate signed this long before the last report.
_LONGEST_CUT = 30 * DAY


@dataclass(frozen=True)
class _Replacement:
    host: str
    agent: str
    name: str
    old: DescribedCertificate
    new: DescribedCertificate
    # When the old one was last seen.
    checked: str


def identity_changes(
    hosts: Mapping[str, HostEntry],
    known: Mapping[str, Sequence[HostEntry]],
    lines_since: Callable[[str], Iterable[Line]],
) -> Iterator[tuple[str, Finding]]:
    """`known` has each host's earlier entries, newest first. The record is read only if a certificate differs."""
    replacements = [each for host, entry in hosts.items() for each in _replacements(host, entry, known.get(host, ()))]
    if not replacements:
        return
    issued: dict[str, list[Line]] = {}
    last_lines = {}
    for line in sorted(
        lines_since(min(map(_earliest_signing, replacements))), key=lambda line: line["outcome"] != "begun"
    ):
        last_lines[line["id"]] = line
    for line in last_lines.values():
        if line["new"] and line["outcome"] != "not_made":
            issued.setdefault(line["name"], []).append(line)

    for each in replacements:
        finding = _finding(each, _before_our_changes(each, issued.get(each.name, [])))
        # A repair may also have put a pair back in use that the node already had.
        if finding and not (finding.severity == "info" and hosts[each.host]["done"]):
            yield each.host, replace(finding, agent=each.agent)


def last_seen(agent: str, known: Iterable[HostEntry]) -> tuple[DescribedCertificate, str] | None:
    """Return the last certificate that a diagnosis found for this agent, and that diagnosis' time."""
    for entry in known:
        for identity in entry["identities"] if subject_of(entry) == DIAGNOSIS else ():
            certificate = certificate_of(identity)
            if identity["agent"] == agent and certificate:
                return certificate, entry["checked"]
    return None


def _replacements(host: str, entry: HostEntry, known: Sequence[HostEntry]) -> Iterator[_Replacement]:
    if subject_of(entry) != DIAGNOSIS:
        return
    # A merged entry may have the finding already.
    noticed = {finding["agent"] for finding in entry["findings"] if finding["code"] == "identity_changed"}
    for identity in entry["identities"]:
        agent, new = identity["agent"], identity["certificate"]
        old, checked = last_seen(agent, known) or (None, "")
        if not old or not new or old["fingerprint"] == new["fingerprint"]:
            continue
        if checked <= entry["checked"] and agent not in noticed and _differences(old, new):
            yield _Replacement(host, agent, identity["name"], old, new, checked)


def _earliest_signing(replacement: _Replacement) -> str:
    checked = seconds_of(replacement.checked)
    signed = max(seconds_of(replacement.new["not_before"]), checked - _LONGEST_CUT)
    return iso(min(signed, checked) - DAY)


def _before_our_changes(replacement: _Replacement, lines: Sequence[Line]) -> RecordedCertificate | None:
    """Follow the record back from the new certificate, to the last one that somebody else has issued."""
    certificate: RecordedCertificate | None = replacement.new
    remaining = list(lines)
    while certificate and certificate["fingerprint"] != replacement.old["fingerprint"]:
        line = next((line for line in remaining if _has_issued(line, certificate)), None)
        if not line:
            return certificate
        remaining.remove(line)
        certificate = line["old"]
    return None


def _has_issued(line: Line, certificate: RecordedCertificate) -> bool:
    """A line whose run was killed, or did not wait for the signer, knows only the key."""
    new: Mapping[str, object] = line["new"] or {}
    if "fingerprint" in new:
        return new["fingerprint"] == certificate["fingerprint"]
    return new.get("key_sha256") == certificate["key_sha256"]


def _finding(replacement: _Replacement, unrecorded: RecordedCertificate | None) -> Finding | None:
    if not unrecorded:
        return None
    old, new = replacement.old, replacement.new
    by_others = _differences(old, unrecorded)
    differences = {what: text for what, text in _differences(old, new).items() if what in by_others}
    is_only_key = differences.keys() == {"key"}
    if not differences or (is_only_key and unrecorded is not new):
        return None
    message = (
        f"Since {replacement.checked}, the certificate of {replacement.name} has changed from serial "
        f"{shown_serial(str(old['serial']))} to {shown_serial(str(unrecorded['serial']))}, and no repair on record "
        f"did it: {'; '.join(differences.values())}."
    )
    return found("identity_changed", message, severity="info" if is_only_key else None, before=old, certificate=new)


def _differences(old: DescribedCertificate, new: RecordedCertificate) -> dict[str, str]:
    """The first release's reports have neither trusted facts nor alt names."""
    differences = {}
    if "trusted_facts" in old and "trusted_facts" in new:
        before, after = old["trusted_facts"], new["trusted_facts"]
        for fact in sorted(before.keys() | after.keys()):
            if before.get(fact) != after.get(fact):
                differences[f"fact {fact}"] = (
                    f"{fact} was {before.get(fact, 'unset')} and is {after.get(fact, 'unset')}"
                )
    if "alt_names" in old and "alt_names" in new:
        had, has = set(old["alt_names"]), set(new["alt_names"])
        # A certificate from the record of changes has no subject.
        subject = cast(DescribedCertificate, new).get("subject", old["subject"])
        # Newer CAs add the certificate's own name, which gives it nothing.
        own = {f"DNS:{each.removeprefix('CN=')}" for each in (old["subject"], subject)}
        for what, names in (("gained", has - had - own), ("lost", had - has - own)):
            if names:
                differences[what] = f"it has {what} the alt names {', '.join(sorted(names))}"
        if old["subject"] != subject:
            differences["subject"] = f"its subject was {old['subject']} and is {subject}"
    if old["key_sha256"] != new["key_sha256"]:
        differences["key"] = "it is for another key"
    return differences
