# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judge all hosts together: shared names and keys, the authority's faults, the cap and batches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from .._model import holds
from .._model.findings import Finding, found, some, with_ignores
from .._model.identity import DescribedIdentity, DescribedRecord
from .._model.pki import iso
from .._model.steps import has_effect
from . import rules
from .catalogue import FINDINGS, causes_first
from .host import Answers, HostDiagnosis, Probe, authority_id, diagnose_host
from .progress import Progress
from .registry import AGENTS
from .settings import HostPolicy

_EXAMPLES = 20


@dataclass
class Question:
    """One run of an agent's asking module, on the delegate."""

    id: str
    agent: str
    delegate: str
    access: Mapping[str, object]
    parts: list[Mapping[str, object]] = field(default_factory=list)
    # Whether one of its hosts has steps planned.
    repairs: bool = False
    # The names of all its hosts' agents.
    names: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class EarlierBatches:
    """What the play has seen and done in its earlier batches, and in earlier uses of a role."""

    # The hosts that count towards nodecert_max_reenrol.
    capped: Collection[str] = ()
    # By host, the agent, authority and name under which it was seen to work.
    working: Mapping[str, list[list[str | None]]] = field(default_factory=dict)


def questions(probes: Iterable[Probe]) -> list[Question]:
    """Return one question for each authority that the delegates have to read."""
    by_id: dict[str, Question] = {}
    for probe in probes:
        if probe.is_left_alone:
            continue
        diagnosis = diagnose_host(probe, {})
        policy = diagnosis.policy
        for agent_diagnosis in diagnosis.agents:
            name = agent_diagnosis.agent
            agent = AGENTS[name]
            part = None
            if diagnosis.steps or agent_diagnosis.needs_answer:
                part = agent_diagnosis.question
            if part is None and not agent.is_worth_listing(policy):
                continue
            key = authority_id(name, policy)
            if key not in by_id:
                by_id[key] = Question(key, name, policy.delegate, agent.access(policy))
            if agent_diagnosis.identity:
                by_id[key].names.append(agent_diagnosis.identity["name"])
            if part is not None:
                by_id[key].parts.append(part)
                if diagnosis.steps:
                    by_id[key].repairs = True
    return list(by_id.values())


