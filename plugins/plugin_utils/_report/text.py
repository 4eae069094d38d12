# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The summary that is printed: short, grouped by cause, with the next step for each."""

from __future__ import annotations

import json
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._model.findings import printable, some
from .document import KINDS

_EXAMPLES = 3
# AWX shows only the first 1,024 characters of an event, and a line ends in two there.
_EVENT_LENGTH = 960
_VARIABLE_SETS = 10
_SEVERITIES = ("error", "warning", "info", "ignored")
Remarks = Sequence[tuple[str, Mapping[str, Any]]]


def events(report: Mapping[str, Any], artifacts: Mapping[str, Any]) -> list[str]:
    """What a run prints at its end. AWX makes one event of each."""
    lines = ["", *summary(report).split("\n"), ""]
    plan = artifacts.get("nodecert_approved_plan")
    if plan and any(each["plan"] for each in report["hosts"].values()):
        lines.append(approval(plan))

    texts: list[list[str]] = [[]]
    for line in lines:
        for piece in textwrap.wrap(line, _EVENT_LENGTH, subsequent_indent="    ", break_on_hyphens=False) or [""]:
            if len("\r\n".join([*texts[-1], piece])) > _EVENT_LENGTH:
                texts.append([])
            texts[-1].append(piece)
    return ["\n".join(pieces) for pieces in texts]


def summary(report: Mapping[str, Any]) -> str:
    hosts = report["hosts"]
    counts = ", ".join(f"{count} {status}" for status, count in report["summary"].items() if count)
    lines = [f"{_hosts(len(hosts))}: {counts or 'nothing was judged'}"]
    if report.get("dry_run"):
        lines.append("This was a dry run. Nothing was changed.")
    lines += _causes(hosts)
    for finding in report["fleet"]:
        reach = f", {_hosts(finding['hosts'])}" if finding.get("hosts") else ""
        severity = "ignored" if finding.get("ignored") else finding["severity"]
        lines += ["", f"{finding['code']} ({severity}{reach}): {finding['message']}"]
        if severity in ("error", "warning"):
            lines.append(f"  Next: {finding['advice']}")
    lines += [*_variables(hosts), *_found_before(hosts), *_steps(hosts, "done", "Done")]
    lines += [*_holds(hosts, is_diagnosis=report["playbook"] in ("diagnose", "merge_reports"))]
    lines += _steps(hosts, "plan", "Plan")
    return "\n".join(map(printable, lines))


def approval(plan: Mapping[str, Any]) -> str:
    """The last words of a diagnosis, which is where an AWX approver looks."""
    listed, left_out = len(plan["hosts"]), plan["left_out"]
    if not left_out:
        return f"A repair would change {_hosts(listed) if listed else 'nothing until a hold is lifted'}."
    return (
        f"A repair would change {_hosts(listed + left_out)}. The plan that is handed on was cut to the first {listed}, "
        f"to fit an AWX artifact. An approved repair holds the other {left_out}: approve a second run for them."
    )


def _causes(hosts: Mapping[str, Any]) -> Iterator[str]:
    groups: dict[tuple[str, str], list[tuple[str, Mapping[str, Any]]]] = defaultdict(list)
    for host, entry in hosts.items():
        for finding in entry["findings"]:
            kind = KINDS[finding["code"]]
            severity = "warning" if kind.status == "no_agent" else finding["severity"]
            if not kind.of_authority:
                groups["ignored" if finding.get("ignored") else severity, kind.code].append((host, finding))
    order, notes = list(KINDS), []
    for severity, code in sorted(groups, key=lambda key: (_SEVERITIES.index(key[0]), order.index(key[1]))):
        remarks = groups[severity, code]
        reach = _hosts(len({host for host, dummy in remarks}))
        if severity in ("info", "ignored"):
            notes.append(f"{code} ({reach}, ignored)" if severity == "ignored" else f"{code} ({reach})")
            continue
        yield from ("", f"{code} ({remarks[0][1]['severity']}, {reach}): {KINDS[code].title}", *_examples(remarks))
        yield from (
            f"  Next: {advice}" for advice in list(dict.fromkeys(each["advice"] for dummy, each in remarks))[:2]
        )
    if notes:
        yield from ("", f"Info: {', '.join(notes)}")


def _variables(hosts: Mapping[str, Any]) -> Iterator[str]:
    groups = defaultdict(list)
    for host, entry in hosts.items():
        if entry["findings"] and (variables := (entry.get("connection") or {}).get("variables")):
            groups[tuple(f"    {name}: {json.dumps(value)}" for name, value in variables.items())].append(host)
    if groups:
        yield from ("", "Variables with which the stock connection plugins work:")
    for lines, names in list(groups.items())[:_VARIABLE_SETS]:
        yield from (f"  {some(names)}:", *lines)
    if len(groups) > _VARIABLE_SETS:
        yield "  The report has those of the other hosts."


def _found_before(hosts: Mapping[str, Any]) -> Iterator[str]:
    groups = defaultdict(list)
    for host, entry in hosts.items():
        for code in {each["code"] for each in entry.get("findings_before", ()) if each["severity"] != "info"}:
            groups[code].append(host)
    if groups:
        yield from ("", "Before the repair:")
        yield from (f"  {code}: {some(names)}" for code, names in sorted(groups.items()))


def _steps(hosts: Mapping[str, Any], field: str, title: str) -> Iterator[str]:
    groups = defaultdict(list)
    for host, entry in hosts.items():
        if entry[field]:
            held = " (held)" if field == "plan" and entry["held"] else ""
            groups[", ".join(step["step"] for step in entry[field]) + held].append(host)
    if groups:
        yield from ("", f"{title}:")
    for steps, names in groups.items():
        # An approver must see every host that the plan would change.
        is_to_be_approved = field == "plan" and not steps.endswith("(held)")
        yield f"  {some(names, len(names) if is_to_be_approved else 50)}: {steps}"


def _holds(hosts: Mapping[str, Any], *, is_diagnosis: bool) -> Iterator[str]:
    groups = defaultdict(list)
    for host, entry in hosts.items():
        for hold in entry["held"]:
            groups[hold["code"]].append((host, hold))
    # A diagnosis needs no credential, so to lack one is no news about any host.
    if is_diagnosis and (remarks := groups.pop("ca_access_missing", None)):
        yield from ("", f"A repair needs access to the authority. {remarks[0][1]['message']}")
    for code, remarks in groups.items():
        yield from ("", f"Held by {code} ({_hosts(len({host for host, dummy in remarks}))}):", *_examples(remarks))


def _examples(remarks: Remarks) -> Iterator[str]:
    by_message = defaultdict(list)
    for host, remark in remarks:
        by_message[remark["message"]].append(host)
    groups = list(by_message.items())
    yield from (f"  {some(names)}: {message}" for message, names in groups[:_EXAMPLES])
    if groups[_EXAMPLES:]:
        yield f"  Also: {some(host for dummy, names in groups[_EXAMPLES:] for host in names)}"


def _hosts(count: int) -> str:
    return "1 host" if count == 1 else f"{count} hosts"
