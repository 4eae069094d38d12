# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""changes.jsonl, which is only ever appended to. docs/report.md gives its format."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, TypedDict, cast

from .._model.pki import RecordedCertificate

FORMAT = 1
NAME = "changes.jsonl"
_FIRST_READ = 256 * 1024

LineOutcome = Literal["begun", "done", "not_made", "failed", "unknown"]


class NewKey(TypedDict):
    """All that is known of a new certificate until it is signed."""

    key_sha256: str


class Line(TypedDict):
    """A change has two lines with one id: `begun` before it is made, and another once its result is known."""

    format: int
    time: str
    outcome: LineOutcome
    change: str
    name: str
    host: str | None
    agent: str | None
    goal: str | None
    who: str
    job: str | None
    controller: str
    reason: str | None
    old: RecordedCertificate | None
    new: RecordedCertificate | NewKey | None
    details: dict[str, object]
    id: str


def encode(lines: Iterable[Line]) -> bytes:
    return "".join(f"{json.dumps(line)}\n" for line in lines).encode()


def append(folder: Path, content: bytes) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / NAME).open("a+b") as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        size = record.seek(0, os.SEEK_END)
        # A full disk may have left half a line, which must not spoil the next.
        if size and os.pread(record.fileno(), 1, size - 1) != b"\n":
            content = b"\n" + content
        record.write(content)
        record.flush()
        os.fsync(record.fileno())


def tail(folder: Path, size: int) -> bytes:
    """Return the record's last bytes, or none if there is no record."""
    try:
        with (folder / NAME).open("rb") as record:
            record.seek(max(0, record.seek(0, os.SEEK_END) - size))
            return record.read(size)
    except FileNotFoundError:
        return b""


def lines_since(read_tail: Callable[[int], bytes], time: str) -> list[Line]:
    """Read back only as far as that time, so that the record's length costs nothing."""
    size = _FIRST_READ
    while True:
        content = read_tail(size)
        first = next(_parse(content), None)
        if len(content) < size or (first and first["time"] < time):
            return [line for line in _parse(content) if line["time"] >= time]
        size *= 4


def _parse(content: bytes) -> Iterator[Line]:
    """Half a line, or one that somebody has added, is passed over."""
    for text in content.splitlines():
        try:
            line = json.loads(text)
        except ValueError:
            continue
        if isinstance(line, dict) and line.get("format") == FORMAT and line.keys() >= Line.__required_keys__:
            yield cast(Line, line)
