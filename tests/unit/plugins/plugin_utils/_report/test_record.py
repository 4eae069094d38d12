# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Appending to changes.jsonl, and reading it back."""

from __future__ import annotations

import json
import multiprocessing
from functools import partial

from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report import record
from lab.record import lines_in
from lab.reports import in_days


def line(name, day=0):
    return {**dict.fromkeys(record.Line.__annotations__), "format": 1, "time": in_days(day), "name": name}


def append_often(folder, name):
    for dummy in range(10):
        record.append(folder, record.encode([line(name)] * 500))


def test_overlapping_runs_garble_no_line(tmp_path):
    context = multiprocessing.get_context("fork")
    runs = [context.Process(target=append_often, args=(tmp_path, name * 99)) for name in "abc"]
    for act in (context.Process.start, context.Process.join):
        list(map(act, runs))
    assert sorted(each["name"][0] for each in lines_in(tmp_path)) == sorted("abc" * 5000)


def test_half_a_line_and_foreign_lines_spoil_no_other(tmp_path):
    (tmp_path / record.NAME).write_bytes(b'\xff\n[1]\n{"format": 1}\n' + json.dumps(line("cut")).encode()[:50])
    record.append(tmp_path, record.encode([line("whole")]))
    assert record.lines_since(partial(record.tail, tmp_path), in_days(-1)) == [line("whole")]


def test_only_the_end_of_a_long_record_is_read(tmp_path):
    recent = [line("recent")] * 3000
    record.append(tmp_path, record.encode([line("old", -400)]) * 50_000 + record.encode(recent))
    sizes = []

    def tail(size):
        sizes.append(size)
        return record.tail(tmp_path, size)

    assert record.lines_since(tail, in_days(-1)) == recent
    assert sum(sizes) < (tmp_path / record.NAME).stat().st_size / 5
