# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The agents that the collection knows, and what the fleet asks of each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, Protocol

from .._kubelet.agent import Kubelet
from .._model.findings import Finding
from .._model.settings import Policy
from .._model.steps import AgentDiagnosis, AgentEvidence, Outcome, Run
from .._puppet.agent import Puppet


class Agent(Protocol):
    # The module with which the delegate reads the authority.
    asking_module: str

    def probe_arguments(self, policy: Policy) -> dict[str, Any]:
        """This agent's options of the module examine."""

    def step_arguments(self) -> dict[str, Any]:
        """This agent's options of the module node_steps."""

    def load(self, case: AgentEvidence) -> object:
        """Read the evidence into types. It raises if the evidence does not have the agreed shape."""

    def diagnose(self, case: AgentEvidence) -> AgentDiagnosis:
        """Evidence in; findings, steps and holds out."""

    def access(self, policy: Policy) -> dict[str, Any]:
        """The options that reach the authority. Hosts with the same options and delegate share one question."""

    def are_apart(self, first: Policy, second: Policy) -> bool:
        """Whether the inventory says that two hosts have different authorities. In doubt, they have the same."""

    def is_worth_listing(self, policy: Policy) -> bool:
        """Whether to ask the authority even when every host is healthy."""

    def lasting(self, answer: Mapping[str, Any]) -> dict[str, Any]:
        """The part of an answer that also serves the later batches of a play with `serial`."""

    def question(
        self,
        access: Mapping[str, Any],
        parts: Sequence[Mapping[str, Any]],
        lasting: Mapping[str, Any],
        *,
        repairs: bool,
    ) -> dict[str, Any] | None:
        """The asking module's options, from each host's AgentDiagnosis.question. None if `lasting` is enough."""

    def from_inventory(self, policies: Iterable[Policy]) -> Mapping[str, Any]:
        """What a question with `needs_inventory` gets to know of all hosts, as the answer's `inventory`."""

    def authority_findings(self, answer: Mapping[str, Any], known_names: Set[str]) -> Iterable[Finding]:
        """Findings about the authority that belong to no host."""

    def take_authority_steps(
        self, run: Run, due: Mapping[str, Sequence[Mapping[str, Any]]]
    ) -> Iterator[tuple[str, Outcome]]:
        """Take each host's steps, which have an id, a name as `step`, and arguments."""


# Only a Puppet CA can put a name out of force.
RETIRING_AGENT = Puppet()
AGENTS: dict[str, Agent] = {"puppet": RETIRING_AGENT, "kubelet": Kubelet()}
