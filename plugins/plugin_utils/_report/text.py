# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The summary that is printed: short, grouped by cause, with the next step for each."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._model.findings import some
from .document import KINDS

_EXAMPLES = 3
# An approver should see whom a plan touches, up to well beyond the default cap.
_PLANNED_NAMES = 50
_VARIABLE_SETS = 10
_SEVERITIES = ("error", "warning", "info")
Remarks = Sequence[tuple[str, Mapping[str, Any]]]


def events(report: Mapping[str, Any], artifacts: Mapping[str, Any]) -> list[str]:
    """What a run prints at its end. AWX makes one event of each."""
    texts = ["\n" + summary(report) + "\n"]
    plan = artifacts.get("nodecert_approved_plan")
    if plan and any(each["plan"] for each in report["hosts"].values()):
        texts.append(approval(plan))
    return texts


def summary(report: Mapping[str, Any]) -> str:
    hosts = report["hosts"]
    counts = ", ".join(f"{count} {status}" for status, count in report["summary"].items() if count)
    lines = [f"{_hosts(len(hosts))}: {counts or 'nothing was judged'}"]
    lines += _causes(hosts)
    for finding in report["fleet"]:
        reach = f", {_hosts(finding['hosts'])}" if finding.get("hosts") else ""
        lines += ["", f"{finding['code']} ({finding['severity']}{reach}): {finding['message']}"]
        lines += [] if finding["severity"] == "info" else [f"  Next: {finding['advice']}"]
    lines += [*_variables(hosts), *_steps(hosts, "done", "Done"), *_holds(hosts), *_steps(hosts, "plan", "Plan")]
    # A node's text must not move the cursor or forge a line.
    return "\n".join("".join(letter if letter.isprintable() else "?" for letter in line) for line in lines)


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
            if not kind.of_authority:
                groups["warning" if kind.status == "no_agent" else finding["severity"], kind.code].append(
                    (host, finding)
                )
    order, notes = list(KINDS), []
    for severity, code in sorted(groups, key=lambda key: (_SEVERITIES.index(key[0]), order.index(key[1]))):
        remarks = groups[severity, code]
        reach = _hosts(len({host for host, dummy in remarks}))
        if severity == "info":
            notes.append(f"{code} ({reach})")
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


def _steps(hosts: Mapping[str, Any], field: str, title: str) -> Iterator[str]:
    groups = defaultdict(list)
    for host, entry in hosts.items():
        if entry[field]:
            held = " (held)" if field == "plan" and entry["held"] else ""
            groups[", ".join(step["step"] for step in entry[field]) + held].append(host)
    if groups:
        yield from ("", f"{title}:")
        yield from (f"  {some(names, _PLANNED_NAMES)}: {steps}" for steps, names in groups.items())


def _holds(hosts: Mapping[str, Any]) -> Iterator[str]:
    groups = defaultdict(list)
    for host, entry in hosts.items():
        for hold in entry["held"]:
            groups[hold["code"]].append((host, hold))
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
    return f"{count} host" + "s" * (count != 1)