class Fleet:
    """The diagnoses of all hosts of a run.

    `bystanders` returns the inventory's other hosts. That is slow, so it is called only if needed.
    A host with `progress` keeps the plan and the holds that it was given before its repair.
    """

    def __init__(
        self,
        probes: Iterable[Probe],
        answers: Answers,
        progress: Mapping[str, Progress],
        bystanders: Callable[[], Iterable[HostPolicy]],
        *,
        earlier_batches: EarlierBatches,
        now: float,
    ) -> None:
        self.progress = progress
        self._answers = answers
        self._bystanders = bystanders
        self._earlier_batches = earlier_batches
        self._today = iso(now)[:10]
        self._retiring: set[str] = set()
        self.hosts: dict[str, HostDiagnosis] = {}
        self._left_alone: list[str] = []
        for probe in probes:
            if probe.is_left_alone:
                self._left_alone.append(probe.host)
            else:
                self.hosts[probe.host] = self._diagnose(probe)
        self._add_duplicates()
        self._authority_faults = self._collect_authority_faults()
        self._hold_what_must_wait()
        self._hold_peers_of_refused()
        self._apply_cap()

    def findings(self) -> list[tuple[Finding, int]]:
        """Return the findings of no single host, each with the number of hosts that it concerns."""
        order = list(FINDINGS)
        findings = sorted(self._authority_faults, key=lambda counted: order.index(counted[0].code))
        findings += self._suspect_references()
        for finding in self._findings_from_answers():
            findings.append((finding, 0))
        if self._left_alone:
            findings.append((rules.not_an_authority(self._left_alone), len(self._left_alone)))
        return findings

    def batches(self) -> tuple[list[list[str]], list[list[str]]]:
        """Return the batches to repair first, and those to repair last.

        A working host that a failure could take down goes last, in a batch of its own.
        """
        ready = self._ready()
        safe, last = [], []
        for host, diagnosis in ready.items():
            if has_effect(diagnosis.steps, "risks_outage"):
                last.append([host])
            else:
                safe.append(host)
        if not safe:
            return [], last
        # The members of an etcd cluster whose certificates have ended find their quorum only together.
        if self._retiring or any(diagnosis.policy.renews_authority for diagnosis in ready.values()):
            return [safe], last
        size = min(diagnosis.policy.batch for diagnosis in ready.values())
        first = [safe[start : start + size] for start in range(0, len(safe), size)]
        return first, last

    def mistakes(self, play_hosts: Collection[str]) -> Iterator[str]:
        """Describe the names in the variables that match nothing."""
        for host, diagnosis in self.hosts.items():
            prefix = "" if host in self._retiring else f"{host}: "
            for agent in diagnosis.agents:
                if agent.plan.mistake:
                    yield prefix + agent.plan.mistake
        if self._left_alone and not self.hosts:
            finding = rules.not_an_authority(self._left_alone)
            yield f"{finding.message} {finding.advice}"
        unknown = self._unknown_forced_names(play_hosts)
        if unknown:
            yield f"nodecert_force_reenrol names {some(unknown)}, which no host of this run has as its name."

    def _unknown_forced_names(self, play_hosts: Collection[str]) -> list[str]:
        forced: set[str] = set()
        for diagnosis in self.hosts.values():
            forced.update(diagnosis.policy.forced_names)
        if not forced or self._retiring:
            return []
        known = {host.lower() for host in play_hosts}
        for name, owners in self._owners.items():
            if any(host in play_hosts for host in owners):
                known.add(name)
        return sorted(forced - known)

    def _diagnose(self, probe: Probe) -> HostDiagnosis:
        progress = self.progress.get(probe.host)
        answers = self._answers
        if probe.retires:
            self._retiring.add(probe.host)
        elif progress and progress.has_begun:
            answers = self._answers_after(progress, probe.policy)
        diagnosis = diagnose_host(probe, answers)
        if progress:
            self._apply_progress(diagnosis, progress)
        # Ten thousand hosts' certificates need not stay in memory.
        diagnosis.agents = [replace(agent, details={}, windows=()) for agent in diagnosis.agents]
        return diagnosis

    def _apply_progress(self, diagnosis: HostDiagnosis, progress: Progress) -> None:
        diagnosis.steps = progress.remaining if progress.has_begun else progress.steps
        diagnosis.holds = progress.holds
        diagnosis.is_deferred = progress.is_deferred
        diagnosis.is_capped = progress.is_capped
        diagnosis.goal = progress.goal
        if progress.problem:
            advice = None
            if diagnosis.policy.renews_authority:
                advice = (
                    "Remove the cause, which the service's log may name, and run the renew_authority playbook again."
                )
            # Whether the agent fails is for the new diagnosis to say. That does not cover an authority's services.
            is_known = progress.is_examined_again and not progress.begun and not diagnosis.policy.renews_authority
            works = bool(diagnosis.agents) and all(agent.works for agent in diagnosis.agents)
            severity = "warning" if is_known and works else None
            self._add_findings(diagnosis, [found("repair_failed", progress.problem, severity=severity, advice=advice)])
        elif progress.done and not progress.remaining:
            diagnosis.findings = [each for each in diagnosis.findings if each.code != "not_retired"]
            self._add_findings(diagnosis, progress.afterwards)
            diagnosis.holds = progress.held_afterwards
            if diagnosis.policy.host in self._retiring:
                _show_as_retired(diagnosis)

    def _answers_after(self, progress: Progress, policy: HostPolicy) -> Answers:
        """A repair makes the delegate's answer out of date, but a step may bring a newer one."""
        answers = dict(self._answers)
        for agent in {step.agent for step in progress.steps}:
            key = authority_id(agent, policy)
            answers.pop(key, None)
            newer = progress.carried[agent].get("answer")
            if newer:
                answers[key] = newer
        return answers

    def _add_findings(self, diagnosis: HostDiagnosis, findings: Iterable[Finding]) -> None:
        added = with_ignores(findings, diagnosis.policy.ignore, self._today)
        diagnosis.findings = causes_first([*diagnosis.findings, *added])

    def _add_duplicates(self) -> None:
        identities = {}
        for host, diagnosis in self.hosts.items():
            if host not in self._retiring:
                identities[host] = diagnosis.identities
        for host, finding in rules.duplicates(identities):
            self._add_findings(self.hosts[host], [finding])

    def _ready(self) -> dict[str, HostDiagnosis]:
        """Return the hosts whose repair is planned, not held and not yet begun, sorted by name."""
        ready = {}
        for host, diagnosis in sorted(self.hosts.items()):
            if self._is_newly_planned(host) and not diagnosis.holds:
                ready[host] = diagnosis
        return ready

    def _is_newly_planned(self, host: str) -> bool:
        return bool(self.hosts[host].steps) and host not in self.progress

    def _hold_what_must_wait(self) -> None:
        for host, diagnosis in self.hosts.items():
            if not self._is_newly_planned(host):
                continue
            if host not in self._retiring:
                self._hold_shared_names(diagnosis)
            approved = (diagnosis.policy.approved_plan or {}).get("hosts")
            is_left_out = isinstance(approved, dict) and host not in approved
            if is_left_out and diagnosis.deadline is not None:
                # An approval covers one wave, and this host belongs to a later wave.
                _defer(diagnosis)
            else:
                diagnosis.holds += holds.plan_changed([diagnosis.digest], diagnosis.policy)

    def _hold_peers_of_refused(self) -> None:
        """A server that is down has nothing to lose, so it goes on."""
        refused = [each.policy for each in self.hosts.values() if each.policy.renews_authority and each.is_refused]
        for diagnosis in self._ready().values():
            if not has_effect(diagnosis.steps, "needs_peers") or not has_effect(diagnosis.steps, "risks_outage"):
                continue
            peers = [
                other.host
                for other in refused
                for agent in diagnosis.agents
                if agent.identity
                and has_effect(agent.plan.steps, "needs_peers")
                and self._has_same_authority(other, diagnosis.policy, agent.identity)
            ]
            if peers:
                diagnosis.holds.append(holds.peer_refused(peers))

    def _apply_cap(self) -> None:
        """Over nodecert_max_reenrol, all faulty hosts are held. Waves get what room is left.

        A repair that was cut short has been admitted before, and its node may be down, so it always goes on.
        """
        counted = set(self._earlier_batches.capped)
        for host, progress in self.progress.items():
            if progress.is_capped and progress.done:
                counted.add(host)

        faulty, in_waves = [], []
        for host, diagnosis in self._ready().items():
            if not diagnosis.is_capped:
                continue
            if diagnosis.resumes:
                counted.add(host)
            elif diagnosis.deadline is None:
                faulty.append(host)
            else:
                in_waves.append((diagnosis.deadline, host))

        total = len(counted.union(faulty))
        for host in faulty:
            diagnosis = self.hosts[host]
            diagnosis.holds += holds.too_many(total, diagnosis.policy)
            if not diagnosis.holds:
                counted.add(host)
        for dummy, host in sorted(in_waves):
            diagnosis = self.hosts[host]
            if len(counted | {host}) <= diagnosis.policy.max_reenrol:
                counted.add(host)
            else:
                _defer(diagnosis)

    def _hold_shared_names(self, diagnosis: HostDiagnosis) -> None:
        policy = diagnosis.policy
        for agent in diagnosis.agents:
            identity = agent.identity
            if not identity:
                continue
            for name in (identity["name"], *agent.plan.other_names):
                diagnosis.holds += holds.duplicate_name(name, self._rivals(policy, name, identity))
                if not agent.plan.replaces_identity:
                    continue
                users = self._seen_working[agent.agent, identity["authority"], name]
                if users and not policy.forces(name):
                    sign = f"{some(users)} has just worked under it"
                    diagnosis.holds.append(holds.name_in_use(name, sign))

    @cached_property
    def _seen_working(self) -> dict[tuple[str | None, ...], list[str]]:
        """The other hosts that worked earlier in the play, by agent, authority and name."""
        seen: dict[tuple[str | None, ...], list[str]] = defaultdict(list)
        for host, identities in self._earlier_batches.working.items():
            if host in self.hosts:
                continue
            for identity in identities:
                seen[tuple(identity)].append(host)
        return seen

    def _rivals(self, policy: HostPolicy, name: str, identity: DescribedIdentity) -> Iterator[str]:
        """Yield the other hosts that claim this name, or are given it, at the same authority."""
        for other in self._owners.get(name.lower(), {}).values():
            if other.host != policy.host and self._has_same_authority(other, policy, identity):
                yield other.host

    def _has_same_authority(
        self,
        other: HostPolicy,
        policy: HostPolicy,
        identity: DescribedIdentity,
    ) -> bool:
        """The other host's evidence decides where there is some, and otherwise the inventory."""
        agent = identity["agent"]
        authorities = []
        if other.host in self.hosts:
            identities = self.hosts[other.host].identities
            authorities = [each["authority"] for each in identities if each["agent"] == agent]
        if authorities:
            return identity["authority"] in authorities
        return not AGENTS[agent].are_apart(other, policy)

    @cached_property
    def _owners(self) -> dict[str, dict[str, HostPolicy]]:
        """By name, the hosts that claim it or that the inventory gives it to."""
        policies = [diagnosis.policy for diagnosis in self.hosts.values()]
        policies += self._bystanders()
        owners: dict[str, dict[str, HostPolicy]] = defaultdict(dict)
        for policy in policies:
            for name in policy.vouched_names:
                owners[name][policy.host] = policy
        for diagnosis in self.hosts.values():
            for identity in diagnosis.identities:
                name = identity["name"].lower()
                owners[name][diagnosis.policy.host] = diagnosis.policy
            # Two hosts may have an old name's key, and then neither can be told to be its heir.
            for name in (name for agent in diagnosis.agents for name in agent.plan.other_names):
                owners[name][diagnosis.policy.host] = diagnosis.policy
        return owners

    def _collect_authority_faults(self) -> list[tuple[Finding, int]]:
        """Move an authority's own faults from its hosts to the fleet. A host keeps the errors."""
        faults: dict[tuple[str | None, str, str], Finding] = {}
        hosts: dict[tuple[str | None, str, str], list[str]] = defaultdict(list)
        for host, diagnosis in sorted(self.hosts.items()):
            authorities: dict[str | None, str | None] = {
                each["agent"]: each["authority"] for each in diagnosis.identities
            }
            kept = []
            for finding in diagnosis.findings:
                is_of_authority = FINDINGS[finding.code].of_authority
                if is_of_authority:
                    key = (authorities.get(finding.agent), finding.code, finding.message)
                    faults[key] = finding
                    hosts[key].append(host)
                if finding.severity == "error" or not is_of_authority:
                    kept.append(finding)
            diagnosis.findings = kept
        counted = []
        for key, finding in faults.items():
            evidence = {**finding.evidence, "hosts": hosts[key][:_EXAMPLES]}
            counted.append((replace(finding, evidence=evidence), len(hosts[key])))
        return counted

    def _suspect_references(self) -> Iterator[tuple[Finding, int]]:
        groups: dict[tuple[str, str | None], list[HostDiagnosis]] = defaultdict(list)
        for diagnosis in self.hosts.values():
            if diagnosis.offset and diagnosis.identities:
                authority = diagnosis.identities[0]["authority"]
                groups[diagnosis.offset.reference, authority].append(diagnosis)
        for (reference, dummy), group in groups.items():
            offsets = [each.offset.seconds for each in group if each.offset]
            limit = group[0].policy.max_clock_skew
            for finding in rules.suspect_reference(offsets, reference=reference, limit=limit):
                yield finding, len(group)

    def _findings_from_answers(self) -> Iterator[Finding]:
        if self._retiring or not self._answers:
            return
        known_names = self.known_names()
        for answer in self._answers.values():
            agent = answer["agent"]
            for finding in AGENTS[agent].authority_findings(answer, known_names):
                yield replace(finding, agent=agent)

    def known_names(self) -> set[str]:
        """Return the names that hosts have now, and those that they had before a rename."""
        names = set(self._owners)
        for progress in self.progress.values():
            names.update(each["name"] for step in progress.steps for each in step.changes if each["name"])
        for diagnosis in self.hosts.values():
            if diagnosis.policy.previous_name:
                names.add(diagnosis.policy.previous_name)
        return names


def _show_as_retired(diagnosis: HostDiagnosis) -> None:
    """The name was read before its steps, and is not read again."""
    diagnosis.is_retired = all(finding.code != "old_key_still_valid" for finding in diagnosis.findings)
    [agent] = diagnosis.agents
    if agent.identity and agent.identity["record"]:
        record: DescribedRecord = {**agent.identity["record"], "state": "retired", "request": None}
        diagnosis.agents = [replace(agent, identity={**agent.identity, "record": record})]


def _defer(diagnosis: HostDiagnosis) -> None:
    diagnosis.steps = []
    diagnosis.holds = []
    diagnosis.is_deferred = True
