# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a run does with the record of changes, when that is short and when it is long."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report import record
from lab.processes import LabError

from .ratios import Ratio, interleave, timed

SHORT, LONG = 1000, 1_000_000
_RUNS = 50
_TONIGHT = "2026-06-01T00:00:00Z"


def measure(scratch: Path) -> Iterator[Ratio]:
    contenders = {}
    for length in (SHORT, LONG):
        folder = scratch / str(length)
        for dummy in range(length // SHORT):
            record.append(folder, _line("2020-01-01T00:00:00Z") * SHORT)
        contenders[str(length)] = timed(partial(_append_and_read_back, folder))
    seconds = interleave(contenders, rounds=5)
    yield Ratio(f"appending and reading back, {LONG} / {SHORT} lines", seconds[str(LONG)], seconds[str(SHORT)], must=2)


def _line(time: str) -> bytes:
    line = {**dict.fromkeys(record.Line.__annotations__, "x" * 20), "format": record.FORMAT, "time": time}
    return f"{json.dumps(line)}\n".encode()


def _append_and_read_back(folder: Path) -> None:
    for dummy in range(_RUNS):
        record.append(folder, _line(_TONIGHT))
        if not record.lines_since(partial(record.tail, folder), _TONIGHT):
            raise LabError("The new line was not read back.")
