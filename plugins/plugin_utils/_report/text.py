# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The summary that a run prints: short, grouped by cause, and with the next step for each."""

from __future__ import annotations

import json
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, Literal

from .._model.findings import SEVERITIES, FindingEntry, printable, some
from .._model.steps import DescribedHold
from . import history_text
from .document import KINDS, POSITIONS
from .handover import HandedPlan
from .history import of_this_run
from .report_types import HostEntry, Report

# AWX shows only the first 1,024 characters of an event, and counts two for each line end.
_EVENT_LENGTH = 960
_MAX_MESSAGES = 3
_MAX_ADVICE = 2
_MAX_VARIABLE_SETS = 10
_MAX_HOSTS_WITH_STEPS = 50

# The findings of one code, each with its host.
Occurrences = list[tuple[str, FindingEntry]]


def events(report: Report, artifacts: Mapping[str, Any], folder: str = "nodecert-report") -> list[str]:
    """Return what a run prints at its end, in pieces that each fit one AWX event."""
    lines = ["", *summary(report, folder).split("\n"), ""]
    plan = artifacts.get("nodecert_approved_plan")
    if plan and any(entry["plan"] and not entry.get("kept") for entry in report["hosts"].values()):
        lines.append(approval(plan))

    texts = []
    current: list[str] = []
    for line in _wrapped(lines):
        if len("\r\n".join([*current, line])) > _EVENT_LENGTH:
            texts.append("\n".join(current))
            current = []
        current.append(line)
    texts.append("\n".join(current))
    return texts


def _wrapped(lines: Sequence[str]) -> Iterator[str]:
    wrapper = textwrap.TextWrapper(_EVENT_LENGTH, subsequent_indent="    ", break_on_hyphens=False)
    for line in lines:
        # TextWrapper would drop an empty line.
        yield from wrapper.wrap(line) or [""]


def summary(whole: Report, folder: str = "nodecert-report") -> str:
    report = of_this_run(whole)
    hosts = report["hosts"]
    lines = [_headline(report)]
    if report.get("dry_run"):
        lines.append("This was a dry run. Nothing was changed.")
    lines.extend(history_text.news(report))
    lines.extend(history_text.kept(whole))
    # An authority's fault comes before its consequences on the hosts.
    causes = [finding for finding in report["fleet"] if KINDS[finding["code"]].of_authority]
    lines.extend(_fleet_findings(sorted(causes, key=lambda finding: POSITIONS[finding["code"]])))
    lines.extend(_host_findings(hosts))
    lines.extend(_fleet_findings([finding for finding in report["fleet"] if finding not in causes]))
    lines.extend(history_text.dead_names(report, folder))
    lines.extend(_connection_variables(hosts))
    lines.extend(_findings_before_repair(hosts))
    lines.extend(_steps_done(hosts))
    lines.extend(_holds(hosts, is_diagnosis=report["playbook"] in ("diagnose", "merge_reports")))
    lines.extend(_steps_planned(hosts))
    return "\n".join(map(printable, lines))


def approval(plan: HandedPlan) -> str:
    """Return the last line of a diagnosis, which is where an AWX approver looks."""
    listed = len(plan["hosts"])
    left_out = plan["left_out"]
    if left_out:
        return (
            f"A repair would change {_in_words(listed + left_out)}. "
            f"The plan that is handed on was cut to the first {listed}, to fit an AWX artifact. "
            f"An approved repair holds the other {left_out}: approve a second run for them."
        )
    if listed:
        return f"A repair would change {_in_words(listed)}."
    return "A repair would change nothing until a hold is lifted."


def _headline(report: Report) -> str:
    if report["playbook"] == "decommission":
        return _retirement_headline(report)
    counts = [f"{count} {status}" for status, count in report["summary"].items() if count]
    outcome = ", ".join(counts) or "nothing was judged"
    return f"{_in_words(len(report['hosts']))}: {outcome}"


def _retirement_headline(report: Report) -> str:
    """A name is no host, and has no health."""
    outcomes: Counter[str] = Counter()
    for entry in report["hosts"].values():
        if entry.get("retired"):
            outcomes["retired"] += 1
        elif entry["held"]:
            outcomes["held"] += 1
        else:
            outcomes["would be retired" if report["dry_run"] and entry["plan"] else "not retired"] += 1
    names = "1 name" if len(report["hosts"]) == 1 else f"{len(report['hosts'])} names"
    return f"{names}: {', '.join(f'{count} {outcome}' for outcome, count in outcomes.most_common())}"


def _host_findings(hosts: Mapping[str, HostEntry]) -> Iterator[str]:
    """Each error and warning gets a paragraph. All other findings share one line."""
    groups: dict[str, dict[str, Occurrences]] = {name: defaultdict(list) for name in (*SEVERITIES, "ignored")}
    for host, entry in hosts.items():
        for finding in entry["findings"]:
            if not KINDS[finding["code"]].of_authority:
                groups[_group_of(finding)][finding["code"]].append((host, finding))

    notes = []
    for group, by_code in groups.items():
        for code in sorted(by_code, key=POSITIONS.__getitem__):
            occurrences = by_code[code]
            if group == "ignored":
                notes.append(f"{code} ({_host_count(occurrences)}, ignored)")
            elif group == "info":
                notes.append(f"{code} ({_host_count(occurrences)})")
            else:
                yield from _paragraph(code, occurrences)
    if notes:
        yield ""
        yield f"Info: {', '.join(notes)}"


def _group_of(finding: FindingEntry) -> str:
    if finding.get("ignored"):
        return "ignored"
    # A host without an agent gets a paragraph, so that its advice is printed.
    if KINDS[finding["code"]].status == "no_agent":
        return "warning"
    return finding["severity"]


