# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The fuzzer's checks, on seeded damage to good inputs."""

from __future__ import annotations

import importlib
import random

import pytest
from fuzz import PARSERS

MARKS = b"\x00\x01\x02\x30\x7f\x80\x81\x84\xff \t\r\n#:-=,$'\"\\[]{}|>0."


def damaged(sample, chance):
    data = bytearray(sample)
    for dummy in range(chance.randint(1, 3)):
        start = chance.randrange(len(data) + 1)
        mark = bytes([chance.choice(MARKS)])
        stray = bytes([chance.randrange(256)])
        borrowed = sample[chance.randrange(len(sample)) :][: chance.randint(1, 30)]
        width, patch = chance.choice([(1, mark), (1, stray), (0, mark), (1, b""), (0, borrowed), (len(data), b"")])
        data[start : start + width] = patch
    return bytes(data)


@pytest.mark.parametrize("name", PARSERS)
def test_parser_keeps_its_promises_on_damaged_input(name):
    parser = importlib.import_module(f"fuzz.{name}")
    samples = parser.samples()
    chance = random.Random(name)
    for data in samples + [damaged(chance.choice(samples), chance) for dummy in range(600)]:
        try:
            parser.check(data)
        except Exception as error:
            raise AssertionError(f"fuzz.{name}.check fails on {data!r}") from error
