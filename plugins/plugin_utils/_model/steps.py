# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The types that pass between an agent and the fleet: evidence, diagnosis, plan, step and hold."""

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
    # A step gives fields of its result to later steps, which take them as arguments.
    # Any step may take `holder`, `supersedes` and `expected_time`.
    gives: Sequence[str] = ()
    takes: Sequence[str] = ()
    # This finding must be gone when the host is examined again, right after the step.
    cures: str | None = None
    # A cleanup step is taken only after an earlier step has failed, and the plan does not show it.
    cleanup: bool = False
    # The id is the step's position in the host's plan, since two steps may have one name.
    id: int = 0

    def describe(self) -> dict[str, Any]:
        return {"id": self.id, "step": self.step, "agent": self.agent, "message": self.message}


@dataclass
class Plan:
    """What one agent needs, and what stands in the way."""

    steps: list[Step] = field(default_factory=list)
    # The holds apply once the host has any step, even if that only sets the clock.
    holds: list[Hold] = field(default_factory=list)
    # Whether the plan counts towards nodecert_max_reenrol.
    replaces_identity: bool = False
    changes_key: bool = False
    # Whether a failure could take down a working node. Such nodes go last, and one at a time.
    risks_outage: bool = False
    # The end of the working certificate that the plan renews.
    # The cap admits the renewals that end soonest, and defers the rest.
    renews_before: float | None = None
    # The lag, in seconds, beyond which the node would refuse what the steps hand it.
    max_lag: float | None = None
    # What an approval must cover besides the keys, the records and the names of the steps.
    pins: list[Any] = field(default_factory=list)
    # The step names that an approval covers, where they differ from those of `steps`.
    approved_as: list[str] | None = None
    # The steps also change the records of these names, besides the node's own.
    other_names: list[str] = field(default_factory=list)
    # What the operator must know once the steps are done.
    afterwards: list[Finding] = field(default_factory=list)
    # Whether the operator asks for a new certificate, even if none can be planned.
    is_wanted: bool = False
    # Why a name in the host's variables must be a mistake. The run then stops before any change.
    mistake: str | None = None


@dataclass(frozen=True)
class Outcome:
    """The results of the steps that one module run finished, and the problem that stopped it."""

    done: Sequence[Mapping[str, Any]] = ()
    problem: str | None = None
    # The code of the hold that stopped the first step before it changed anything.
    hold: str | None = None
    # Whether the module failed without saying how far it came.
    is_unknown: bool = False


# A Run runs a module on the task's host. It returns the result, and the problem if it failed.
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
    # What the delegate's module returned for this host's authority, or {"problem": text}.
    # It is None if the authority was not asked.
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

    # The node's clock minus the authority's, and the authority's time.
    offset: Offset | None = None
    now: float | None = None
    # The node's clock must lie within all of these for the agent to work.
    windows: Sequence[Window] = ()

    plan: Plan = field(default_factory=Plan)
    # Whether the server has just accepted the node under this name.
    works: bool = False
    # Whether the probe could ask the agent itself, and has not done so yet.
    can_ask_agent: bool = False
    # Whether this diagnosis stands only once the agent has been asked.
    needs_agent: bool = False
    # The repair, if any, that holds the lease on the node.
    lease_holder: str | None = None

    # This host's part of the question to the authority.
    # The delegate asks it if anything is planned, or if `needs_answer` is set.
    question: Mapping[str, Any] | None = None
    needs_answer: bool = False
