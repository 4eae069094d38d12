# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Count the single tests in JUnit files."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree


@dataclass(frozen=True)
class Tally:
    passed: int = 0
    failed: int = 0

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.passed + other.passed, self.failed + other.failed)

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed"


def count(files: Iterable[Path], *, succeeded: bool) -> Tally:
    """A command that lists no test counts as one, and one that fails has at least one failure."""
    outcomes = [{child.tag for child in case} for file in files for case in ElementTree.parse(file).iter("testcase")]
    failed = sum(1 for outcome in outcomes if outcome & {"failure", "error"})
    passed = sum(1 for outcome in outcomes if not outcome & {"failure", "error", "skipped"})
    if not succeeded:
        return Tally(passed, max(failed, 1))
    return Tally(passed if outcomes else 1, failed)
