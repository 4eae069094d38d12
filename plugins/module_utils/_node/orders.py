# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The types in which the controller hands steps to a module, and learns what became of them."""

from __future__ import annotations

from typing import Any, Mapping, Sequence, TypedDict


class _OrderExtras(TypedDict, total=False):
    # The arguments that an earlier step of the same module run puts out.
    inputs: Sequence[str]
    # The line for the host's own log.
    log: str | None


class Order(_OrderExtras):
    id: int
    step: str
    # The function that takes the step says which type these have.
    arguments: Any


class ClockArguments(TypedDict, total=False):
    # The node's clock minus its authority's.
    offset: float
    # What the clock shows if nobody has set it since `offset` was measured.
    expected_time: float


class TimeServerArguments(TypedDict):
    servers: list[str]
    offset: float
    tolerance: float


class RepairArguments(TypedDict, total=False):
    """What any step may have that works in a quarantine. An agent's own arguments extend it."""

    # The run that holds the node's lease, and a dead one whose lease it may take.
    holder: str
    supersedes: str | None
    is_first: bool
    is_last: bool
    # What the repair sets out to do, so that a later run can finish it.
    goal: Mapping[str, object] | None


class _ResultExtras(TypedDict, total=False):
    id: int
    # The report adds these two to the step.
    note: str
    quarantine: str | None
    # For the record of changes: the new certificate as PEM, or several by name, and further facts.
    certificate: str | None
    certificates: Mapping[str, str]
    details: Mapping[str, object]


class StepResult(_ResultExtras):
    """A step that gives more to later steps extends it."""

    changed: bool


class StepsResult(TypedDict):
    """The results of the steps that are `done`, and the `problem` of the next one. A `hold` has changed nothing."""

    done: list[StepResult]
    problem: str | None
    hold: str | None


class NodeStepsResult(StepsResult):
    changed: bool
