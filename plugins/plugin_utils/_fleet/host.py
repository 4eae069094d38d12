# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Diagnose one host: its agents, then its clock, then whether the inventory vouches for it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from .._model import holds as host_holds
from .._model.evidence import Offset
from .._model.findings import Finding, causes_first, with_ignores
from .._model.pki import iso
from .._model.settings import Policy
from .._model.steps import AgentDiagnosis, AgentEvidence, Hold, Step
from . import clock_plan, clock_rules, probe_failures
from .registry import AGENTS, RETIRING_AGENT

Answers = Mapping[str, Mapping[str, Any]]

_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
# What format 1 of the approved plan pins of a certificate.
_PINNED = ("subject", "issuer", "serial", "not_before", "not_after", "key_sha256", "fingerprint")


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
    # The kind of error that reading the evidence raised.
    malformed: str | None = None
    # Whether the agent has proved these very files, in the repair that has just ended.
    is_proved: bool = False
    # Whether `host` is no host, but a name that is to be retired.
    retires: bool = False

    @cached_property
    def policy(self) -> Policy:
        return Policy.parse(self.host, self.variables, self.ansible_host)


@dataclass
class HostDiagnosis:
    policy: Policy
    findings: list[Finding]
    agents: Sequence[AgentDiagnosis] = ()
    steps: list[Step] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    offset: Offset | None = None
    controller_offset: Offset | None = None
    time_service: Mapping[str, Any] | None = None
    # Whether it counts towards nodecert_max_reenrol.
    is_drastic: bool = False
    # Whether it is a renewal that the cap has left to a later run.
    is_deferred: bool = False

    @property
    def identities(self) -> list[Mapping[str, Any]]:
        return [each.identity for each in self.agents if each.identity]

    @property
    def needs_agent(self) -> bool:
        """The agent itself is asked before a host is called broken, and before any change."""
        is_in_doubt = bool(self.steps) or any(each.severity == "error" for each in self.findings)
        return any(each.needs_agent or (is_in_doubt and each.can_ask_agent) for each in self.agents)

    @property
    def renews_before(self) -> float | None:
        """For a host whose only drastic work is to renew a working certificate, the end of that certificate."""
        ends = [each.plan.renews_before for each in self.agents if each.plan.steps and each.plan.replaces_identity]
        if not ends or None in ends or any(step.step == "set_clock" for step in self.steps):
            return None
        return min(end for end in ends if end is not None)

    @property
    def cannot_be_planned(self) -> bool:
        """Whether the operator asks for a new certificate, and a finding stands in the way."""
        is_forced = self.policy.forces(self.policy.host) or any(each.plan.is_wanted for each in self.agents)
        return is_forced and not self.steps and not self.is_deferred

    @property
    def digest(self) -> str:
        """Changes when the keys, the records, the steps or the identity to be signed do."""
        parts: list[Any] = [step.step for step in self.steps if step.step == "set_clock"]
        planned = [each.plan for each in self.agents if each.plan.steps and self.steps]
        for plan in planned:
            parts += plan.approved_as or [step.step for step in plan.steps]
        for identity in self.identities:
            record = {name: value for name, value in (identity["record"] or {}).items() if name != "verified"}
            if record:
                record["certificate"] = _pinned(record["certificate"])
            parts += [
                identity["name"],
                identity["authority"],
                identity["key"],
                _pinned(identity["certificate"]),
                record,
            ]
        parts += [pin for plan in planned for pin in plan.pins]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def authority_id(agent: str, policy: Policy) -> str:
    """Names the way to an authority, and so the answer that a host gets."""
    way = json.dumps([agent, policy.delegate, AGENTS[agent].access(policy)], sort_keys=True)
    return hashlib.sha256(way.encode()).hexdigest()[:16]


def validated(probe: Probe) -> Probe:
    """Evidence is read once, on arrival. After that, an error is one in our own rules."""
    if probe.error is not None or probe.forged:
        return probe
    try:
        json.dumps(probe.evidence, allow_nan=False)
        _controller_offset(probe).describe()
        list(clock_rules.not_synced(probe.evidence["clock"]["service"], drifted=False))
        for name, case in _cases(probe, {}).items():
            AGENTS[name].load(case)
    except _MALFORMED as error:
        # The error's text could quote the evidence.
        return replace(probe, evidence=None, malformed=type(error).__name__)
    return probe


