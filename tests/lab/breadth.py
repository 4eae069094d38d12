# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""`make test` tries one recipe for each outcome, so that it is quick. `make thorough` tries them all."""

from __future__ import annotations

import os
from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from typing import TypeVar

R = TypeVar("R")
THOROUGH = bool(os.environ.get("NODECERT_THOROUGH"))


def variants(values: Iterable[R], *, quick: int = 1) -> list[R]:
    """Cases of one kind. `make test` takes only the first `quick` of them."""
    return list(values) if THOROUGH else list(values)[:quick]


def sample(recipes: Mapping[str, R], outcome: Callable[[R], Hashable], also: Container[str] = ()) -> dict[str, R]:
    first = {outcome(recipe): name for name, recipe in reversed(list(recipes.items()))}
    return {name: recipe for name, recipe in recipes.items() if THOROUGH or name in also or name in first.values()}
