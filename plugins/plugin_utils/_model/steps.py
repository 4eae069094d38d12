# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The types that pass between an agent and the fleet: evidence, diagnosis, plan, step and hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, Protocol, TypedDict, TypeVar

from ...module_utils._node.evidence import FilesToMatch
from ...module_utils._node.orders import StepResult
from .changes import Change
from .evidence import Answer, Handshake, Offset, ValidityPeriod
from .findings import Finding, printable
from .goals import Goal
from .identity import DescribedIdentity
from .settings import Policy

# The findings that installing the operator's bundle cures.
BUNDLE_FAULTS = frozenset(("ca_bundle_damaged", "ca_changed", "ca_bundle_outdated"))

# What a step does that the fleet must know of. The gate, the cap and the batches go by these.
Effect = Literal[
    # It takes the place of a certificate by which the host is known, or puts one out of force.
    "replaces_identity",
    "replaces_serving_certificate",
    "steps_clock",
    "changes_server",
    # It installs a new key, of which the handlers are told.
    "changes_key",
    # Its failure could take down a host that works. Such hosts go last, and one at a time.
    "risks_outage",
    # The host is one of several servers that stand in for each other. Once one is refused, none is put at risk.
    "needs_peers",
]
_CAPPED: tuple[Effect, ...] = ("replaces_identity", "replaces_serving_certificate", "steps_clock", "changes_server")


PolicyT_co = TypeVar("PolicyT_co", bound=Policy, covariant=True)
EvidenceT = TypeVar("EvidenceT")
AnswerT = TypeVar("AnswerT", bound=Answer)


class DescribedStep(TypedDict, total=False):
    id: int
    step: str
    agent: str
    message: str
    # Only a step that is done has these.
    time: str
    quarantine: str


class DescribedHold(TypedDict):
    code: str
    message: str


@dataclass(frozen=True)
class Step:
    """One change or proof. A plan lists its steps in the order in which they are taken."""

    step: str
    agent: str
    message: str
    arguments: Mapping[str, object]
    at_authority: bool = False
    # The module that takes the step, if it is not the agent's usual one.
    module: str | None = None
    # The host that takes the step, if it is not nodecert_delegate or the plan's own host.
    delegate: str | None = None
    effects: Sequence[Effect] = ()
    # What goes into the record of changes, before the step and again after it. The StepResult adds to that.
    changes: Sequence[Change] = ()
    # The outputs are fields of the step's result. A later step that lists them as inputs gets them as arguments.
    # Any step may list `holder`, `supersedes` and `expected_time`.
    outputs: Sequence[str] = ()
    inputs: Sequence[str] = ()
    # This finding must be gone when the host is examined again, right after the step.
    cures: str | None = None
    # Whether the step waits until the other hosts of the batch have taken their steps of the round before.
    begins_round: bool = False
    # A cleanup step is taken only after an earlier step has failed, and the plan does not show it.
    cleanup: bool = False
    # The id is the step's position in the host's plan, since two steps may have one name.
    id: int = 0

    @property
    def is_on_another_node(self) -> bool:
        return self.delegate is not None and not self.at_authority

    def describe(self) -> DescribedStep:
        return {"id": self.id, "step": self.step, "agent": self.agent, "message": self.message}


def has_effect(steps: Iterable[Step], *effects: Effect) -> bool:
    return any(effect in step.effects for step in steps for effect in effects)


def count_towards_cap(steps: Iterable[Step]) -> bool:
    return has_effect(steps, *_CAPPED)


@dataclass(frozen=True)
class Approval:
    """What an approval covers besides the host's keys and records."""

    # The steps, where format 1 of the approved plan names them otherwise than the plan does.
    step_names: Sequence[str] | None = None
    details: Sequence[object] = ()


