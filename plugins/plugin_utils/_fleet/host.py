# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Diagnose one host: its agents, then its clock, then whether the inventory vouches for it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Final, cast

from ...module_utils._node.evidence import ClockEvidence, TimeService
from .._model.evidence import Answer, Offset
from .._model.findings import Finding, has_error, status_of, with_ignores
from .._model.goals import Goal
from .._model.holds import change_not_asked, name_not_vouched
from .._model.identity import DescribedIdentity
from .._model.pki import DescribedCertificate, iso
from .._model.steps import AgentDiagnosis, AgentEvidence, Hold, Step, count_towards_cap, has_effect
from .._puppet.ca_record import CaAnswer
from . import clock_plan, clock_rules, probe_failures
from .catalogue import causes_first
from .registry import AGENTS, RETIRING_AGENT
from .settings import HostPolicy

Answers = Mapping[str, Answer]

_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
# Format 1 of the approved plan covers these fields of a certificate.
_APPROVED_FIELDS: Final = ("subject", "issuer", "serial", "not_before", "not_after", "key_sha256", "fingerprint")


@dataclass(frozen=True)
class Probe:
    """One probe of one host. `before` and `after` are the controller's time around it."""

    host: str
    ansible_host: str | None
    variables: Mapping[str, Any]
    before: float = 0
    after: float = 0
    # As the node gave it: `clock`, and under each agent's name the evidence that only that agent can read.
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
    # The probes, each as its fields, of the inventory's hosts that may have that name.
    named_hosts: Sequence[Mapping[str, Any]] = ()
    renews_authority: bool = False
    # Under renew_authority: whether the host is no authority, and by host the evidence of all that are.
    is_left_alone: bool = False
    peers: Mapping[str, Any] = field(default_factory=dict)

    @property
    def clock(self) -> ClockEvidence:
        return self.evidence["clock"]

    @cached_property
    def policy(self) -> HostPolicy:
        policy = HostPolicy.parse(self.host, self.variables, self.ansible_host)
        return replace(policy, renews_authority=self.renews_authority)

    @cached_property
    def diagnosis(self) -> HostDiagnosis:
        """What the evidence shows by itself, before any authority is asked."""
        return diagnose_host(self, {})


@dataclass
class HostDiagnosis:
    policy: HostPolicy
    findings: list[Finding]
    agents: Sequence[AgentDiagnosis] = ()
    steps: list[Step] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    offset: Offset | None = None
    controller_offset: Offset | None = None
    time_service: TimeService | None = None
    # The name of the goal that the steps or the holds belong to.
    goal: str | None = None
    # Whether the host counts towards nodecert_max_reenrol.
    is_capped: bool = False
    # Whether the cap has left the host to a later wave.
    is_deferred: bool = False
    # Whether this is a name to retire, and nothing of it is in force any more.
    is_retired: bool = False
    # Whether a repair has just ended with the agent's proof of these files. No step follows in this run.
    is_proved: bool = False

    @property
    def identities(self) -> list[DescribedIdentity]:
        return [agent.identity for agent in self.agents if agent.identity]

    @property
    def needs_agent(self) -> bool:
        """The agent itself is asked before a host is called broken, and before any change."""
        if any(agent.needs_agent for agent in self.agents):
            return True
        is_in_doubt = (bool(self.steps) and not self.is_proved) or has_error(self.findings)
        return is_in_doubt and any(agent.can_ask_agent for agent in self.agents)

    @property
    def deadline(self) -> float | None:
        """The host's place among the waves, if all that counts towards the cap may wait for a later run."""
        if has_effect(self.steps, "steps_clock"):
            return None
        plans = [agent.plan for agent in self.agents if count_towards_cap(agent.plan.steps)]
        if not plans or not all(plan.goal and plan.goal.goes_in_waves for plan in plans):
            return None
        return min(plan.deadline for plan in plans)

    @property
    def resumes(self) -> bool:
        """Whether all that counts towards the cap belongs to repairs that were cut short."""
        plans = [agent.plan for agent in self.agents if count_towards_cap(agent.plan.steps)]
        return not has_effect(self.steps, "steps_clock") and all(plan.resumes for plan in plans)

    @property
    def cannot_be_planned(self) -> bool:
        """Whether the operator asks for a new certificate, and a finding stands in the way."""
        if self.steps or self.holds or self.is_deferred:
            return False
        is_forced = self.policy.forces(self.policy.host)
        return is_forced or any(agent.plan.is_asked for agent in self.agents)

    @property
    def is_refused(self) -> bool:
        """Whether the renewal of this authority's own files cannot begin."""
        is_blocked = any(finding.evidence.get("blocks_renewal") for finding in self.findings) and not self.steps
        return is_blocked or self.cannot_be_planned or bool(self.steps and self.holds)

    @property
    def digest(self) -> str:
        """What an approval covers: the steps, the keys, the records and the identity to be signed."""
        plans = []
        if self.steps:
            plans = [agent.plan for agent in self.agents if agent.plan.steps]
        parts: list[object] = list(clock_plan.approved_parts(self.steps))
        for plan in plans:
            parts += plan.approval.step_names or [step.step for step in plan.steps]
        for identity in self.identities:
            parts += _approved_identity(identity)
        for plan in plans:
            parts += plan.approval.details
        return _short_digest(parts)