def _paragraph(code: str, occurrences: Occurrences) -> Iterator[str]:
    findings = [finding for dummy, finding in occurrences]
    yield ""
    yield f"{code} ({findings[0]['severity']}, {_host_count(occurrences)}): {KINDS[code].title}"
    yield from _messages(occurrences)
    distinct_advice = list(dict.fromkeys(finding["advice"] for finding in findings))
    for advice in distinct_advice[:_MAX_ADVICE]:
        yield f"  Next: {advice}"


def _fleet_findings(findings: Sequence[FindingEntry]) -> Iterator[str]:
    """Findings that follow each other and have the same advice share a paragraph."""
    for advice, group in groupby(findings, key=_advice_to_print):
        yield ""
        for finding in group:
            label = "ignored" if finding.get("ignored") else finding["severity"]
            if finding.get("hosts"):
                label += f", {_in_words(finding['hosts'])}"
            yield f"{finding['code']} ({label}): {finding['message']}"
        if advice:
            yield f"  Next: {advice}"


def _advice_to_print(finding: FindingEntry) -> str | None:
    return None if finding.get("ignored") or finding["severity"] == "info" else finding["advice"]


def _connection_variables(hosts: Mapping[str, HostEntry]) -> Iterator[str]:
    hosts_by_lines = defaultdict(list)
    for host, entry in hosts.items():
        connection = entry.get("connection") or {}
        variables = connection.get("variables")
        if variables and entry["findings"]:
            lines = tuple(f"    {name}: {json.dumps(value)}" for name, value in variables.items())
            hosts_by_lines[lines].append(host)
    if not hosts_by_lines:
        return

    yield ""
    yield "Variables with which the stock connection plugins work:"
    for lines, names in list(hosts_by_lines.items())[:_MAX_VARIABLE_SETS]:
        yield f"  {some(names)}:"
        yield from lines
    if len(hosts_by_lines) > _MAX_VARIABLE_SETS:
        yield "  The report has those of the other hosts."


def _findings_before_repair(hosts: Mapping[str, HostEntry]) -> Iterator[str]:
    hosts_by_code = defaultdict(list)
    for host, entry in hosts.items():
        findings = entry.get("findings_before", ())
        codes = {finding["code"] for finding in findings if finding["severity"] != "info"}
        for code in codes:
            hosts_by_code[code].append(host)
    if hosts_by_code:
        yield ""
        yield "Before the repair:"
    for code, names in sorted(hosts_by_code.items()):
        yield f"  {code}: {some(names)}"


def _steps_done(hosts: Mapping[str, HostEntry]) -> Iterator[str]:
    hosts_by_steps = defaultdict(list)
    for host, entry in hosts.items():
        if entry["done"]:
            hosts_by_steps[_goal_and_steps(entry, "done")].append(host)
    if hosts_by_steps:
        yield ""
        yield "Done:"
    for steps, names in hosts_by_steps.items():
        yield f"  {some(names, _MAX_HOSTS_WITH_STEPS)}: {steps}"


def _steps_planned(hosts: Mapping[str, HostEntry]) -> Iterator[str]:
    hosts_by_plan = defaultdict(list)
    for host, entry in hosts.items():
        if entry["plan"]:
            hosts_by_plan[_goal_and_steps(entry, "plan"), bool(entry["held"])].append(host)
    if hosts_by_plan:
        yield ""
        yield "Plan:"
    for (steps, is_held), names in hosts_by_plan.items():
        if is_held:
            yield f"  {some(names, _MAX_HOSTS_WITH_STEPS)}: {steps} (held)"
        else:
            # An approver must see every host that the plan would change.
            yield f"  {', '.join(names)}: {steps}"


def _goal_and_steps(entry: HostEntry, field: Literal["plan", "done"]) -> str:
    steps = ", ".join(step["step"] for step in entry[field])
    return f"{steps} (goal: {entry['goal']})" if entry.get("goal") else steps


def _holds(hosts: Mapping[str, HostEntry], *, is_diagnosis: bool) -> Iterator[str]:
    by_code: dict[str, list[tuple[str, DescribedHold]]] = defaultdict(list)
    for host, entry in hosts.items():
        for hold in entry["held"]:
            by_code[hold["code"]].append((host, hold))

    # A diagnosis needs no credential, so a missing one is said once, and not for each host.
    if is_diagnosis and "ca_access_missing" in by_code:
        causes = list(dict.fromkeys(hold["message"] for dummy, hold in by_code.pop("ca_access_missing")))
        yield ""
        yield f"A repair needs access to the authority. {causes[0]}"
        yield from (f"  {cause}" for cause in causes[1:_MAX_MESSAGES])
    for code, occurrences in by_code.items():
        yield ""
        yield f"Held by {code} ({_host_count(occurrences)}):"
        yield from _messages(occurrences)


def _messages(occurrences: Sequence[tuple[str, FindingEntry | DescribedHold]]) -> Iterator[str]:
    """Quote the first few distinct messages, and only name the hosts that have another."""
    hosts_by_message = defaultdict(list)
    for host, finding_or_hold in occurrences:
        hosts_by_message[finding_or_hold["message"]].append(host)

    other_hosts = []
    for position, (message, names) in enumerate(hosts_by_message.items()):
        if position < _MAX_MESSAGES:
            yield f"  {some(names)}: {message}"
        else:
            other_hosts.extend(names)
    if other_hosts:
        yield f"  Also: {some(other_hosts)}"


def _host_count(occurrences: Sequence[tuple[str, object]]) -> str:
    return _in_words(len({host for host, dummy in occurrences}))


def _in_words(host_count: int) -> str:
    return "1 host" if host_count == 1 else f"{host_count} hosts"
