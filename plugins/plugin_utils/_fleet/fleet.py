# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judge all hosts together: shared names and keys, the authority's own faults, the cap, and the batches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from .._model import holds
from .._model.catalogue import FINDINGS
from .._model.findings import Finding, causes_first, found, some, with_ignores
from .._model.pki import iso
from .._model.settings import Policy
from . import rules
from .host import Answers, HostDiagnosis, Probe, authority_id, diagnose_host
from .progress import Progress
from .registry import AGENTS

_EXAMPLES = 20


@dataclass
class Question:
    """One run of an agent's asking module, on the delegate."""

    id: str
    agent: str
    delegate: str
    access: Mapping[str, Any]
    parts: list[Mapping[str, Any]] = field(default_factory=list)
    # Whether one of its hosts has steps planned.
    repairs: bool = False


@dataclass(frozen=True)
class Past:
    """What the play has seen and done in its earlier batches, and in earlier uses of a role."""

    # The hosts that count towards nodecert_max_reenrol.
    drastic: Collection[str] = ()
    # By host, the agent, authority and name under which it was seen to work.
    working: Mapping[str, list[list[str]]] = field(default_factory=dict)


def questions(probes: Iterable[Probe]) -> list[Question]:
    asked: dict[str, Question] = {}
    for probe in probes:
        diagnosis = diagnose_host(probe, {})
        policy = diagnosis.policy
        for each in diagnosis.agents:
            agent = AGENTS[each.agent]
            is_needed = each.question is not None and bool(diagnosis.steps or each.needs_answer)
            if not is_needed and not agent.is_worth_listing(policy):
                continue
            key = authority_id(each.agent, policy)
            question = asked.setdefault(key, Question(key, each.agent, policy.delegate, agent.access(policy)))
            if is_needed and each.question is not None:
                question.parts.append(each.question)
                question.repairs |= bool(diagnosis.steps)
    return list(asked.values())