def diagnose_host(probe: Probe, answers: Answers) -> HostDiagnosis:
    policy = probe.policy
    if probe.error is not None:
        diagnosis = HostDiagnosis(policy, [probe_failures.failed_probe(probe.error, probe.connection)])
    elif probe.forged:
        diagnosis = HostDiagnosis(policy, [probe_failures.forged_variables(list(probe.forged))])
    elif probe.malformed:
        diagnosis = HostDiagnosis(policy, [probe_failures.unreadable_evidence(probe.malformed)])
    elif probe.retires:
        diagnosis = _diagnose_name(probe, answers)
    else:
        diagnosis = _diagnose_agents(probe, answers)
    diagnosis.findings = with_ignores(diagnosis.findings, policy.ignore, today=iso(probe.after)[:10])
    diagnosis.steps = [replace(step, id=number) for number, step in enumerate(diagnosis.steps, 1)]
    return diagnosis


def _diagnose_name(probe: Probe, answers: Answers) -> HostDiagnosis:
    policy = probe.policy
    own = RETIRING_AGENT.diagnose_name(probe.host, policy, answers.get(authority_id("puppet", policy)))
    findings = [replace(finding, agent=own.agent) for finding in own.findings]
    holds = list(own.plan.holds) if own.plan.steps else []
    return HostDiagnosis(policy, findings, [own], list(own.plan.steps), holds, is_drastic=own.plan.replaces_identity)


def _diagnose_agents(probe: Probe, answers: Answers) -> HostDiagnosis:
    policy, service = probe.policy, probe.evidence["clock"]["service"]
    from_controller, cases = _controller_offset(probe), _cases(probe, answers)
    if not cases:
        paths = [
            path for name in AGENTS if name in probe.evidence for path in probe.evidence[name]["config"]["searched"]
        ]
        return HostDiagnosis(policy, [probe_failures.no_agent(paths)], offset=from_controller, time_service=service)

    agents = [AGENTS[name].diagnose(case) for name, case in cases.items()]
    findings = [replace(finding, agent=each.agent) for each in agents for finding in each.findings]
    skewed, skew = _worst_skew(agents, from_controller, probe)
    if skew and skew.severity == "error":
        findings = [finding for finding in findings if finding.code != "agent_refuses"]
    if skew:
        findings.append(skew)
    findings += clock_rules.not_synced(service, drifted=skew is not None)
    diagnosis = HostDiagnosis(
        policy,
        causes_first(_once_each(findings)),
        agents,
        offset=next((each.offset for each in agents if each.offset), from_controller),
        controller_offset=from_controller,
        time_service=service,
    )

    involved = [each for each in agents if each.plan.steps]
    if skewed and skewed.offset and policy.fix_clock:
        diagnosis.steps.append(clock_plan.set_clock(skewed.agent, skewed.offset, service))
        diagnosis.holds += clock_plan.unverified_time(skewed.offset, from_controller, cases[skewed.agent].answer)
        diagnosis.is_drastic = True
        if not skewed.plan.steps:
            involved.append(skewed)
    for each in involved:
        diagnosis.steps += each.plan.steps
        diagnosis.holds += [*host_holds.name_not_vouched(each, policy), *each.plan.holds]
        if not policy.fix_clock:
            diagnosis.holds += clock_plan.fix_clock_first(each, skew)
        diagnosis.is_drastic |= each.plan.replaces_identity
    return diagnosis


def _controller_offset(probe: Probe) -> Offset:
    times = probe.evidence["clock"]
    return Offset(times["ended"] - probe.after, times["started"] - probe.before, "controller")


def _cases(probe: Probe, answers: Answers) -> dict[str, AgentEvidence]:
    """The evidence about each agent that the host has."""
    cases = {}
    for name in AGENTS:
        evidence = probe.evidence.get(name)
        if evidence is not None and evidence["config"]["state"] != "not_found":
            answer = answers.get(authority_id(name, probe.policy))
            offset = _controller_offset(probe)
            cases[name] = AgentEvidence(probe.policy, evidence, answer, probe.after, offset, probe.is_proved)
    return cases


def _worst_skew(
    agents: Sequence[AgentDiagnosis], from_controller: Offset, probe: Probe
) -> tuple[AgentDiagnosis | None, Finding | None]:
    """One that was measured against an authority comes first, and of those an error."""
    skews = []
    for each in agents:
        offset, now = each.offset or from_controller, each.now or probe.after
        for finding in clock_rules.skew(offset, each.windows, now, limit=probe.policy.max_clock_skew):
            skews.append((each, replace(finding, agent=each.agent)))
    return min(skews, key=lambda pair: (pair[0].offset is None, pair[1].severity != "error"), default=(None, None))


def _once_each(findings: Sequence[Finding]) -> Iterator[Finding]:
    """A CA and a compiler can show the same fault."""
    yield from {(each.code, each.agent, each.message): each for each in findings}.values()


def _pinned(certificate: Mapping[str, Any] | None) -> dict[str, Any] | None:
    return {name: certificate[name] for name in _PINNED} if certificate else None
