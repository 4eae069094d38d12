# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask one authority, from its delegate, and keep the answer."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, cast

from ..module_utils._puppet.ca_types import CaQuestion, CaReading, ListedName
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.core_internals import identity_of
from ..plugin_utils._ansible.recorder import Recorder
from ..plugin_utils._ansible.variables import other_policies
from ..plugin_utils._fleet.fleet import Question
from ..plugin_utils._fleet.registry import AGENTS
from ..plugin_utils._puppet import recorded, unlisted

_OF_ANSIBLE = ("warnings", "deprecations", "exception")


class ActionModule(Action):
    argument_spec = {"question": {"type": "str", "required": True}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        question = Question(**self.state.questions.get(arguments["question"]))
        agent = AGENTS[question.agent]
        # Only this very task, in a later batch of the play, goes by what was read here. Any other use looks afresh.
        note = f"{identity_of(self._task)} {question.id}"
        earlier = self.state.notes.get(note) or {"lasting": {}, "first_hosts": []}
        lasting = earlier["lasting"]
        if self.host in earlier["first_hosts"]:
            lasting = {}  # A loop has brought the same batch back to this task.
        answer = {"asked": time.time(), "answered": time.time(), **lasting}

        problem = None
        options = agent.question(question.access, question.parts, lasting, repairs=question.repairs)
        if options is not None:
            asked = time.time()
            result, problem = self.try_module(agent.asking_module, options)
            if problem:
                answer.update(
                    problem=problem, lacks_access=result.get("lacks_access", False), login=result.get("login")
                )
            else:
                answer.update({key: result[key] for key in result.keys() - _OF_ANSIBLE})
            answer.update(asked=asked, answered=time.time())
            if result.get("certificates") and question.names:
                self._read_unlisted(question, options, answer["certificates"])
            if result.get("records"):
                reading, asked_of_ca = cast(CaReading, answer), cast(CaQuestion, options["question"])
                recorded.complete(reading, asked_of_ca, Recorder(self).lines_since, asked)
        if not problem and any(part.get("needs_inventory") for part in question.parts):
            answer["inventory"] = answer.get("inventory") or agent.from_inventory(other_policies(self.task_vars, ()))
        answer.update(agent=question.agent, for_hosts=bool(question.parts))
        self.state.answers.put(question.id, answer)
        has_other_batches = len(self.task_vars["ansible_play_batch"]) < len(self.task_vars["ansible_play_hosts_all"])
        if has_other_batches and not problem:
            first_hosts = [*earlier["first_hosts"], self.host]
            self.state.notes.put(note, {"lasting": agent.lasting(answer), "first_hosts": first_hosts})
        return {"msg": problem} if problem else {}

    def _read_unlisted(self, question: Question, options: Mapping[str, object], listing: list[ListedName]) -> None:
        """Add their certificates to a Puppet CA's listing. If that fails, unlisted.csv only lacks their facts."""
        others = [host for host in map(str, self.task_vars["groups"]["all"]) if host not in self.state.probes]
        names = unlisted.worth_reading(listing, set(question.names), others)
        if names:
            module = AGENTS[question.agent].asking_module
            result, dummy = self.try_module(module, {**options, "question": {"certificates_of": names}})
            for entry in listing:
                entry["encoded"] = result.get("encoded", {}).get(entry["name"])
