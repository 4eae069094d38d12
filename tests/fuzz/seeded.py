# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Good inputs and seeded damage to them: the same on every run, for the Python parsers and their PowerShell twins."""

from __future__ import annotations

import importlib
import random

MARKS = b"\x00\x01\x02\x30\x7f\x80\x81\x84\xff \t\r\n#:-=,$'\"\\[]{}|>0."


def inputs(parser: str) -> list[bytes]:
    samples = importlib.import_module(f"fuzz.{parser}").samples()
    chance = random.Random(parser)
    return samples + [_damaged(chance.choice(samples), chance) for dummy in range(600)]


def _damaged(sample: bytes, chance: random.Random) -> bytes:
    data = bytearray(sample)
    for dummy in range(chance.randint(1, 3)):
        start = chance.randrange(len(data) + 1)
        mark = bytes([chance.choice(MARKS)])
        stray = bytes([chance.randrange(256)])
        borrowed = sample[chance.randrange(len(sample)) :][: chance.randint(1, 30)]
        width, patch = chance.choice([(1, mark), (1, stray), (0, mark), (1, b""), (0, borrowed), (len(data), b"")])
        data[start : start + width] = patch
    return bytes(data)
