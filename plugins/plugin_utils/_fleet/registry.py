# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The agents that the collection knows, and what the fleet's judgement asks of each."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Protocol

from .._kubelet.agent import Kubelet
from .._model.findings import Finding
from .._model.settings import Policy
from .._model.steps import AgentDiagnosis, AgentEvidence
from .._puppet.agent import Puppet


class Agent(Protocol):
    # The module with which the delegate reads the authority, and the fields that only its first answer in a run has.
    asking_module: str
    once_a_run: Sequence[str]

    def probe_arguments(self, policy: Policy) -> dict[str, Any]:
        """This agent's options of enrolment_info."""

    def searched(self, evidence: Mapping[str, Any]) -> Sequence[str] | None:
        """Where the probe looked in vain, or None if the agent is there."""

    def assess(self, case: AgentEvidence) -> AgentDiagnosis:
        """Evidence in; findings, steps and holds out."""

    def access(self, policy: Policy) -> dict[str, Any]:
        """The options that reach the authority. Hosts with the same options and delegate share one question."""

    def are_apart(self, first: Policy, second: Policy) -> bool:
        """Whether the inventory says that two hosts have different authorities. In doubt, they have the same."""

    def can_survey(self, policy: Policy) -> bool:
        """Whether the authority is worth asking even when every host is healthy."""

    def question(self, parts: Sequence[Mapping[str, Any]], *, first: bool) -> dict[str, Any]:
        """The asking module's other options, from each host's AgentDiagnosis.question."""

    def survey(self, answer: Mapping[str, Any], known_names: Set[str]) -> Iterable[Finding]:
        """Findings about the authority that belong to no host."""


AGENTS: dict[str, Agent] = {"puppet": Puppet(), "kubelet": Kubelet()}
