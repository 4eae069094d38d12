# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hand a host's next steps to a module, and note what became of them."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._node.orders import Order
from .._fleet.catalogue import HOLDS
from .._fleet.progress import Progress
from .._fleet.registry import AGENTS
from .._model.findings import printable
from .._model.pki import iso
from .._model.steps import Hold, Outcome, Step, has_effect
from .state import State


class StepRunner:
    """For one host, during one task."""

    def __init__(self, state: State, host: str) -> None:
        self._state, self.host = state, host
        self.progress = Progress.load(state.progress.get(host))
        self.taken: list[Step] = []
        self.changed = False
        self.failure: str | None = None
        if self.progress.begun and not self.progress.failure:
            # The task that began them ran out of time, or its worker died.
            self.fail(self.progress.lost_result())

    def next_steps(self, *, at_authority: bool, dry_run: bool) -> list[Step]:
        """Those to take now. In a dry run they are only shown, and there are none: no module checks that again."""
        steps = self.progress.due(at_authority=at_authority)
        while dry_run and steps:
            self.taken += steps
            self.changed = True
            self.progress.shown += len(steps)
            self.save()
            steps = self.progress.due(at_authority=at_authority)
        if steps and steps[0].begins_round and self.taken:
            return []
        failed = self._failed_in_another_batch() if steps and not self.progress.has_begun else None
        if failed:
            self._hold("earlier_batch_failed", f"The repair of {failed} failed, so this host's was not begun.")
            return []
        return steps

    def begin(self, steps: Sequence[Step]) -> list[Order]:
        """Note the steps as begun, and give them in the shape that every module takes."""
        self.progress.begun = [step.id for step in steps]
        self._state.unanswered.put(self.host, self.progress.batch)
        self.save()
        return [self.order(step) for step in steps]

    def order(self, step: Step) -> Order:
        available = {**self.progress.carried[step.agent], "expected_time": time.time() + self.progress.clock_offset}
        passed_on = {name: available.get(name) for name in step.inputs}
        return {"id": step.id, "step": step.step, "arguments": {**step.arguments, **passed_on}, "inputs": step.inputs}

    def end(self, steps: Sequence[Step], outcome: Outcome) -> None:
        if outcome.is_unknown or not _accounts_for(outcome, steps):
            reason = outcome.problem if outcome.is_unknown else "The module's answer cannot be read."
            self.fail(f"{self.progress.lost_result()} {reason}")
            return
        self.progress.begun = []
        self._state.unanswered.drop(self.host)
        self.progress.afterwards += outcome.findings
        for step, result in zip(steps, outcome.done, strict=False):
            self.progress.complete(step, result)
            self.progress.done[-1]["time"] = iso(time.time())
            self.taken.append(step)
            self.changed |= bool(result.get("changed"))
        if self.progress.is_capped and self.progress.done:
            self._state.capped.put(self.host, True)
        self.save()
        # Once the node or its record has changed, a stop is a failure and no longer a hold.
        is_untouched = all(each["step"] in ("set_clock", "quarantine") for each in self.progress.done)
        if outcome.problem and outcome.hold in HOLDS and is_untouched:
            self._hold(str(outcome.hold), str(outcome.problem))
            self._stop_later_batches()
        elif outcome.problem:
            self.fail(f"The step {steps[len(outcome.done)].step} failed. {outcome.problem}")

    def fail(self, problem: str) -> None:
        self.failure = self.progress.failure = printable(problem)
        self.save()
        self._stop_later_batches()

    def _stop_later_batches(self) -> None:
        """A node that cannot even begin is no sign of danger for the others, unless they count on it."""
        matters = (self.failure and self.progress.done) or has_effect(self.progress.steps, "needs_peers")
        if matters and "failed" not in self._state.notes:
            self._state.notes.put("failed", {"host": self.host, "batch": self.progress.batch})

    def save(self) -> None:
        self._state.progress.put(self.host, self.progress.dump())

    def _failed_in_another_batch(self) -> str | None:
        """A result that is lost counts too, even that of a first step: what was done is not known."""
        batches = dict(self._state.unanswered.items())
        failed = self._state.notes.get("failed")
        if failed:
            batches = {failed["host"]: failed["batch"], **batches}
        return next((host for host, batch in batches.items() if batch != self.progress.batch), None)

    def _hold(self, code: str, message: str) -> None:
        self.progress.holds.append(Hold(code, message))
        self.save()


def module_call(step: Step, orders: Sequence[Order]) -> tuple[str, dict[str, object]]:
    """The module that takes these orders on the node, of which `step` is the first, and its options."""
    if step.module:
        return step.module, {"steps": orders}
    return f"{step.agent}_node_steps", {"steps": orders, **AGENTS[step.agent].step_arguments()}


def _accounts_for(outcome: Outcome, steps: Sequence[Step]) -> bool:
    """Whether it has the results of all steps, or of those before one that failed."""
    if not isinstance(outcome.done, list | tuple) or not all(isinstance(each, Mapping) for each in outcome.done):
        return False
    ids = [each.get("id") for each in outcome.done]
    is_complete = len(ids) == len(steps)
    return ids == [step.id for step in steps[: len(ids)]] and is_complete != bool(outcome.problem)


def task_result(runners: Sequence[StepRunner], *, diff: bool) -> dict[str, Any]:
    taken = []
    failures = []
    for runner in runners:
        taken += [printable(f"{runner.host}: {step.message}") for step in runner.taken]
        if runner.failure:
            failures.append(f"{runner.host}: {runner.failure}")
    if not taken and not failures:
        return {"msg": "No step is due."}
    result = {"changed": any(runner.changed for runner in runners), "failed": bool(failures), "msg": failures or taken}
    if diff:
        result["diff"] = {"prepared": "\n".join(f"+ {line}" for line in taken)}
    return result
