# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judge all hosts together: shared names and keys, the authority's own faults, the cap, and the batches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from .._model import holds
from .._model.catalogue import FINDINGS
from .._model.findings import Finding, causes_first, found
from .._model.settings import Policy
from . import rules
from .host import Answers, HostDiagnosis, Probe, authority_id, diagnose_host
from .progress import Progress
from .registry import AGENTS

_EXAMPLES = 20


@dataclass(frozen=True)
class Question:
    """One run of an agent's asking module, on the delegate."""

    id: str
    agent: str
    delegate: str
    access: Mapping[str, Any]
    parts: list[Mapping[str, Any]]


def questions(examinations: Iterable[Probe]) -> list[Question]:
    asked: dict[str, Question] = {}
    for examination in examinations:
        verdict = diagnose_host(examination, {})
        policy = verdict.policy
        for each in verdict.assessments:
            agent = AGENTS[each.agent]
            own = each.question if verdict.steps or each.needs_answer else None
            if own is not None or agent.can_survey(policy):
                key = authority_id(each.agent, policy)
                question = asked.setdefault(key, Question(key, each.agent, policy.delegate, agent.access(policy), []))
                question.parts.extend([] if own is None else [own])
    return list(asked.values())


class Fleet:
    """`bystanders` gives the inventory's other hosts. It is called only when they matter, as that is slow."""

    def __init__(
        self,
        examinations: Iterable[Probe],
        answers: Answers,
        progress: Mapping[str, Progress],
        bystanders: Callable[[], Iterable[Policy]],
    ) -> None:
        self._answers, self._bystanders = answers, bystanders
        self.progress = progress
        self.verdicts = {each.host: self._judge(each) for each in examinations}
        for host, finding in rules.duplicates({host: each.identities for host, each in self.verdicts.items()}):
            self.verdicts[host].findings = causes_first([*self.verdicts[host].findings, finding])
        self._faults = self._collect_authority_faults()
        self._hold_what_must_wait()

    def findings(self) -> list[tuple[Finding, int]]:
        """Those that belong to no single host, each with the number of hosts that it concerns."""
        return [*self._faults, *self._suspect_references(), *((each, 0) for each in self._surveys())]

    def batches(self, hosts: Iterable[str]) -> list[list[str]]:
        """Those of these hosts that are to be repaired now."""
        ready = [self.verdicts[host] for host in hosts if self._is_ready(host)]
        alone = {each.policy.host for each in ready if any(part.alone and part.steps for part in each.assessments)}
        others = [each.policy.host for each in ready if each.policy.host not in alone]
        size = min((each.policy.batch for each in ready), default=1)
        return [[host] for host in sorted(alone)] + [others[at : at + size] for at in range(0, len(others), size)]

    def _judge(self, examination: Probe) -> HostDiagnosis:
        progress = self.progress.get(examination.host)
        if not progress or not progress.has_begun:
            verdict = diagnose_host(examination, self._answers)
        else:
            verdict = diagnose_host(examination, self._answers_after(progress, examination.policy))
            verdict.steps, verdict.holds = progress.remaining, []
            if progress.failure:
                verdict.findings = causes_first([*verdict.findings, found("repair_failed", progress.failure)])
        verdict.holds += progress.holds if progress else ()
        # Ten thousand hosts' certificates need not stay in memory.
        verdict.assessments = [replace(each, details={}, windows=()) for each in verdict.assessments]
        return verdict

    def _answers_after(self, progress: Progress, policy: Policy) -> Answers:
        """The delegate's answer is out of date for an agent that was repaired, but a step may have brought another."""
        answers = dict(self._answers)
        for agent in {step.agent for step in progress.steps}:
            answers.pop(authority_id(agent, policy), None)
            if newer := progress.carried[agent].get("answer"):
                answers[authority_id(agent, policy)] = newer
        return answers

    def _is_ready(self, host: str) -> bool:
        verdict = self.verdicts.get(host)
        has_begun = host in self.progress and self.progress[host].has_begun
        return bool(verdict and verdict.steps and not verdict.holds and not has_begun)

    def _hold_what_must_wait(self) -> None:
        for host, verdict in self.verdicts.items():
            if verdict.steps and not (host in self.progress and self.progress[host].has_begun):
                for identity in verdict.identities:
                    verdict.holds += holds.duplicate_name(identity["name"], self._rivals(verdict, identity))
                verdict.holds += holds.plan_changed(verdict.digest, verdict.policy)
        drastic = [each for host, each in self.verdicts.items() if each.is_drastic and self._is_ready(host)]
        count = len(drastic) + sum(each.is_drastic and each.has_begun for each in self.progress.values())
        for verdict in drastic:
            verdict.holds += holds.too_many(count, verdict.policy)

    def _rivals(self, verdict: HostDiagnosis, identity: Mapping[str, Any]) -> Iterator[str]:
        """The other hosts that claim this name, or are given it, at the same authority."""
        agent = identity["agent"]
        for other in self._owners.get((identity["name"] or "").lower(), {}).values():
            examined = self.verdicts.get(other.host)
            theirs = [each["authority"] for each in examined.identities if each["agent"] == agent] if examined else []
            same = identity["authority"] in theirs if theirs else not AGENTS[agent].are_apart(other, verdict.policy)
            if same and other.host != verdict.policy.host:
                yield other.host

    @cached_property
    def _owners(self) -> dict[str, dict[str, Policy]]:
        owners: dict[str, dict[str, Policy]] = defaultdict(dict)
        for policy in (*(each.policy for each in self.verdicts.values()), *self._bystanders()):
            for name in policy.vouched_names:
                owners[name][policy.host] = policy
        for verdict in self.verdicts.values():
            for identity in verdict.identities:
                owners[(identity["name"] or "").lower()][verdict.policy.host] = verdict.policy
        return owners

    def _collect_authority_faults(self) -> list[tuple[Finding, int]]:
        faults: dict[tuple[Any, ...], Finding] = {}
        hosts: dict[tuple[Any, ...], list[str]] = defaultdict(list)
        for host, verdict in sorted(self.verdicts.items()):
            authorities = {each["agent"]: each["authority"] for each in verdict.identities}
            for finding in (each for each in verdict.findings if FINDINGS[each.code].of_authority):
                key = (authorities.get(finding.agent), finding.code, finding.message)
                faults[key] = finding
                hosts[key].append(host)
            verdict.findings = [
                each for each in verdict.findings if each.severity == "error" or not FINDINGS[each.code].of_authority
            ]
        return [
            (replace(each, evidence={**each.evidence, "hosts": hosts[key][:_EXAMPLES]}), len(hosts[key]))
            for key, each in faults.items()
        ]

    def _suspect_references(self) -> Iterator[tuple[Finding, int]]:
        groups: dict[tuple[str, Any], list[HostDiagnosis]] = defaultdict(list)
        for verdict in self.verdicts.values():
            if verdict.offset and verdict.identities:
                groups[verdict.offset.reference, verdict.identities[0]["authority"]].append(verdict)
        for (reference, dummy), group in groups.items():
            offsets = [each.offset.seconds for each in group if each.offset]
            for finding in rules.suspect_reference(offsets, reference=reference, limit=group[0].policy.max_clock_skew):
                yield finding, len(group)

    def _surveys(self) -> Iterator[Finding]:
        for answer in self._answers.values():
            findings: Sequence[Finding] = list(AGENTS[answer["agent"]].survey(answer, self._owners.keys()))
            yield from (replace(each, agent=answer["agent"]) for each in findings)
