# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The fuzzer's checks, on seeded damage to good inputs."""

from __future__ import annotations

import importlib

import pytest
from fuzz import PARSERS, seeded


@pytest.mark.parametrize("name", PARSERS)
def test_parser_keeps_its_promises_on_damaged_input(name):
    parser = importlib.import_module(f"fuzz.{name}")
    for data in seeded.inputs(name):
        try:
            parser.check(data)
        except Exception as error:
            raise AssertionError(f"fuzz.{name}.check fails on {data!r}") from error
