# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The report's folder on the controller, and the earlier report."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .._model.pki import iso
from .._report import stored
from .._report.files import RENDERERS
from .._report.report_types import Report
from .report_host import ReportHost, ReportHostError


class LastReport(NamedTuple):
    report: Report | None = None
    # Why there is none, although there should be.
    problem: str | None = None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Overlapping runs take turns, so that each keeps the other's hosts."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def read_earlier(folder: Path, report_host: ReportHost | None) -> LastReport:
    """An AWX job begins with an empty folder, and so goes by the report host."""
    path = folder / "report.json"
    try:
        return LastReport(stored.load(path.read_bytes()))
    except FileNotFoundError:
        return _read_copy(report_host) if report_host else LastReport()
    except OSError as error:
        reason = f"it cannot be read ({error.strerror})"
    except stored.ReportError as error:
        reason = str(error)
    kept = path.rename(folder / f"report.damaged-{iso(time.time()).replace(':', '')}-{os.getpid()}.json")
    return LastReport(problem=f"The earlier report {path} was not used, since {reason}. It is kept as {kept.name}.")


def _read_copy(report_host: ReportHost) -> LastReport:
    try:
        copy = report_host.latest_copy()
    except ReportHostError as error:
        return LastReport(problem=f"The earlier report could not be read from {report_host.place}: {error}")
    if not copy:
        return LastReport()
    try:
        return LastReport(stored.load(copy.content))
    except stored.ReportError as error:
        return LastReport(problem=f"The earlier report {copy.place} was not used, since {error}. It is kept there.")


def write(folder: Path, report: Report) -> None:
    """Each file is renamed into place, so that a reader never sees half of one."""
    for name, render in RENDERERS.items():
        partial = folder / f".{name}.{os.getpid()}"
        try:
            partial.write_text(render(report), encoding="utf-8", errors="replace", newline="")
            partial.replace(folder / name)
        finally:
            partial.unlink(missing_ok=True)
