# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The parts of the summary that rest on earlier runs, or on what the CA remembers."""

from __future__ import annotations

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from .._model.findings import SEVERITIES, FindingEntry, some
from . import unlisted
from .document import POSITIONS
from .report_types import Report

_FLEET = "the fleet"
_MOST_HOSTS = 10


def news(report: Report) -> Iterator[str]:
    if report.get("previous_problem"):
        yield report["previous_problem"]
    previous = report.get("previous")
    if not previous:
        return
    new = [(_FLEET, finding) for finding in report["fleet"] if finding["new"]]
    cleared = [(_FLEET, finding) for finding in report["cleared"]]
    for host, entry in report["hosts"].items():
        new += [(host, finding) for finding in entry["findings"] if finding["new"]]
        cleared += [(host, finding) for finding in entry.get("cleared", ())]
    sections = {"New": list(_by_code(new)), "Cleared": list(_by_code(cleared))}

    since = previous["generated"]
    if not any(sections.values()):
        yield f"Nothing is new since {since}, and nothing has cleared."
    for title, lines in sections.items():
        if lines:
            yield from ("", f"{title} since {since}:", *lines)


def _by_code(occurrences: Iterable[tuple[str, FindingEntry]]) -> Iterator[str]:
    hosts: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for host, finding in occurrences:
        if not finding.get("ignored"):
            hosts[finding["severity"], finding["code"]][host] = None
    for severity, code in sorted(hosts, key=lambda key: (SEVERITIES.index(key[0]), POSITIONS[key[1]])):
        yield f"  {code} ({severity}): {some(hosts[severity, code], _MOST_HOSTS)}"


def kept(report: Report) -> Iterator[str]:
    entries = [entry for entry in report["hosts"].values() if entry.get("kept")]
    if entries:
        counts = Counter(entry["status"] for entry in entries)
        statuses = ", ".join(f"{counts[status]} {status}" for status in report["summary"] if counts[status])
        yield ""
        yield f"Kept from earlier runs, the oldest of {min(entry['checked'] for entry in entries)}: {statuses}"


def dead_names(report: Report, folder: str) -> Iterator[str]:
    rows = report.get("unlisted", ())
    if not rows or report["playbook"] not in ("diagnose", "merge_reports"):
        return
    counts = Counter(row["verdict"] for row in rows)
    verdicts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in unlisted.VERDICTS if counts[verdict])
    yield ""
    yield f"Names that the inventory does not have, in unlisted.csv: {verdicts}"
    names = unlisted.offered(report)
    if names:
        options = shlex.join(["-e", f"@{folder}/{unlisted.DEAD_NAMES}", "-e", f"nodecert_max_reenrol={len(names)}"])
        yield f"  Dead: {some(names)}"
        yield f"  Next: To retire them, run the decommission playbook with {options}"
