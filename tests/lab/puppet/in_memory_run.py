# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The role's loop without Ansible, for a World. It takes one step at a time, so that any one can be made to fail."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Mapping
from typing import Any

from ansible_collections.nodecert.enrolment.plugins.module_utils._node.steps import take_steps
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet import ca_question, probe
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.ca_access import open_access
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.ca_admin import CaAdmin
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.ca_repair import carry_out
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.repair import Repair
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._ansible.state import State
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._ansible.step_runner import StepRunner
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.fleet import Fleet, Past, questions
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.host import Probe, validated
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.progress import Progress
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.registry import AGENTS
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.steps import Outcome, Step
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.document import host_entries
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.outcome import reasons_to_fail

from .in_memory import MemoryNode, World

# It gets the host, the step, and the means to take it. It gives what the controller learns, or None for nothing.
Interference = Callable[[str, Step, Callable[[], Outcome]], Outcome | None]


class Killed(Exception):
    """An interference raises it to end the run at once."""


class Run:
    """The variables are named without their prefix."""

    def __init__(self, world: World, **variables: Any) -> None:
        self._world, self._state = world, State(secrets.token_hex(8))
        access = {name.removeprefix("nodecert_"): value for name, value in world.ca.variables.items()}
        self._variables = {**access, **variables}
        self._probes = {host: self._examine(node) for host, node in world.nodes.items()}
        for name in variables.get("decommission", ()):
            self._probes[name] = Probe(name, None, self._variables, after=time.time(), retires=True)
        self._answers = {}
        for question in questions(self._probes.values()):
            options: Any = AGENTS["puppet"].question(question.access, question.parts, {}, repairs=True)
            asked = {"agent": "puppet", "for_hosts": True, "asked": time.time()}
            self._answers[question.id] = {**ca_question.answer(options), **asked, "answered": time.time()}
        self.fleet = self._fleet()

    @property
    def entries(self) -> dict[str, dict[str, Any]]:
        return host_entries(self._fleet(), lambda host: None)

    @property
    def failed(self) -> set[str]:
        fail_on = ("broken", "unknown")
        return {
            host for host, each in self.entries.items() if reasons_to_fail(each, fail_on, repairs=True, dry_run=False)
        }

    def repair(self, interfere: Interference = lambda host, step, take: take()) -> Run:
        first, last = self.fleet.batches()
        batches = {host: str(number) for number, batch in enumerate([*first, *last]) for host in batch}
        holder = f"lab:1:{secrets.token_hex(4)}"
        for host, diagnosis in self.fleet.hosts.items():
            if diagnosis.steps or diagnosis.is_deferred:
                progress = Progress.of(diagnosis)
                progress.batch = batches.get(host, "")
                progress.carried["puppet"] = {"holder": holder, "supersedes": diagnosis.agents[0].lease_holder}
                self._state.progress.put(host, progress.dump())
        for host in batches:
            self._take_steps(host, interfere)
        return self

    def _take_steps(self, host: str, interfere: Interference) -> None:
        while True:
            runner = StepRunner(self._state, host)
            due = [step for place in (False, True) for step in runner.next_steps(at_authority=place, dry_run=False)]
            if not due:
                break
            [order] = runner.begin(due[:1])
            outcome = interfere(host, due[0], lambda step=due[0], order=order: _take(step, order))  # type: ignore[misc]
            if outcome:
                runner.end(due[:1], outcome)
        if host in self._world.nodes:
            self._probes[host] = self._examine(self._world.nodes[host])
            runner.progress.is_examined_again = True
            runner.save()

    def _examine(self, node: MemoryNode) -> Probe:
        variables = {**self._variables, "puppet_config": str(node.folder / "puppet.conf"), "name": [node.name]}
        options = {"puppet_settings": {}, "gather": ["authority"], "timeout": 1, "ask_agent": "always", "script": ""}
        now = time.time()
        evidence = {
            "puppet": probe.examine({**variables, **options}),
            "clock": {"started": now, "ended": now, "service": None},
        }
        return validated(Probe(node.host, None, variables, now, now, evidence))

    def _fleet(self) -> Fleet:
        progress = self._state.all_progress()
        return Fleet(self._probes.values(), self._answers, progress, list, past=Past(), now=time.time())


def _take(step: Step, order: Mapping[str, Any]) -> Outcome:
    if step.at_authority:
        [result] = carry_out([[order]], lambda: CaAdmin(open_access(step.arguments["access"])))
    else:
        result = take_steps("puppet", [order], lambda arguments: Repair(arguments, ""))
    return Outcome(result["done"], result["problem"], result["hold"])