class Fleet:
    """`bystanders` gives the inventory's other hosts. It is called only when they matter, as that is slow.

    A host with `progress` keeps the plan and the holds that it was given. For the others they are worked out here.
    """

    def __init__(
        self,
        probes: Iterable[Probe],
        answers: Answers,
        progress: Mapping[str, Progress],
        bystanders: Callable[[], Iterable[Policy]],
        *,
        past: Past,
        now: float,
    ) -> None:
        self._answers, self._bystanders, self._past, self._today = answers, bystanders, past, iso(now)[:10]
        self.progress = progress
        self._retiring: set[str] = set()
        self.hosts = {probe.host: self._diagnose(probe) for probe in probes}
        identities = {host: each.identities for host, each in self.hosts.items() if host not in self._retiring}
        for host, finding in rules.duplicates(identities):
            self._add_findings(self.hosts[host], [finding])
        self._faults = self._collect_authority_faults()
        self._hold_what_must_wait()

    def findings(self) -> list[tuple[Finding, int]]:
        """Those that belong to no single host, each with the number of hosts that it concerns."""
        return [*self._faults, *self._suspect_references(), *((each, 0) for each in self._authority_findings())]

    def batches(self) -> tuple[list[list[str]], list[list[str]]]:
        """The hosts to repair now. Those that a failure could take down come second, each in a batch of its own."""
        ready = self._ready()
        risky = [host for host, each in ready.items() if any(part.plan.risks_outage for part in each.agents)]
        others = [host for host in ready if host not in risky]
        size = len(others) if self._retiring else min((each.policy.batch for each in ready.values()), default=1)
        return [others[at : at + size] for at in range(0, len(others), size or 1)], [[host] for host in risky]

    def mistakes(self, play_hosts: Collection[str]) -> Iterator[str]:
        """Names in the variables that match nothing."""
        for host, diagnosis in self.hosts.items():
            prefix = "" if host in self._retiring else f"{host}: "
            yield from (prefix + each.plan.mistake for each in diagnosis.agents if each.plan.mistake)
        listed = {name for each in self.hosts.values() for name in each.policy.forced_names}
        if listed and not self._retiring:
            known = {name for name, owners in self._owners.items() if any(host in play_hosts for host in owners)}
            if unknown := sorted(listed - known - {host.lower() for host in play_hosts}):
                yield f"nodecert_force_reenrol names {some(unknown)}, which no host of this run has as its name."

    def _diagnose(self, probe: Probe) -> HostDiagnosis:
        progress = self.progress.get(probe.host)
        if probe.retires:
            self._retiring.add(probe.host)
        if progress and progress.has_begun and not probe.retires:
            diagnosis = diagnose_host(probe, self._answers_after(progress, probe.policy))
        else:
            diagnosis = diagnose_host(probe, self._answers)
        if progress:
            self._follow(diagnosis, progress)
        # Ten thousand hosts' certificates need not stay in memory.
        diagnosis.agents = [replace(each, details={}, windows=()) for each in diagnosis.agents]
        return diagnosis

    def _follow(self, diagnosis: HostDiagnosis, progress: Progress) -> None:
        diagnosis.steps = progress.remaining if progress.has_begun else progress.steps
        diagnosis.holds, diagnosis.is_deferred = progress.holds, progress.is_deferred
        diagnosis.is_drastic = progress.is_drastic
        if progress.problem:
            self._add_findings(diagnosis, [found("repair_failed", progress.problem)])
        elif progress.done and not progress.remaining:
            diagnosis.findings = [each for each in diagnosis.findings if each.code != "not_retired"]
            self._add_findings(diagnosis, progress.afterwards)

    def _add_findings(self, diagnosis: HostDiagnosis, findings: Iterable[Finding]) -> None:
        added = with_ignores(findings, diagnosis.policy.ignore, self._today)
        diagnosis.findings = causes_first([*diagnosis.findings, *added])

    def _answers_after(self, progress: Progress, policy: Policy) -> Answers:
        """The delegate's answer is out of date for an agent that was repaired, but a step may have brought another."""
        answers = dict(self._answers)
        for agent in {step.agent for step in progress.steps}:
            answers.pop(authority_id(agent, policy), None)
            if newer := progress.carried[agent].get("answer"):
                answers[authority_id(agent, policy)] = newer
        return answers

    def _ready(self) -> dict[str, HostDiagnosis]:
        waiting = {host: each for host, each in sorted(self.hosts.items()) if host not in self.progress}
        return {host: each for host, each in waiting.items() if each.steps and not each.holds}

    def _hold_what_must_wait(self) -> None:
        for host, diagnosis in self.hosts.items():
            if not diagnosis.steps or host in self.progress:
                continue
            if host not in self._retiring:
                self._hold_shared_names(diagnosis)
            objections = list(holds.plan_changed([diagnosis.digest], diagnosis.policy))
            approved = (diagnosis.policy.approved_plan or {}).get("hosts")
            if diagnosis.renews_before is not None and isinstance(approved, dict) and host not in approved:
                self._defer(diagnosis)  # It was not in the wave that was approved.
            else:
                diagnosis.holds += objections

        drastic = {host: each for host, each in self._ready().items() if each.is_drastic}
        spent = {*self._past.drastic, *(host for host, each in self.progress.items() if each.is_drastic and each.done)}
        faults = {host: each for host, each in drastic.items() if each.renews_before is None}
        for diagnosis in faults.values():
            diagnosis.holds += holds.too_many(len(spent | faults.keys()), diagnosis.policy)
        spent |= {host for host, each in faults.items() if not each.holds}
        renewals = [(each.renews_before, host) for host, each in drastic.items() if each.renews_before is not None]
        for dummy, host in sorted(renewals):
            if len(spent | {host}) <= drastic[host].policy.max_reenrol:
                spent.add(host)
            else:
                self._defer(drastic[host])

    def _defer(self, diagnosis: HostDiagnosis) -> None:
        diagnosis.steps, diagnosis.holds, diagnosis.is_deferred = [], [], True

    def _hold_shared_names(self, diagnosis: HostDiagnosis) -> None:
        host = diagnosis.policy.host
        for each in diagnosis.agents:
            if not each.identity:
                continue
            for name in (each.identity["name"], *each.plan.other_names):
                diagnosis.holds += holds.duplicate_name(name, self._rivals(diagnosis, name, each.identity))
                twins = [
                    other for other in self._seen_working[each.agent, each.identity["authority"], name] if other != host
                ]
                if twins and each.plan.replaces_identity and not diagnosis.policy.forces(name):
                    diagnosis.holds.append(holds.name_in_use(name, f"{some(twins)} has just worked under it"))

    @cached_property
    def _seen_working(self) -> dict[tuple[str, ...], list[str]]:
        seen = defaultdict(list)
        for host, identities in self._past.working.items():
            for identity in identities if host not in self.hosts else ():
                seen[tuple(identity)].append(host)
        return seen

    def _rivals(self, diagnosis: HostDiagnosis, name: str, identity: Mapping[str, Any]) -> Iterator[str]:
        """The other hosts that claim this name, or are given it, at the same authority."""
        agent = identity["agent"]
        for other in self._owners.get((name or "").lower(), {}).values():
            examined = self.hosts.get(other.host)
            theirs = [each["authority"] for each in examined.identities if each["agent"] == agent] if examined else []
            if theirs:
                is_same_authority = identity["authority"] in theirs
            else:
                is_same_authority = not AGENTS[agent].are_apart(other, diagnosis.policy)
            if is_same_authority and other.host != diagnosis.policy.host:
                yield other.host

    @cached_property
    def _owners(self) -> dict[str, dict[str, Policy]]:
        owners: dict[str, dict[str, Policy]] = defaultdict(dict)
        for policy in (*(each.policy for each in self.hosts.values()), *self._bystanders()):
            for name in policy.vouched_names:
                owners[name][policy.host] = policy
        for diagnosis in self.hosts.values():
            for identity in diagnosis.identities:
                owners[(identity["name"] or "").lower()][diagnosis.policy.host] = diagnosis.policy
        return owners

    def _collect_authority_faults(self) -> list[tuple[Finding, int]]:
        faults: dict[tuple[Any, ...], Finding] = {}
        hosts: dict[tuple[Any, ...], list[str]] = defaultdict(list)
        for host, diagnosis in sorted(self.hosts.items()):
            authorities = {each["agent"]: each["authority"] for each in diagnosis.identities}
            own = []
            for finding in diagnosis.findings:
                if FINDINGS[finding.code].of_authority:
                    key = (authorities.get(finding.agent), finding.code, finding.message)
                    faults[key] = finding
                    hosts[key].append(host)
                if finding.severity == "error" or not FINDINGS[finding.code].of_authority:
                    own.append(finding)
            diagnosis.findings = own
        return [
            (replace(each, evidence={**each.evidence, "hosts": hosts[key][:_EXAMPLES]}), len(hosts[key]))
            for key, each in faults.items()
        ]

    def _suspect_references(self) -> Iterator[tuple[Finding, int]]:
        groups: dict[tuple[str, Any], list[HostDiagnosis]] = defaultdict(list)
        for diagnosis in self.hosts.values():
            if diagnosis.offset and diagnosis.identities:
                groups[diagnosis.offset.reference, diagnosis.identities[0]["authority"]].append(diagnosis)
        for (reference, dummy), group in groups.items():
            offsets = [each.offset.seconds for each in group if each.offset]
            for finding in rules.suspect_reference(offsets, reference=reference, limit=group[0].policy.max_clock_skew):
                yield finding, len(group)

    def _authority_findings(self) -> Iterator[Finding]:
        for answer in self._answers.values() if not self._retiring else ():
            retired = {name for each in self.hosts.values() for part in each.agents for name in part.plan.other_names}
            previous = {each.policy.previous_name for each in self.hosts.values() if each.policy.previous_name}
            known = self._owners.keys() | retired | previous
            for finding in AGENTS[answer["agent"]].authority_findings(answer, known):
                yield replace(finding, agent=answer["agent"])
