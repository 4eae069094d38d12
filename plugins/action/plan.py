# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Work out what to ask the authorities, and then which hosts take their steps together."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.holders import is_dead, new_holder
from ..plugin_utils._ansible.recorder import Recorder
from ..plugin_utils._ansible.retiring import NamesToRetire
from ..plugin_utils._ansible.state import put_probe
from ..plugin_utils._ansible.variables import pattern_of, require_selected
from ..plugin_utils._ansible.wrong_playbook import refuse_work_of_another
from ..plugin_utils._fleet.fleet import Fleet, questions
from ..plugin_utils._fleet.host import Probe
from ..plugin_utils._fleet.progress import Carried, Progress, rounds_of
from ..plugin_utils._model.changes import recorded
from ..plugin_utils._model.settings import PolicyError
from ..plugin_utils._model.steps import AgentDiagnosis


class ActionModule(Action):
    _requires_connection = False
    argument_spec = {
        "what": {"type": "str", "required": True, "choices": ["hosts_of_names", "questions", "batches"]},
        "retire": {"type": "bool", "default": False},
    }

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if arguments["what"] == "batches":
            return self._batches()
        if arguments["what"] == "hosts_of_names":
            return self._hosts_to_examine()
        refuse_work_of_another(self.playbook, self.extra_variables())
        self.state.begin_use()
        if arguments["retire"]:
            self._take_up_names()
        else:
            self._take_up_hosts()
        asked = questions(self.state.all_probes())
        for question in asked:
            self.state.questions.put(question.id, asdict(question))
        return {"questions": [{"id": each.id, "agent": each.agent, "delegate": each.delegate} for each in asked]}

    def _take_up_hosts(self) -> None:
        self._refuse_invalid_variables()
        strategy = str(self._task.get_play().strategy)
        if strategy.endswith(("free", "host_pinned")):
            raise PolicyError(f"The hosts are judged together, which the strategy {strategy} prevents. Use linear.")
        hosts = list(map(str, self.task_vars["ansible_play_batch"]))
        for host in hosts:
            if host not in self.state.probes:
                self._take_up_failure(host)
        selections = set()
        for probe in self.state.all_probes():
            if probe.variables.get("hosts") and probe.policy.hosts:
                selections.add(probe.policy.hosts)
        require_selected(self._task, selections, [host for host in hosts if host in self.state.probes])
        # A play may call the role again, to retry the host that failed.
        if (self.state.notes.get("failed") or {}).get("host") in hosts:
            self.state.notes.drop("failed")

    def _take_up_failure(self, host: str) -> None:
        """With a bad connection variable, or at the task's timeout, Ansible fails a task without our action's word."""
        result = self.task_vars["hostvars"][host].get("_nodecert_examined") or {}
        if result.get("failed") or result.get("unreachable"):
            put_probe(self.state.probes, Probe(host, None, {}, after=time.time(), error=str(result.get("msg"))))

    def _hosts_to_examine(self) -> dict[str, Any]:
        hosts = [host for host in NamesToRetire(self).hosts() if host not in self.state.arrivals]
        return {"hosts": hosts, "pattern": pattern_of(hosts)}

    def _take_up_names(self) -> None:
        self._refuse_invalid_variables()
        examined = dict(self.state.probes.items())
        for host in examined:
            self.state.probes.drop(host)
        for probe in NamesToRetire(self).probes(examined):
            put_probe(self.state.probes, probe)

    def _refuse_invalid_variables(self) -> None:
        invalid = self.state.notes.get("invalid")
        if invalid:
            self.state.notes.drop("invalid")
            raise PolicyError(invalid)

    def _batches(self) -> dict[str, Any]:
        fleet = self.fleet(repairs=True)
        play_hosts = set(map(str, self.task_vars["ansible_play_hosts_all"]))
        mistakes = list(fleet.mistakes(play_hosts))
        if mistakes:
            raise PolicyError(f"{' '.join(mistakes[:10])} Nothing was changed.")
        first, last = fleet.batches()
        if first or last:
            self._prepare_record(min(fleet.hosts) if self.playbook else self.host, fleet, [*first, *last])
        holder = new_holder()
        numbers = {}
        hosts = {}
        for number, batch in enumerate([*first, *last]):
            phase = "first" if number < len(first) else "last"
            for host in batch:
                numbers[host] = number
                hosts[host] = {phase: [number]}
        for host, diagnosis in fleet.hosts.items():
            if diagnosis.steps or diagnosis.is_deferred:
                progress = Progress.of(diagnosis)
                progress.batch = f"{holder} {numbers.get(host)}"
                for each in diagnosis.agents:
                    dead = each.lease_holder if is_dead(each.lease_holder) else None
                    progress.carried[each.agent] = {"holder": holder, "supersedes": dead, **_own_identity(each)}
                self.state.progress.put(host, progress.dump())

        rounds = [_rounds(fleet, batch) for batch in (*first, *last)]
        # After a renewal, the authorities that had no step are examined again too.
        involved = fleet.hosts if self.renews_authority and hosts else hosts
        on_nodes = {
            name: step.delegate for name in hosts for step in fleet.hosts[name].steps if step.is_on_another_node
        }
        return {"hosts": hosts, "rounds": rounds, "pattern": pattern_of(involved), "on_nodes": on_nodes}

    def _prepare_record(self, host_with_settings: str, fleet: Fleet, batches: list[list[str]]) -> None:
        """It is better to stop before the first step than at the first line."""
        recorder = Recorder(self)
        recorder.go_by(host_with_settings)
        steps = [step for batch in batches for host in batch for step in fleet.hosts[host].steps]
        if any(step.changes or step.at_authority for step in steps):
            recorder.require_writable()


def _own_identity(diagnosis: AgentDiagnosis) -> Carried:
    identity = diagnosis.identity
    certificate = identity["certificate"] if identity else None
    return {
        "own_name": identity["name"] if identity else None,
        "own_certificate": recorded(certificate) if certificate else None,
    }


def _rounds(fleet: Fleet, batch: list[str]) -> list[list[Mapping[str, object]]]:
    """For each round of a batch, the delegates that have steps to take, and for which hosts."""
    rounds: list[dict[str, list[str]]] = []
    for host in batch:
        diagnosis = fleet.hosts[host]
        delegates = (step.delegate for step in diagnosis.steps if step.at_authority and step.delegate)
        delegate = next(delegates, diagnosis.policy.delegate)
        for number, is_at_authority in enumerate(rounds_of(diagnosis.steps)):
            if number == len(rounds):
                rounds.append(defaultdict(list))
            if is_at_authority:
                rounds[number][delegate].append(host)
    described: list[list[Mapping[str, object]]] = []
    for hosts_by_delegate in rounds:
        described.append([{"delegate": delegate, "hosts": hosts} for delegate, hosts in hosts_by_delegate.items()])
    return described