def authority_id(agent: str, policy: HostPolicy) -> str:
    """Hosts that reach an authority in the same way have the same id, and share one answer."""
    return _short_digest([agent, policy.delegate, AGENTS[agent].access(policy)])


def validated(probe: Probe) -> Probe:
    """Try the rules on the evidence as it arrives, so that one host's noise cannot stop the run of all."""
    if probe.error is not None or probe.forged:
        return probe
    try:
        json.dumps(probe.evidence, allow_nan=False)
        _controller_offset(probe).describe()
        list(clock_rules.not_synced(probe.clock["service"], drifted=False))
        status_of(probe.diagnosis.findings)
    except _MALFORMED as error:
        # The error's text could quote the evidence.
        return replace(probe, evidence=None, malformed=type(error).__name__)
    return probe


def diagnose_host(probe: Probe, answers: Answers) -> HostDiagnosis:
    policy = probe.policy
    failure = _probe_failure(probe)
    if failure:
        diagnosis = HostDiagnosis(policy, [failure])
    elif probe.retires:
        diagnosis = _diagnose_name(probe, answers)
    else:
        diagnosis = _diagnose_agents(probe, answers)
    today = iso(probe.after)[:10]
    diagnosis.findings = with_ignores(diagnosis.findings, policy.ignore, today)
    diagnosis.steps = [replace(step, id=number) for number, step in enumerate(diagnosis.steps, 1)]
    diagnosis.is_capped = count_towards_cap(diagnosis.steps)
    diagnosis.is_proved = probe.is_proved
    goal = _leading_goal(diagnosis.agents)
    diagnosis.goal = goal.name if goal else None
    return diagnosis


def _leading_goal(agents: Sequence[AgentDiagnosis]) -> Goal | None:
    """Where two agents have work, the report names the goal that was asked for."""
    goals = [agent.plan.goal for agent in agents if agent.plan.goal]
    return max(goals, key=lambda goal: goal.is_asked, default=None)


def _probe_failure(probe: Probe) -> Finding | None:
    if probe.error is not None:
        return probe_failures.failed_probe(probe.error, probe.connection)
    if probe.forged:
        return probe_failures.forged_variables(list(probe.forged))
    if probe.malformed:
        return probe_failures.unreadable_evidence(probe.malformed)
    return None


def _diagnose_name(probe: Probe, answers: Answers) -> HostDiagnosis:
    answer = cast(CaAnswer | None, answers.get(authority_id("puppet", probe.policy)))
    hosts = [Probe(**fields) for fields in probe.named_hosts]
    evidence = [_evidence_by_agent(host, {}).get("puppet") for host in hosts if host.evidence]
    doubts = [doubt for host in hosts if probe.host in host.policy.vouched_names for doubt in _doubts_about(host)]
    agent = RETIRING_AGENT.diagnose_name(probe.host, probe.policy, answer, list(filter(None, evidence)), doubts)
    plan = agent.plan
    return HostDiagnosis(
        probe.policy,
        _findings_of(agent),
        [agent],
        steps=list(plan.steps),
        holds=list(plan.holds) if plan.steps else [],
        is_retired=not plan.steps and not agent.findings and not plan.mistake,
    )


def _doubts_about(host: Probe) -> list[str]:
    """Return why it is not known whether the Puppet agent of a host that answers works."""
    findings = [finding for finding in host.diagnosis.findings if finding.agent in (None, "puppet")]
    return [finding.message for finding in findings if status_of([finding]) == "unknown"]


