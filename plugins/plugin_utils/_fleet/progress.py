# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How far one host's repair has come."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from itertools import takewhile
from typing import Any

from .._model.steps import Hold, Step


@dataclass
class Progress:
    steps: list[Step]
    is_drastic: bool
    # The same for the hosts that are repaired together.
    batch: str
    # The agents whose key the steps replace.
    new_keys: list[str]
    # The node's clock minus the controller's.
    clock_offset: float
    # For each agent, the values that its steps pass on.
    carried: dict[str, dict[str, Any]]
    done: list[dict[str, Any]] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    failure: str | None = None
    # In check mode, how many steps the tasks have shown.
    rehearsed: int = 0

    @classmethod
    def load(cls, raw: Mapping[str, Any]) -> Progress:
        typed = {"steps": [Step(**each) for each in raw["steps"]], "holds": [Hold(**each) for each in raw["holds"]]}
        return cls(**{**raw, **typed})

    def dump(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def has_begun(self) -> bool:
        return bool(self.done or self.failure)

    @property
    def remaining(self) -> list[Step]:
        done = {(each["agent"], each["step"]) for each in self.done}
        return [each for each in self.steps if not each.cleanup and (each.agent, each.step) not in done]

    def due(self, fits: Callable[[Step], bool]) -> list[Step]:
        """The next steps, for as long as they fit. After a failure, only the clean-up."""
        if self.failure:
            return [each for each in self.steps if each.cleanup and self.done and fits(each)]
        return [] if self.holds else list(takewhile(fits, self.remaining[self.rehearsed :]))

    def complete(self, step: Step, result: Mapping[str, Any]) -> None:
        self.carried[step.agent].update({key: result.get(key) for key in step.gives})
        folder = {"quarantine": str(result["quarantine"])} if result.get("quarantine") else {}
        self.done.append({**step.describe(), **folder})
