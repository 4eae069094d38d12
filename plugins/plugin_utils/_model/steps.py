# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What an agent hands to the fleet's judgement."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .evidence import Offset, Window
from .findings import Finding
from .settings import Policy

# The findings that installing the operator's bundle cures.
BUNDLE_FAULTS = frozenset(("ca_bundle_damaged", "ca_changed", "ca_bundle_outdated"))


@dataclass(frozen=True)
class Step:
    """One change or proof. The runbook in roles/reenrol says which steps share a module run."""

    step: str
    agent: str
    message: str
    module: str
    arguments: Mapping[str, Any]
    # Result fields that later steps get as arguments. `holder`, `supersedes` and `expected_time` are always on offer.
    gives: Sequence[str] = ()
    takes: Sequence[str] = ()
    # A finding that must be gone when the host is examined again, right after the step.
    cures: str | None = None
    on_delegate: bool = False
    # Run only after an earlier step has failed, and not shown in the plan.
    cleanup: bool = False

    def describe(self) -> dict[str, str]:
        return {"step": self.step, "agent": self.agent, "message": self.message}


@dataclass(frozen=True)
class Outcome:
    """What became of steps that were taken together: the results of those done, and the problem of the next."""

    done: Sequence[Mapping[str, Any]] = ()
    problem: str | None = None
    # The code of the hold that stopped the first step before it changed anything.
    hold: str | None = None
    # The module did not say how far it came.
    is_unknown: bool = False


# Runs a module on the task's host. Gives its result, and why it failed.
Run = Callable[[str, Mapping[str, Any]], tuple[dict[str, Any], str | None]]


def non_empty(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value}


@dataclass(frozen=True)
class Hold:
    code: str
    message: str

    def describe(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message}


@dataclass(frozen=True)
class AgentEvidence:
    policy: Policy
    # The probe's evidence about this agent.
    evidence: Mapping[str, Any]
    # What the delegate's module returned for this host's authority, or {"problem": text}. None if it was not asked.
    answer: Mapping[str, Any] | None
    controller_time: float
    controller_offset: Offset


@dataclass(frozen=True)
class AgentDiagnosis:
    agent: str
    findings: Sequence[Finding]
    # The report's entry: agent, name, authority, key, certificate, record, expiries.
    identity: Mapping[str, Any] | None = None
    # What the modules that show one aspect return: handshakes, record, files.
    details: Mapping[str, Any] = field(default_factory=dict)

    # The offset from the authority, the authority's time, and what the node's clock must accept.
    offset: Offset | None = None
    now: float | None = None
    windows: Sequence[Window] = ()

    steps: Sequence[Step] = ()
    # They apply once anything is planned, be it only setting the clock.
    holds: Sequence[Hold] = ()
    replaces_identity: bool = False
    changes_key: bool = False
    # The lag, in seconds, beyond which the node would refuse what the steps hand it.
    max_lag: float | None = None
    # To be repaired in a batch of its own.
    alone: bool = False
    # For the planned renewal of a working certificate: its end. The cap lets the soonest go, and defers the rest.
    renews_before: float | None = None
    lease_holder: str | None = None

    # This host's part of the question to the authority. It is asked if anything is planned, or with `needs_answer`.
    question: Mapping[str, Any] | None = None
    needs_answer: bool = False