def _diagnose_agents(probe: Probe, answers: Answers) -> HostDiagnosis:
    policy, service = probe.policy, probe.clock["service"]
    from_controller = _controller_offset(probe)
    evidence = _evidence_by_agent(probe, answers)
    if not evidence:
        finding = probe_failures.no_agent(_searched_paths(probe))
        return HostDiagnosis(policy, [finding], offset=from_controller, time_service=service)

    agents = [AGENTS[name].diagnose(given) for name, given in evidence.items()]
    skewed, skew = _worst_skew(agents, from_controller, probe)
    from_authorities = [agent.offset for agent in agents if agent.offset]
    offset = from_authorities[0] if from_authorities else from_controller
    diagnosis = HostDiagnosis(
        policy,
        _host_findings(agents, skew, service),
        agents,
        offset=offset,
        controller_offset=from_controller,
        time_service=service,
    )

    involved = [agent for agent in agents if agent.plan.steps or agent.plan.is_asked]
    if policy.fix_clock and skewed and skewed.offset:
        offset = Offset(0, 0, "authority")
        answer = evidence[skewed.agent].answer
        diagnosis.steps.append(clock_plan.set_clock(skewed.agent, skewed.offset, service))
        diagnosis.holds += clock_plan.unverified_time(skewed.offset, from_controller, answer)
        # The agent's holds also apply to a clock that is set to its authority's time.
        if skewed not in involved:
            involved.append(skewed)
    for agent in involved:
        diagnosis.steps += agent.plan.steps
        # An authority that renews its own files claims no name at another.
        if not policy.renews_authority or any(step.at_authority for step in agent.plan.steps):
            diagnosis.holds += name_not_vouched(agent, policy)
        diagnosis.holds += change_not_asked(agent, policy)
        diagnosis.holds += agent.plan.holds
        if not policy.fix_clock:
            diagnosis.holds += clock_plan.fix_clock_first(agent, skew)
    # This comes last, so that a time server that cannot be used does not stop the agent's repair.
    diagnosis.steps += clock_plan.set_time_servers(agents[0].agent, offset, service, policy)
    return diagnosis


def _findings_of(agent: AgentDiagnosis) -> list[Finding]:
    return [replace(finding, agent=agent.agent) for finding in agent.findings]


def _host_findings(
    agents: Sequence[AgentDiagnosis],
    skew: Finding | None,
    service: TimeService | None,
) -> list[Finding]:
    findings = []
    for agent in agents:
        findings += _findings_of(agent)
    if skew:
        if skew.severity == "error":
            # The clock explains the failure for which the agent's rules found no cause.
            findings = [finding for finding in findings if finding.code != "agent_refuses"]
        findings.append(skew)
    findings += clock_rules.not_synced(service, drifted=skew is not None)
    # A CA and a compiler can show the same fault.
    distinct = {(finding.code, finding.agent, finding.message): finding for finding in findings}
    return causes_first(distinct.values())


def _searched_paths(probe: Probe) -> list[str]:
    paths = []
    for name in AGENTS:
        if name in probe.evidence:
            paths += probe.evidence[name]["config"]["searched"]
    return paths


def _controller_offset(probe: Probe) -> Offset:
    times = probe.clock
    return Offset(times["ended"] - probe.after, times["started"] - probe.before, "controller")


def _evidence_by_agent(probe: Probe, answers: Answers) -> dict[str, AgentEvidence[HostPolicy, Any, Any]]:
    """Leave out the agents that the host does not have."""
    by_agent = {}
    for name in AGENTS:
        evidence = probe.evidence.get(name)
        if evidence is None or evidence["config"]["state"] == "not_found":
            continue
        by_agent[name] = AgentEvidence(
            policy=probe.policy,
            evidence=evidence,
            answer=answers.get(authority_id(name, probe.policy)),
            controller_time=probe.after,
            controller_offset=_controller_offset(probe),
            is_proved=probe.is_proved,
            peers={host: peer[name] for host, peer in probe.peers.items() if name in peer},
        )
    return by_agent


def _worst_skew(
    agents: Sequence[AgentDiagnosis], from_controller: Offset, probe: Probe
) -> tuple[AgentDiagnosis | None, Finding | None]:
    """Prefer a skew that was measured against an authority, and among those an error."""

    def rank(pair: tuple[AgentDiagnosis, Finding]) -> tuple[bool, bool]:
        return pair[0].offset is None, pair[1].severity != "error"

    limit = probe.policy.max_clock_skew
    skews = []
    for agent in agents:
        offset = agent.offset or from_controller
        now = agent.now or probe.after
        for finding in clock_rules.skew(offset, agent.windows, now, limit=limit):
            skews.append((agent, replace(finding, agent=agent.agent)))
    if not skews:
        return None, None
    return min(skews, key=rank)


def _approved_identity(identity: DescribedIdentity) -> list[object]:
    record: dict[str, object] = {}
    if held := identity["record"]:
        record = {"state": held["state"], "request": held["request"]}
        record["certificate"] = _approved_certificate(held["certificate"])
    certificate = _approved_certificate(identity["certificate"])
    return [identity["name"], identity["authority"], identity["key"], certificate, record]


def _approved_certificate(certificate: DescribedCertificate | None) -> dict[str, object] | None:
    if not certificate:
        return None
    return {name: certificate[name] for name in _APPROVED_FIELDS}


def _short_digest(parts: Sequence[object]) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
