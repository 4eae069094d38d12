# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the demo's scenes print."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Iterator, Sequence


def heading(text: str) -> None:
    line = f"== {text}"
    print(f"\n\033[1m{line}\033[0m" if sys.stdout.isatty() else f"\n{line}", flush=True)


def table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip(), flush=True)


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
