# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The report as gauges, for the textfile collector of Prometheus' node exporter."""

from __future__ import annotations

from collections import Counter
from operator import itemgetter

from .._model.findings import FindingEntry
from .._model.pki import seconds_of
from .._model.settings import STATUSES
from .entries import deciding_entry, last_diagnosis, with_earlier
from .report_types import HostEntry, Report
from .unlisted import VERDICTS

_HELP = {
    "report_timestamp_seconds": "When the report was written.",
    "hosts": "The number of hosts in each status.",
    "host_status": "1 for the status that the host has.",
    "host_checked_timestamp_seconds": "When a run last found the host's status.",
    "finding": "1 for each finding of a host.",
    "finding_since_timestamp_seconds": "Since when a host has had a finding.",
    "fleet_finding": "The number of hosts that a finding about the authority or the fleet concerns.",
    "held": "1 for each hold on a host's repair.",
    "expiry_timestamp_seconds": "When the first certificate, CA or CRL of its kind ends that a host depends on.",
    "clock_offset_seconds": "A host's clock minus its authority's.",
    "unlisted_names": "The number of names at a Puppet CA that the inventory does not have, by verdict.",
}

# The values of each gauge by their labels, since the collector drops a file with a series twice.
Gauges = dict[str, dict[str, float]]


def render(report: Report) -> str:
    gauges: Gauges = {name: {} for name in _HELP}
    _add_fleet(gauges, report)
    statuses = Counter[str]()
    for host, entry in report["hosts"].items():
        entries = with_earlier(entry)
        main = deciding_entry(entries)
        # A retired name is no host.
        if main["playbook"] != "decommission":
            statuses[main["status"]] += 1
            gauges["host_status"][_labels(host=host, status=main["status"])] = 1
            gauges["host_checked_timestamp_seconds"][_labels(host=host)] = seconds_of(main["checked"])
        # What ends on a host does so whether or not the host answers.
        diagnosis = last_diagnosis(entry) or main
        for each in {id(each): each for each in (entry, main, diagnosis)}.values():
            _add_findings(gauges, host, each)
        _add_times(gauges, host, diagnosis)
    for status in STATUSES:
        gauges["hosts"][_labels(status=status)] = statuses[status]

    lines = []
    for name, meaning in _HELP.items():
        lines.append(f"# HELP nodecert_{name} {meaning}")
        lines.append(f"# TYPE nodecert_{name} gauge")
        for labels, value in gauges[name].items():
            lines.append(f"nodecert_{name}{labels} {value}")
    return "\n".join(lines) + "\n"


def _add_fleet(gauges: Gauges, report: Report) -> None:
    labels = _labels(playbook=report["playbook"])
    gauges["report_timestamp_seconds"][labels] = seconds_of(report["generated"])
    verdicts = Counter(row["verdict"] for row in report.get("unlisted", ()))
    for verdict in VERDICTS if verdicts else ():
        gauges["unlisted_names"][_labels(verdict=verdict)] = verdicts[verdict]
    for finding in report["fleet"]:
        labels = _labels(**_finding_labels(finding))
        gauges["fleet_finding"].setdefault(labels, 0)
        gauges["fleet_finding"][labels] += finding["hosts"]


def _add_findings(gauges: Gauges, host: str, entry: HostEntry) -> None:
    for finding in entry["findings"]:
        labels = _labels(host=host, **_finding_labels(finding))
        gauges["finding"][labels] = 1
        gauges["finding_since_timestamp_seconds"][labels] = seconds_of(finding.get("since", entry["checked"]))
    for hold in entry["held"]:
        gauges["held"][_labels(host=host, code=hold["code"])] = 1


def _add_times(gauges: Gauges, host: str, entry: HostEntry) -> None:
    if entry["clock"]:
        gauges["clock_offset_seconds"][_labels(host=host)] = entry["clock"]["offset_seconds"]
    for identity in entry["identities"]:
        # The soonest expiry of each kind comes last, and so overwrites the others.
        expiries = sorted(identity["expiries"], key=itemgetter("not_after"), reverse=True)
        for expiry in expiries:
            labels = _labels(host=host, agent=identity["agent"], kind=expiry["kind"])
            gauges["expiry_timestamp_seconds"][labels] = seconds_of(expiry["not_after"])


def _finding_labels(finding: FindingEntry) -> dict[str, str]:
    ignored = "true" if finding.get("ignored") else "false"
    return {"code": finding["code"], "severity": finding["severity"], "ignored": ignored}


def _labels(**labels: str) -> str:
    pairs = []
    for name, value in labels.items():
        escaped = str(value).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        pairs.append(f'{name}="{escaped}"')
    return "{" + ",".join(pairs) + "}"