@dataclass(frozen=True)
class Plan:
    """One agent's goal, the steps that reach it, and what stands in the way.

    A goal that was asked for and has neither steps nor holds is blocked by a finding, and fails the host.
    """

    goal: Goal | None = None
    steps: Sequence[Step] = ()
    # The holds apply if the goal was asked for, or the host has any step, even one that only sets the clock.
    holds: Sequence[Hold] = ()
    # Whether the plan finishes a repair that was cut short, under that repair's goal.
    resumes: bool = False
    # Under a goal that goes in waves, the cap admits the earliest deadlines first.
    deadline: float = 0
    # The lag, in seconds, beyond which the node would refuse what the steps hand it.
    max_lag: float | None = None
    approval: Approval = Approval()
    # The steps also change the records of these names, besides the node's own.
    other_names: Sequence[str] = ()
    # Once the steps are done: what the operator must know, and what holds the rest of the goal.
    afterwards: Sequence[Finding] = ()
    held_afterwards: Sequence[Hold] = ()
    # Why a name in the host's variables must be a mistake. The run then stops before any change.
    mistake: str | None = None

    @property
    def is_asked(self) -> bool:
        return self.goal is not None and self.goal.is_asked

    @property
    def replaces_identity(self) -> bool:
        return has_effect(self.steps, "replaces_identity")

    def with_approval_of(self, *details: object) -> Plan:
        return replace(self, approval=replace(self.approval, details=[*self.approval.details, *details]))


@dataclass(frozen=True)
class Outcome:
    """The results of the steps that one module run finished, and the problem that stopped it."""

    done: Sequence[StepResult] = ()
    problem: str | None = None
    # The code of the hold that stopped the first step before it changed anything.
    hold: str | None = None
    # Whether the module failed without saying how far it came.
    is_unknown: bool = False
    # What the report must say of the steps that were done.
    findings: Sequence[Finding] = ()

    @classmethod
    def of(cls, result: Mapping[str, Any], problem: str | None) -> Outcome:
        """Read what a Run returns for a module that takes one host's steps."""
        if problem:
            return cls(problem=problem, is_unknown=True)
        return cls(result.get("done", ()), result.get("problem"), result.get("hold"))


# A Run runs a module on the task's host. It returns the result, and the problem if it failed.
Run = Callable[[str, Mapping[str, object]], tuple[dict[str, Any], str | None]]


@dataclass(frozen=True)
class AnswerSources(Generic[PolicyT_co]):
    """What an agent may draw on to complete its authority's answer. The functions are slow."""

    # It runs a module on the delegate.
    run: Run
    # The names of the agents that share the answer, and their parts of the question.
    names: Sequence[str]
    parts: Sequence[Mapping[str, object]]
    unexamined_hosts: Callable[[], Iterable[str]]
    # Those of all hosts of the inventory.
    policies: Callable[[], Iterable[PolicyT_co]]
    # The lines of the record of changes, from a time on.
    changes_since: Callable[[str], Sequence[Mapping[str, Any]]]


def non_empty(arguments: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in arguments.items() if value}


@dataclass(frozen=True)
class Hold:
    code: str
    message: str

    def describe(self) -> DescribedHold:
        return {"code": self.code, "message": printable(self.message)}


@dataclass(frozen=True)
class AgentEvidence(Generic[PolicyT_co, EvidenceT, AnswerT]):
    policy: PolicyT_co
    # The probe's evidence about this agent.
    evidence: EvidenceT
    # It is None if this host's authority was not asked.
    answer: AnswerT | None
    controller_time: float
    controller_offset: Offset
    # Whether the agent has proved these very files, in the repair that has just ended.
    is_proved: bool = False
    # Under renew_authority, by host, the evidence about this agent of all authorities of the run.
    peers: Mapping[str, EvidenceT] = field(default_factory=dict)


class Describable(Protocol):
    def describe(self) -> Mapping[str, object]: ...


class Details(TypedDict, total=False):
    """What only the public info modules need of a diagnosis."""

    handshakes: Sequence[Handshake]
    files: FilesToMatch
    requests: Sequence[Describable]
    key_matches: bool | None


@dataclass(frozen=True)
class AgentDiagnosis:
    agent: str
    findings: Sequence[Finding]
    identity: DescribedIdentity | None = None
    details: Details = field(default_factory=Details)

    # The node's clock minus the authority's, and the authority's time.
    offset: Offset | None = None
    now: float | None = None
    # The node's clock must lie within all of these for the agent to work.
    windows: Sequence[ValidityPeriod] = ()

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
    question: Mapping[str, object] | None = None
    needs_answer: bool = False
