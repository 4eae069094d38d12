# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The report as gauges, for the textfile collector of Prometheus' node exporter."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from operator import itemgetter
from typing import Any

_HELP = {
    "report_timestamp_seconds": "When the report was written.",
    "hosts": "The number of hosts in each status.",
    "host_status": "1 for the status that the host has.",
    "finding": "1 for each finding of a host.",
    "fleet_finding": "The number of hosts that a finding about the authority or the fleet concerns.",
    "held": "1 for each hold on a host's repair.",
    "expiry_timestamp_seconds": "When the first certificate, CA or CRL of its kind ends that a host depends on.",
    "clock_offset_seconds": "A host's clock minus its authority's.",
}

# The values of each gauge by their labels, since the collector drops a file with a series twice.
Gauges = dict[str, dict[str, float]]


def render(report: Mapping[str, Any]) -> str:
    gauges: Gauges = {name: {} for name in _HELP}
    _add_fleet(gauges, report)
    for host, entry in report["hosts"].items():
        _add_host(gauges, host, entry)

    lines = []
    for name, meaning in _HELP.items():
        lines.append(f"# HELP nodecert_{name} {meaning}")
        lines.append(f"# TYPE nodecert_{name} gauge")
        for labels, value in gauges[name].items():
            lines.append(f"nodecert_{name}{labels} {value}")
    return "\n".join(lines) + "\n"


def _add_fleet(gauges: Gauges, report: Mapping[str, Any]) -> None:
    labels = _labels(playbook=report["playbook"])
    gauges["report_timestamp_seconds"][labels] = _seconds(report["generated"])
    for status, count in report["summary"].items():
        gauges["hosts"][_labels(status=status)] = count
    for finding in report["fleet"]:
        labels = _labels(**_finding_labels(finding))
        gauges["fleet_finding"].setdefault(labels, 0)
        gauges["fleet_finding"][labels] += finding["hosts"]


def _add_host(gauges: Gauges, host: str, entry: Mapping[str, Any]) -> None:
    gauges["host_status"][_labels(host=host, status=entry["status"])] = 1
    for finding in entry["findings"]:
        gauges["finding"][_labels(host=host, **_finding_labels(finding))] = 1
    for hold in entry["held"]:
        gauges["held"][_labels(host=host, code=hold["code"])] = 1
    if entry["clock"]:
        gauges["clock_offset_seconds"][_labels(host=host)] = entry["clock"]["offset_seconds"]
    for identity in entry["identities"]:
        # The soonest expiry of each kind comes last, and so overwrites the others.
        expiries = sorted(identity["expiries"], key=itemgetter("not_after"), reverse=True)
        for expiry in expiries:
            labels = _labels(host=host, agent=identity["agent"], kind=expiry["kind"])
            gauges["expiry_timestamp_seconds"][labels] = _seconds(expiry["not_after"])


def _finding_labels(finding: Mapping[str, Any]) -> dict[str, str]:
    ignored = "true" if finding.get("ignored") else "false"
    return {"code": finding["code"], "severity": finding["severity"], "ignored": ignored}


def _labels(**labels: str) -> str:
    pairs = []
    for name, value in labels.items():
        escaped = str(value).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        pairs.append(f'{name}="{escaped}"')
    return "{" + ",".join(pairs) + "}"


def _seconds(moment: str) -> int:
    return int(datetime.fromisoformat(moment.replace("Z", "+00:00")).timestamp())
