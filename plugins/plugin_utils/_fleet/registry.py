# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The agents that the collection knows, and what the fleet asks of each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, Protocol

from ...module_utils._node.orders import Order
from .._kubelet.agent import Kubelet
from .._model.findings import Finding
from .._model.steps import AgentDiagnosis, AgentEvidence, AnswerSources, Outcome, Run
from .._puppet.agent import Puppet
from .settings import HostPolicy


class Agent(Protocol):
    """Each agent has types of its own for its evidence, its answer and its question. They are `Any` only here."""

    # The module with which the delegate reads the authority.
    asking_module: str

    def probe_arguments(self, policy: HostPolicy) -> Mapping[str, object]:
        """Return this agent's options of the module examine."""

    def step_arguments(self) -> Mapping[str, object]:
        """Return this agent's options of the module node_steps."""

    def authority_evidence(self, run: Run, policy: HostPolicy, evidence: Any) -> Mapping[str, object] | None:
        """Return the fields that renew_authority adds to the evidence, or None if the host is no authority.

        `evidence` is the probe's reading of the files alone. `run` runs a module on the host.
        """

    def diagnose(self, given: AgentEvidence[HostPolicy, Any, Any], /) -> AgentDiagnosis:
        """Turn the evidence into findings and a plan."""

    def access(self, policy: HostPolicy) -> Mapping[str, object]:
        """Return the options with which the delegate reaches the authority.

        Hosts with the same options and delegate share one question.
        """

    def are_apart(self, first: HostPolicy, second: HostPolicy) -> bool:
        """Whether the inventory gives two hosts different authorities. In doubt, it does not."""

    def is_worth_listing(self, policy: HostPolicy) -> bool:
        """Whether to ask the authority even when every host is healthy."""

    def reusable_part(self, answer: Any) -> Mapping[str, object]:
        """Return the part of an answer that also serves a play's later `serial` batches."""

    def question(
        self,
        access: Any,
        parts: Sequence[Any],
        earlier: Any,
        *,
        repairs: bool,
    ) -> Mapping[str, object] | None:
        """Return the asking module's options, or None if an earlier batch's answer is enough.

        `parts` has each host's AgentDiagnosis.question, and `earlier` is the reusable part of that earlier answer.
        """

    def complete(self, answer: Any, options: Any, sources: AnswerSources[HostPolicy]) -> None:
        """Add to an answer what only the controller knows. `options` is what `question` has returned."""

    def authority_findings(self, answer: Any, known_names: Set[str]) -> Iterable[Finding]:
        """Return the findings about the authority that belong to no host."""

    def take_authority_steps(self, run: Run, due: Mapping[str, Sequence[Order]]) -> Iterator[tuple[str, Outcome]]:
        """Take each host's steps at its authority."""


# Only a Puppet CA can put a name out of force.
RETIRING_AGENT = Puppet()
AGENTS: dict[str, Agent] = {"puppet": RETIRING_AGENT, "kubelet": Kubelet()}
