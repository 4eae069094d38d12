# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How to break a node, and what the agent and the collection should then say and do."""

from __future__ import annotations

import enum
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..node import Node

if TYPE_CHECKING:
    from .site import Site

Build = Callable[[Node, "Site"], object]
Lift = Callable[[Node], object]
WORKS = "Applied catalog"
# For a status or a hold where more than one answer is right.
ANY = "*"


class End(enum.Enum):
    UNTOUCHED = "nothing changes, on the node or at the CA"
    CLOCK_SET = "the agent works, and only the clock changed"
    MENDED = "the agent works with the key that it had, and nothing is revoked"
    ENROLLED = "the agent works, and nothing is revoked"
    RENEWED = "the agent works with a new key, and the old certificate is left to lapse"
    REENROLLED = "the agent works with a new key, and the CA's old certificate is revoked"


class Part(enum.IntEnum):
    """What a recipe breaks. Recipes for different parts can be applied to one node, in this order."""

    RECORD = enum.auto()
    KEY = enum.auto()
    CERTIFICATE = enum.auto()
    BUNDLE = enum.auto()
    CRL = enum.auto()
    CLOCK = enum.auto()


@dataclass(frozen=True)
class Recipe:
    build: Build
    # A pattern in the output of `puppet agent -t`; None where the fault is not the agent's.
    says: str | None
    # The errors and warnings, exactly, but for those that are `also` fair to give.
    findings: Collection[str] = ()
    also: Collection[str] = ()
    notes: Collection[str] = ()
    fleet: Collection[str] = ()
    # A pattern in the findings' messages and advice.
    explains: str = ""
    # Only where it does not follow from what the agent says.
    status: str | None = None
    hold: str | None = None
    # What the operator must do before the node reaches its end. Until then it stays untouched.
    lift: Lift | None = None
    end: End = End.UNTOUCHED
    # The trusted facts at the end, where they are not those of the CA's old certificate.
    facts: Mapping[str, str] | None = None
    part: Part | None = None

    @property
    def name(self) -> str:
        return self.build.__name__

    @property
    def story(self) -> str:
        return self.build.__doc__ or self.name

    @property
    def expected_status(self) -> str:
        return self.status or ("broken" if self.says != WORKS else "warning" if self.findings else "healthy")


def recipe(says: str | None, *findings: str, **expectations: Any) -> Callable[[Build], Recipe]:
    return lambda build: Recipe(build, says, findings, **expectations)


def setting(**variables: Any) -> Lift:
    return lambda node: node.extra_variables.update(variables)
