# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Remember when repairs have set a host's clock. One that needs a second step will need a third."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from .._model.findings import Finding, found
from .._model.pki import DAY, seconds_of
from .report_types import HostEntry

_MEMORY = 365 * DAY
_FIELDS: Final = ("stepped_at", "stepped_before")
_ADVICE_WITH_A_SOURCE = (
    "Find out what else sets the clock, such as a hypervisor, a snapshot that is restored, or a dead battery."
)


def with_clock_steps(entry: HostEntry, known: Sequence[HostEntry]) -> tuple[HostEntry, Finding | None]:
    """Return the entry with the times of its last two steps, and the warning that takes the place of its note.

    `known` are the host's entries in the earlier report.
    """
    if not entry["clock"]:
        return entry, None
    now = seconds_of(entry["checked"])
    times = {time for each in (entry, *known) for time in _times(each) if now - seconds_of(time) < _MEMORY}
    done = {step["step"] for step in entry["done"]}
    # Time servers end the drift, so what came before them counts no more.
    latest = sorted(times, reverse=True)[: 1 if "set_time_servers" in done else 2]
    if not latest:
        return entry, None
    clock = entry["clock"].copy()
    clock["stepped_at"] = latest[0]
    if len(latest) > 1:
        clock["stepped_before"] = latest[1]
    entry = {**entry, "clock": clock}
    note = next((each for each in entry["findings"] if each["code"] == "clock_not_synced"), None)
    # A merged entry may have its warning already.
    if len(latest) < 2 or not (note or "set_clock" in done) or (note and "stepped_at" in note["evidence"]):
        return entry, None

    message = f"A repair had to set the clock on {latest[1][:10]}, and again on {latest[0][:10]}."
    warning = found(
        "clock_not_synced",
        f"{message} {note['message']}" if note else message,
        severity="warning",
        advice=note["advice"] if note else _ADVICE_WITH_A_SOURCE,
        **(note["evidence"] if note else {}),
        stepped_at=latest[0],
        stepped_before=latest[1],
    )
    return {**entry, "findings": [each for each in entry["findings"] if each is not note]}, warning


def _times(entry: HostEntry) -> Iterator[str]:
    if clock := entry["clock"]:
        yield from (clock[name] for name in _FIELDS if name in clock)
    for step in entry["done"]:
        if step["step"] == "set_clock":
            yield step["time"]
