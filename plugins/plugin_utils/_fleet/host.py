# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judge one host: its agents, then its clock, then whether the inventory vouches for it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from .._model import holds as host_holds
from .._model.evidence import Offset
from .._model.findings import Finding, causes_first, found
from .._model.settings import Policy
from .._model.steps import AgentDiagnosis, AgentEvidence, Hold, Step
from . import clock_plan
from . import clock_rules as clock
from .registry import AGENTS

Answers = Mapping[str, Mapping[str, Any]]
# What a probe's JSON can make the rules raise when it does not have the agreed shape.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class Probe:
    """One probe of one host. `before` and `after` are the controller's time around it."""

    host: str
    ansible_host: str | None
    variables: Mapping[str, Any]
    before: float = 0
    after: float = 0
    evidence: Any = None
    error: str | None = None
    connection: str | None = None
    # Variables of the collection that the host's facts set. Such a host is not probed.
    forged: Sequence[str] = ()

    @cached_property
    def policy(self) -> Policy:
        return Policy.parse(self.host, self.variables, self.ansible_host)


@dataclass
class HostDiagnosis:
    policy: Policy
    findings: list[Finding]
    assessments: Sequence[AgentDiagnosis] = ()
    steps: list[Step] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    offset: Offset | None = None
    controller_offset: Offset | None = None
    time_service: Mapping[str, Any] | None = None
    # Whether it counts towards nodecert_max_reenrol.
    is_drastic: bool = False

    @property
    def identities(self) -> list[Mapping[str, Any]]:
        return [each.identity for each in self.assessments if each.identity]

    @property
    def digest(self) -> str:
        """Changes when the keys, the records or the steps do."""
        parts: list[Any] = [step.step for step in self.steps]
        for identity in self.identities:
            record = {name: value for name, value in (identity["record"] or {}).items() if name != "verified"}
            parts += [identity["name"], identity["authority"], identity["key"], identity["certificate"], record]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def authority_id(agent: str, policy: Policy) -> str:
    """Names the way to an authority, and so the answer that a host gets."""
    way = json.dumps([agent, policy.delegate, AGENTS[agent].access(policy)], sort_keys=True)
    return hashlib.sha256(way.encode()).hexdigest()[:16]


def diagnose_host(examination: Probe, answers: Answers) -> HostDiagnosis:
    policy = examination.policy
    if examination.error is not None:
        return HostDiagnosis(policy, [_unreachable(examination)])
    if examination.forged:
        message = f"The host's facts set {', '.join(examination.forged)}, which only the inventory or the play may."
        advice = "Clear its cached facts. Unless a set_fact with cacheable put them there, the host may be compromised."
        return HostDiagnosis(policy, [found("evidence_incomplete", message, advice=advice)])
    try:
        return _well_formed(_judge(examination, answers))
    except _MALFORMED as error:
        # One bad host must not stop the others. The error's text could quote the evidence.
        message = f"The host returned evidence that cannot be read ({type(error).__name__})."
        advice = "Run nodecert.enrolment.enrolment_info on it with -vvv, and look for noise from its login shell."
        return HostDiagnosis(policy, [found("evidence_incomplete", message, advice=advice)])


def _judge(examination: Probe, answers: Answers) -> HostDiagnosis:
    policy, evidence = examination.policy, examination.evidence
    times = evidence["clock"]
    from_controller = Offset(times["ended"] - examination.after, times["started"] - examination.before, "controller")
    searched = {name: agent.searched(evidence[name]) for name, agent in AGENTS.items() if name in evidence}
    cases = {
        name: AgentEvidence(
            policy, evidence[name], answers.get(authority_id(name, policy)), examination.after, from_controller
        )
        for name, paths in searched.items()
        if paths is None
    }
    if not cases:
        paths = [path for each in searched.values() for path in each or ()]
        missing = found("agent_not_found", f"Looked in vain for {', '.join(paths) or 'an agent'}.", searched=paths)
        return HostDiagnosis(policy, [missing], offset=from_controller, time_service=times["service"])

    assessments = [AGENTS[name].assess(case) for name, case in cases.items()]
    findings = [replace(finding, agent=each.agent) for each in assessments for finding in each.findings]
    verdict = HostDiagnosis(
        policy, findings, assessments, controller_offset=from_controller, time_service=times["service"]
    )
    verdict.offset = next((each.offset for each in assessments if each.offset), from_controller)
    skewed, skew = _worst_skew(assessments, from_controller, examination)
    findings += [skew] if skew else []
    findings += clock.not_synced(times["service"], drifted=skew is not None)
    verdict.findings = causes_first(_once_each(findings))

    involved = [each for each in assessments if each.steps]
    if skewed and skewed.offset and policy.fix_clock:
        verdict.steps, verdict.is_drastic = [clock_plan.set_clock(skewed.agent, skewed.offset, times["service"])], True
        verdict.holds += clock_plan.unverified_time(skewed.offset, from_controller, cases[skewed.agent].answer)
        involved += [] if skewed.steps else [skewed]
    for each in involved:
        verdict.steps += each.steps
        verdict.holds += [*host_holds.name_not_vouched(each, policy), *each.holds]
        verdict.holds += () if policy.fix_clock else clock_plan.fix_clock_first(each, skew)
        verdict.is_drastic |= each.replaces_identity
    return verdict


def _well_formed(verdict: HostDiagnosis) -> HostDiagnosis:
    """What leaves here is compared across the fleet and written to the report, where one host must not break either."""
    clock = verdict.offset and verdict.offset.describe()
    json.dumps([verdict.identities, clock, [finding.evidence for finding in verdict.findings]], allow_nan=False)
    for each in verdict.identities:
        if not all(isinstance(value, str | None) for value in (each["name"], each["authority"], each["key"]["sha256"])):
            raise TypeError
    return verdict


def _worst_skew(
    assessments: Sequence[AgentDiagnosis], from_controller: Offset, examination: Probe
) -> tuple[AgentDiagnosis | None, Finding | None]:
    limit = examination.policy.max_clock_skew
    skews = [
        (each, replace(finding, agent=each.agent))
        for each in assessments
        for finding in clock.skew(
            each.offset or from_controller, each.windows, each.now or examination.after, limit=limit
        )
    ]
    return min(skews, key=lambda pair: (pair[0].offset is None, pair[1].severity != "error"), default=(None, None))


def _once_each(findings: Sequence[Finding]) -> Iterator[Finding]:
    """A CA and a compiler can show the same fault."""
    yield from {(each.code, each.agent, each.message): each for each in findings}.values()


def _unreachable(examination: Probe) -> Finding:
    advice = None
    if examination.connection in ("ssh", "ansible.builtin.ssh", "ansible.legacy.ssh"):
        advice = (
            "Run the check_connection playbook to find out why. "
            "If the host runs Windows, set ansible_connection to nodecert.enrolment.auto_ssh instead of ssh."
        )
    return found("host_unreachable", str(examination.error), advice=advice)
