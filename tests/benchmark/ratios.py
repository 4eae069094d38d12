# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Time contenders in interleaved rounds and judge their ratios.

Seconds depend on the machine and on its load. A ratio of two runs of the same round hardly does.
"""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

Contender = Callable[[], float]


def timed(work: Callable[[], object], *, before: Callable[[], object] | None = None) -> Contender:
    """A contender that measures the wall-clock seconds of work. What before does is not counted."""

    def measure() -> float:
        if before:
            before()
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return measure


def interleave(contenders: Mapping[str, Contender], *, rounds: int = 3) -> dict[str, list[float]]:
    """Run each contender once a round. The order rotates, so that none always meets the cold caches."""
    names = list(contenders)
    samples: dict[str, list[float]] = {name: [] for name in names}
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(contenders[name]())
            print(f"  round {number + 1}/{rounds}  {name}: {samples[name][-1]:.2f}", flush=True)
    return samples


@dataclass(frozen=True)
class Ratio:
    """Ours divided by a baseline, round by round. The limits are ceilings, or floors when higher is better."""

    title: str
    ours: Sequence[float]
    baseline: Sequence[float]
    must: float | None = None
    goal: float | None = None
    higher_is_better: bool = False

    @property
    def by_round(self) -> list[float]:
        return [ours / baseline for ours, baseline in zip(self.ours, self.baseline, strict=True)]

    @property
    def median(self) -> float:
        return statistics.median(self.by_round)

    def meets(self, limit: float | None) -> bool:
        if limit is None:
            return True
        return self.median >= limit if self.higher_is_better else self.median <= limit

    def __str__(self) -> str:
        sign = ">=" if self.higher_is_better else "<="
        verdicts = "".join(
            f"; {label} {sign} {limit:g}: {'met' if self.meets(limit) else 'MISSED'}"
            for label, limit in (("must", self.must), ("goal", self.goal))
            if limit is not None
        )
        return (
            f"{self.title}: {self.median:.2f}x ({min(self.by_round):.2f} to {max(self.by_round):.2f} "
            f"in {len(self.by_round)} rounds; medians {statistics.median(self.ours):.2f} "
            f"and {statistics.median(self.baseline):.2f}){verdicts}"
        )
