# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the demo's scenes print."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Iterator, Sequence

from ..playbooks import ROOT, Outcome
from ..processes import LabError

PAGES = ROOT / ".build" / "demo"
_SUMMARY = re.compile(r"^\d+ hosts?: .*?(?=^Report: )", re.MULTILINE | re.DOTALL)
_numbers = itertools.count(1)


def heading(text: str) -> None:
    line = f"== {text}"
    print(f"\n\033[1m{line}\033[0m" if sys.stdout.isatty() else f"\n{line}", flush=True)


def table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip(), flush=True)


def play(outcome: Outcome) -> None:
    """Print a run's summary without Ansible's lines about tasks, and keep its page, which outlives the lab."""
    summary = _SUMMARY.search(outcome.output)
    if not summary:
        raise LabError(f"The playbook ended without a summary:\n{outcome.output}")
    page = PAGES / f"{next(_numbers)}-{outcome.report['playbook']}.html"
    PAGES.mkdir(parents=True, exist_ok=True)
    shutil.copy(outcome.folder / "nodecert-report" / "report.html", page)
    for path in (PAGES.parent, PAGES, page):  # The sandbox runs as root, whoever started it.
        os.chown(path, ROOT.stat().st_uid, ROOT.stat().st_gid)
    print(f"\n{summary[0]}Report: {page.relative_to(ROOT)}", flush=True)


@contextlib.contextmanager
def progress(text: str) -> Iterator[None]:
    """A dot for each second that the block takes."""
    finished = threading.Event()

    def tick() -> None:
        while not finished.wait(1):
            print(".", end="", flush=True)

    print(f"{text} ", end="", flush=True)
    started = time.monotonic()
    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        finished.set()
        ticker.join()
    print(f" {time.monotonic() - started:.0f} s", flush=True)
