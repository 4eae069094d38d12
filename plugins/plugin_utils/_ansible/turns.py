# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of one host's plan that a task takes together, and what is noted of them in the ledger."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from .._model.steps import Hold, Step
from .ledger import Ledger


class Turn:
    """`steps` are those that are due, if any. `names` and `agent` narrow them."""

    def __init__(
        self, ledger: Ledger, host: str, *, agent: str | None, on_delegate: bool, names: Collection[str] | None = None
    ) -> None:
        def fits(step: Step) -> bool:
            is_named = names is None or step.step in names
            return is_named and agent in (None, step.agent) and step.on_delegate == on_delegate

        self._ledger, self._progress = ledger, ledger.progress_of(host)
        self.host, self.steps = host, self._progress.due(fits)
        self.taken: list[Step] = []
        self.changed = False
        self.failure: str | None = None
        self.held: Hold | None = None

    def arguments(self) -> dict[str, Any]:
        """Those of all the steps, with what earlier steps have passed on."""
        on_offer = {
            **self._progress.carried[self.steps[0].agent],
            "expected_time": time.time() + self._progress.clock_offset,
        }
        return {
            name: value
            for step in self.steps
            for name, value in {**step.arguments, **{key: on_offer[key] for key in step.takes}}.items()
        }

    def earlier_failure(self) -> Hold | None:
        failed = self._ledger.notes.get("failed")
        if not failed or failed["batch"] == self._progress.batch or self._progress.has_begun:
            return None
        return Hold("earlier_batch_failed", f"The repair of {failed['host']} failed, so this host's was not begun.")

    def rehearse(self) -> None:
        self.taken, self.changed = self.steps, any(step.step != "prove" for step in self.steps)
        self._progress.rehearsed += len(self.steps)
        self._save()

    def note(self, results: Sequence[Mapping[str, Any]], problem: str | None) -> None:
        """`results` are those of the steps that were completed, and `problem` is that of the next."""
        self.taken = self.steps[: len(results)]
        self.changed = any(result.get("changed") for result in results)
        for step, result in zip(self.taken, results, strict=True):
            self._progress.complete(step, result)
        self._save()
        if problem:
            self.fail(self.steps[len(results)], problem)

    def lose(self, problem: str) -> None:
        """The module did not say how far it came."""
        names = ", ".join(step.step for step in self.steps)
        doubt = f" It is not known which of {names} were done." if len(self.steps) > 1 else ""
        self.fail(self.steps[0], problem + doubt)

    def fail(self, step: Step, problem: str) -> None:
        self.failure = self._progress.failure = f"The step {step.step} failed. {problem}"
        self._save()
        # A node that cannot even begin is no sign of danger for the others.
        if self._progress.done and "failed" not in self._ledger.notes:
            self._ledger.notes.put("failed", {"host": self.host, "batch": self._progress.batch})

    def hold(self, hold: Hold) -> None:
        self.held = hold
        self._progress.holds.append(hold)
        self._save()

    def _save(self) -> None:
        self._ledger.progress.put(self.host, self._progress.dump())


def outcome_of(turns: Sequence[Turn], *, diff: bool) -> dict[str, Any]:
    """The result of the task that took these turns."""
    taken = [f"{turn.host}: {step.message}" for turn in turns for step in turn.taken]
    failures = [f"{turn.host}: {turn.failure}" for turn in turns if turn.failure]
    if not taken and not failures:
        return {"skipped": True, "msg": [turn.held.message for turn in turns if turn.held] or "No such step is due."}
    result = {"changed": any(turn.changed for turn in turns), "failed": bool(failures), "msg": failures or taken}
    return {**result, "diff": {"prepared": "\n".join(f"+ {line}" for line in taken)}} if diff else result
