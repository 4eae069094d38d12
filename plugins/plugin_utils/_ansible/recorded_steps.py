# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Put the changes of steps on record, and word the line that a changed host logs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from ...module_utils._node.orders import Order, StepResult
from ...module_utils._puppet.ca_types import CaResult
from .._fleet.progress import Progress
from .._model.changes import change
from .._model.findings import printable
from .._model.goals import RETIRE
from .._model.pki import RecordedCertificate, shown_serial
from .._model.steps import Outcome, Run, Step
from .._report.record import Line
from .recorder import Recorder, RecordError, described, ended
from .step_runner import StepRunner, module_call

_LOGGED = ("change", "name", "goal", "who", "job", "controller", "reason")
_MOST_DETAIL_BYTES = 1000


@dataclass
class HostSteps:
    """The steps that one module run takes for one host."""

    runner: StepRunner
    steps: Sequence[Step]
    orders: list[Order]
    # By the step's id.
    lines: dict[int, list[Line]] = field(default_factory=dict)


def take(run: Run, recorder: Recorder, runner: StepRunner, steps: Sequence[Step], *, logs: bool = True) -> None:
    """Take one host's steps in one module run."""
    for work in begin(recorder, {runner: steps}, logs=logs):
        end(recorder, [(work, Outcome.of(*run(*module_call(steps[0], work.orders))))])


def begin(recorder: Recorder, due: Mapping[StepRunner, Sequence[Step]], *, logs: bool = True) -> list[HostSteps]:
    """Begin the steps, and return those that may go ahead. Without `logs`, the task's host logs nothing.

    If the record cannot be written, no host's first change is made. A host that is half way goes on, since stopping
    there could leave it without a certificate.
    """
    works = [_work(recorder, runner, steps, logs=logs) for runner, steps in due.items()]
    untouched = [work for work in works if work.lines and not _is_half_way(work.runner.progress)]
    refused = {work.runner for work in untouched}
    recorder.note(_lines_of(work for work in works if work.runner not in refused))
    try:
        if untouched:
            recorder.begin(_lines_of(untouched))
    except RecordError as error:
        for work in untouched:
            work.runner.end(work.steps, Outcome(problem=f"It was not begun, since it would not be on record. {error}"))
        return [work for work in works if work.runner not in refused]
    return works


def end(recorder: Recorder, outcomes: Iterable[tuple[HostSteps, Outcome]]) -> None:
    lines: list[Line] = []
    for work, outcome in outcomes:
        work.runner.end(work.steps, outcome)
        lines += _ended_lines(work, outcome)
    recorder.note(lines)


def _is_half_way(progress: Progress) -> bool:
    return any((step.changes or step.effects) and not _is_clock_step(step) for step in progress.taken)


def _is_clock_step(step: Step) -> bool:
    return bool(step.changes) and all(each["name"] is None for each in step.changes)


def _lines_of(works: Iterable[HostSteps]) -> list[Line]:
    return [line for work in works for lines in work.lines.values() for line in lines]


def _work(recorder: Recorder, runner: StepRunner, steps: Sequence[Step], *, logs: bool) -> HostSteps:
    work = HostSteps(runner, steps, runner.begin(steps))
    progress = runner.progress
    # A name that is retired need not be a host's.
    host = None if progress.goal == RETIRE.name else runner.host
    for step, order in zip(steps, work.orders, strict=True):
        lines = []
        for each in step.changes:
            agent = None if _is_clock_step(step) else step.agent
            key = None
            if each["change"] == "sign":
                each = {**each, "old": each["old"] or _replaced(progress, step.agent, each["name"])}
                key = order["arguments"].get("key_sha256")
            lines.append(recorder.line(each, host=host, agent=agent, goal=progress.goal, new_key=key))
            if each["change"] == "move":
                lines[-1]["new"] = described(progress.carried[step.agent].get("certificate"))
        if lines:
            work.lines[step.id] = lines
        elif step == _step_that_logs_the_repair(progress, step.agent):
            lines = [_repair_line(recorder, runner, step.agent)]
        if lines and logs:
            order["log"] = _log_text(lines)
    return work


def _replaced(progress: Progress, agent: str, name: str | None) -> RecordedCertificate | None:
    """The certificate that the plan puts out of force, or else the node's own."""
    changes = [each for step in progress.steps if step.agent == agent for each in step.changes]
    olds = [each["old"] for each in changes if each["name"] == name and each["old"]]
    return olds[0] if olds else progress.carried[agent].get("own_certificate")


def _step_that_logs_the_repair(progress: Progress, agent: str) -> Step | None:
    """A node's own files are not on record, but the node logs their repair, at the step that matters most."""
    own = [step for step in progress.steps if step.agent == agent and not (step.at_authority or step.cleanup)]
    own = [step for step in own if not _is_clock_step(step)]
    if progress.goal is None or any(step.changes for step in own):
        return None
    return next((step for step in own if step.effects), own[-1] if own else None)


def _repair_line(recorder: Recorder, runner: StepRunner, agent: str) -> Line:
    progress = runner.progress
    name = progress.carried[agent].get("own_name")
    line = recorder.line(change("repair", name), host=runner.host, agent=agent, goal=progress.goal)
    new = described(progress.carried[agent].get("certificate"))
    return {**line, "old": _replaced(progress, agent, name) if new else None, "new": new}


def _log_text(lines: Sequence[Line]) -> str:
    """One line of key=value pairs, in ASCII, which every syslog takes."""
    first: Mapping[str, Any] = lines[0]
    values = {name: first[name] for name in _LOGGED}
    values["name"] = ",".join(dict.fromkeys(line["name"] for line in lines))
    if len(lines) == 1:
        for side in ("old", "new"):
            serial = (first[side] or {}).get("serial")
            values[f"{side}_serial"] = serial and shown_serial(serial)
        values.update(first["details"])
    return " ".join(f"{name}={json.dumps(printable(str(value))[:200])}" for name, value in values.items() if value)


def _ended_lines(work: HostSteps, outcome: Outcome) -> Iterator[Line]:
    is_known = not work.runner.progress.begun
    for position, step in enumerate(work.steps):
        for line in work.lines.get(step.id, ()):
            if not is_known:
                yield ended(line, "unknown")
            elif position < len(outcome.done):
                yield _after_step(line, outcome.done[position], is_only_change=len(step.changes) == 1)
            elif position == len(outcome.done) and not outcome.hold:
                yield ended(line, "failed", problem=printable(str(outcome.problem))[:_MOST_DETAIL_BYTES])
            else:
                yield ended(line, "not_made")


def _after_step(line: Line, result: StepResult, *, is_only_change: bool) -> Line:
    by_name, details = result.get("certificates"), result.get("details")
    certificate = result.get("certificate") if is_only_change else None
    if isinstance(by_name, Mapping):
        certificate = by_name.get(line["name"], certificate)
    # An autosigning CA has signed at our request, before the step.
    is_made = result.get("changed") or (line["change"] == "sign" and certificate)
    if line["change"] == "revoke":
        still_valid = cast(CaResult, result).get("still_valid", ())
        is_made = is_made and all(each["serial"] != line["details"].get("serial") for each in still_valid)
    after = ended(line, "done" if is_made else "not_made", certificate=certificate)
    if isinstance(details, Mapping) and len(json.dumps(details)) <= _MOST_DETAIL_BYTES:
        after["details"] = {**details, **after["details"]}
    return after
