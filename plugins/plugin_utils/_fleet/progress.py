# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How far one host's repair has come."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict, cast

from ...module_utils._node.orders import StepResult
from .._model.evidence import Answer
from .._model.findings import Finding, FindingEntry, printable, status_of
from .._model.pki import RecordedCertificate
from .._model.steps import DescribedStep, Hold, Step, has_effect
from .host import HostDiagnosis


class Before(TypedDict):
    """What the report keeps of the host as it was found."""

    status_before: str
    findings_before: Sequence[FindingEntry]


class Carried(TypedDict, total=False):
    """What one agent's steps may take as `inputs`. Their `outputs` add to it, and the fleet reads the last two."""

    holder: str
    supersedes: str | None
    # What the record of changes says of the node as it was found.
    own_name: str | None
    own_certificate: RecordedCertificate | None
    certificate: str | None
    answer: Answer | None


@dataclass
class Progress:
    goal: str | None
    steps: list[Step]
    holds: list[Hold]
    is_capped: bool
    is_deferred: bool
    before: Before
    # What the report must say once the steps are done.
    afterwards: list[Finding]
    held_afterwards: list[Hold]
    # The node's clock minus the controller's.
    clock_offset: float
    # The hosts that are repaired together have the same value here.
    batch: str = ""
    # By agent.
    carried: dict[str, Carried] = field(default_factory=dict)
    done: list[DescribedStep] = field(default_factory=list)
    # The ids of the steps that were handed to a module which has not answered.
    begun: list[int] = field(default_factory=list)
    failure: str | None = None
    is_examined_again: bool = False
    # In check mode, how many steps the tasks have shown.
    shown: int = 0

    @classmethod
    def of(cls, diagnosis: HostDiagnosis) -> Progress:
        plans = [agent.plan for agent in diagnosis.agents]
        before: Before = {
            "status_before": status_of(diagnosis.findings),
            "findings_before": [finding.describe() for finding in diagnosis.findings],
        }
        offset = diagnosis.controller_offset
        return cls(
            goal=diagnosis.goal,
            steps=diagnosis.steps,
            holds=diagnosis.holds,
            is_capped=diagnosis.is_capped,
            is_deferred=diagnosis.is_deferred,
            before=before,
            afterwards=[finding for plan in plans for finding in plan.afterwards],
            held_afterwards=[hold for plan in plans for hold in plan.held_afterwards],
            clock_offset=offset.seconds if offset else 0,
        )

    @classmethod
    def load(cls, raw: Mapping[str, Any]) -> Progress:
        values = dict(raw)
        values["steps"] = [Step(**step) for step in raw["steps"]]
        for name in ("holds", "held_afterwards"):
            values[name] = [Hold(**hold) for hold in raw[name]]
        values["afterwards"] = [Finding(**finding) for finding in raw["afterwards"]]
        return cls(**values)

    def dump(self) -> dict[str, Any]:
        raw = dict(vars(self))
        for name in ("steps", "holds", "afterwards", "held_afterwards"):
            raw[name] = [vars(each) for each in raw[name]]
        return raw

    @property
    def has_begun(self) -> bool:
        return bool(self.done or self.begun or self.failure)

    @property
    def taken(self) -> list[Step]:
        done = {each["id"] for each in self.done}
        return [step for step in self.steps if step.id in done]

    @property
    def remaining(self) -> list[Step]:
        taken = self.taken
        return [step for step in self.steps if not step.cleanup and step not in taken]

    @property
    def has_changed_key(self) -> bool:
        return has_effect(self.taken, "changes_key")

    @property
    def problem(self) -> str | None:
        """Why the repair, now that it is over, has not done all that it set out to."""
        if self.failure:
            return self.failure
        if self.begun:
            return self.lost_result()
        if not self.done:
            return None
        if self.remaining and not self.holds:
            names = ", ".join(step.step for step in self.remaining)
            return f"These steps were never taken: {names}."
        has_node_steps = any(not step.at_authority and not step.is_on_another_node for step in self.steps)
        if has_node_steps and not self.is_examined_again:
            return "The node could not be examined after its repair."
        return None

    def lost_result(self) -> str:
        names = ", ".join(step.step for step in self.steps if step.id in self.begun)
        return f"The result of {names} was lost, so it is not known what was done."

    def due(self, *, at_authority: bool) -> list[Step]:
        """Return the next steps, as far as one module run can take them."""
        if self.failure or self.holds:
            return []
        steps: list[Step] = []
        for step in self.remaining[self.shown :]:
            if step.at_authority != at_authority:
                break
            if steps and (step.agent, step.module) != (steps[0].agent, steps[0].module):
                break
            if steps and step.begins_round:
                break
            steps.append(step)
            if step.cures:
                break  # The host is examined again before its next step.
        return steps

    def complete(self, step: Step, result: StepResult) -> None:
        self.carried[step.agent].update(cast(Carried, {key: result.get(key) for key in step.outputs}))
        entry = step.describe()
        if result.get("note"):
            entry["message"] = f"{step.message}. {printable(str(result['note'])[:400])}"
        if result.get("quarantine"):
            entry["quarantine"] = str(result["quarantine"])
        self.done.append(entry)


def rounds_of(steps: list[Step]) -> list[bool]:
    """Return, for each round that the steps need, whether it has steps at the authority.

    In a round, the node takes its steps first, and then the authority.
    """
    rounds = [False]
    for step in steps:
        if step.at_authority:
            rounds[-1] = True
        elif step.begins_round or (rounds[-1] and not step.cleanup):
            rounds.append(False)
    return rounds
