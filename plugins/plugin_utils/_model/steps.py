# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What an agent hands to the fleet's judgement."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .evidence import Offset, Window
from .findings import Finding, printable
from .settings import Policy

# The findings that installing the operator's bundle cures.
BUNDLE_FAULTS = frozenset(("ca_bundle_damaged", "ca_changed", "ca_bundle_outdated"))


@dataclass(frozen=True)
class Step:
    """One change or proof. A plan lists its steps in the order in which they are taken."""

    step: str
    agent: str
    message: str
    arguments: Mapping[str, Any]
    at_authority: bool = False
    # Result fields that later steps get as arguments. `holder`, `supersedes` and `expected_time` are always on offer.
    gives: Sequence[str] = ()
    takes: Sequence[str] = ()
    # A finding that must be gone when the host is examined again, right after the step.
    cures: str | None = None
    # Taken only after an earlier step has failed, and not shown in the plan.
    cleanup: bool = False
    # Its place in the host's plan. Two steps may have one name.
    id: int = 0

    def describe(self) -> dict[str, Any]:
        return {"id": self.id, "step": self.step, "agent": self.agent, "message": self.message}


@dataclass
class Plan:
    """What one agent needs, and what stands in the way."""

    steps: list[Step] = field(default_factory=list)
    # They apply once anything is planned, be it only setting the clock.
    holds: list[Hold] = field(default_factory=list)
    # Whether it counts towards nodecert_max_reenrol.
    replaces_identity: bool = False
    changes_key: bool = False
    # Whether a failure could leave a node down that works now. Such nodes go last, and one at a time.
    risks_outage: bool = False
    # For the renewal of a working certificate, its end. The cap lets the soonest go, and defers the rest.
    renews_before: float | None = None
    # The lag, in seconds, beyond which the node would refuse what the steps hand it.
    max_lag: float | None = None
    # What an approval must cover besides the keys, the records and the names of the steps.
    pins: list[Any] = field(default_factory=list)
    # The names of the steps by which an approval knows this work.
    approved_as: list[str] | None = None
    # Other names than the node's own whose records the steps change.
    other_names: list[str] = field(default_factory=list)
    # What the operator must know once the steps are done.
    afterwards: list[Finding] = field(default_factory=list)
    # Whether the operator asks for a new certificate, be it that none can be planned.
    is_wanted: bool = False
    # Why a variable that names this host's work cannot be meant. The run then stops before any change.
    mistake: str | None = None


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
        return {"code": self.code, "message": printable(self.message)}


@dataclass(frozen=True)
class AgentEvidence:
    policy: Policy
    # The probe's evidence about this agent.
    evidence: Mapping[str, Any]
    # What the delegate's module returned for this host's authority, or {"problem": text}. None if it was not asked.
    answer: Mapping[str, Any] | None
    controller_time: float
    controller_offset: Offset
    # Whether the agent has proved these very files, in the repair that has just ended.
    is_proved: bool = False


@dataclass(frozen=True)
class AgentDiagnosis:
    agent: str
    findings: Sequence[Finding]
    # The report's entry: agent, name, authority, key, certificate, record, expiries.
    identity: Mapping[str, Any] | None = None
    # What the public info modules return: handshakes, record, files.
    details: Mapping[str, Any] = field(default_factory=dict)

    # The offset from the authority, the authority's time, and what the node's clock must accept.
    offset: Offset | None = None
    now: float | None = None
    windows: Sequence[Window] = ()

    plan: Plan = field(default_factory=Plan)
    # Whether the server has just accepted the node under this name.
    works: bool = False
    # Whether the agent itself has not been asked and could be, and whether this diagnosis stands only once it is.
    can_ask_agent: bool = False
    needs_agent: bool = False
    lease_holder: str | None = None

    # This host's part of the question to the authority. It is asked if anything is planned, or with `needs_answer`.
    question: Mapping[str, Any] | None = None
    needs_answer: bool = False
