# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The report as gauges, for the textfile collector of Prometheus' node exporter."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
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


def render(report: Mapping[str, Any]) -> str:
    # By their labels, since the collector drops a file that has one series twice.
    series: dict[str, dict[str, float]] = defaultdict(dict)
    series["report_timestamp_seconds"][_labels(playbook=report["playbook"])] = _seconds(report["generated"])
    for status, count in report["summary"].items():
        series["hosts"][_labels(status=status)] = count
    for finding in report["fleet"]:
        labels = _labels(**_kind(finding))
        series["fleet_finding"][labels] = series["fleet_finding"].get(labels, 0) + finding["hosts"]
    for host, entry in report["hosts"].items():
        series["host_status"][_labels(host=host, status=entry["status"])] = 1
        for finding in entry["findings"]:
            series["finding"][_labels(host=host, **_kind(finding))] = 1
        for hold in entry["held"]:
            series["held"][_labels(host=host, code=hold["code"])] = 1
        if entry["clock"]:
            series["clock_offset_seconds"][_labels(host=host)] = entry["clock"]["offset_seconds"]
        for identity in entry["identities"]:
            for expiry in sorted(identity["expiries"], key=lambda each: each["not_after"], reverse=True):
                labels = _labels(host=host, agent=identity["agent"], kind=expiry["kind"])
                series["expiry_timestamp_seconds"][labels] = _seconds(expiry["not_after"])

    lines = []
    for name, meaning in _HELP.items():
        lines += [f"# HELP nodecert_{name} {meaning}", f"# TYPE nodecert_{name} gauge"]
        lines += (f"nodecert_{name}{labels} {value}" for labels, value in series[name].items())
    return "\n".join(lines) + "\n"


def _kind(finding: Mapping[str, Any]) -> dict[str, str]:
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
