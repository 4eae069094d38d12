# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask one authority, from its delegate, and keep the answer."""

from __future__ import annotations

import time
from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.core_internals import identity_of
from ..plugin_utils._ansible.recorder import Recorder
from ..plugin_utils._ansible.variables import other_policies
from ..plugin_utils._fleet.fleet import Question
from ..plugin_utils._fleet.registry import AGENTS
from ..plugin_utils._fleet.settings import HostPolicy
from ..plugin_utils._model.steps import AnswerSources

_OF_ANSIBLE = ("warnings", "deprecations", "exception")


class ActionModule(Action):
    argument_spec = {"question": {"type": "str", "required": True}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        question = Question(**self.state.questions.get(arguments["question"]))
        agent = AGENTS[question.agent]
        # Only this very task, in a later batch of the play, goes by what was read here. Any other use looks afresh.
        note = f"{identity_of(self._task)} {question.id}"
        earlier = self.state.notes.get(note) or {"reusable": {}, "first_hosts": []}
        reusable = earlier["reusable"]
        if self.host in earlier["first_hosts"]:
            reusable = {}  # A loop has brought the same batch back to this task.
        answer = {"asked": time.time(), "answered": time.time(), **reusable}

        problem = None
        options = agent.question(question.access, question.parts, reusable, repairs=question.repairs)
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
        if not problem:
            agent.complete(answer, options, self._sources(question))
        answer.update(agent=question.agent, for_hosts=bool(question.parts))
        self.state.answers.put(question.id, answer)
        has_other_batches = len(self.task_vars["ansible_play_batch"]) < len(self.task_vars["ansible_play_hosts_all"])
        if has_other_batches and not problem:
            first_hosts = [*earlier["first_hosts"], self.host]
            self.state.notes.put(note, {"reusable": agent.reusable_part(answer), "first_hosts": first_hosts})
        return {"msg": problem} if problem else {}

    def _sources(self, question: Question) -> AnswerSources[HostPolicy]:
        hosts = self.task_vars["groups"]["all"]
        return AnswerSources(
            run=self.try_module,
            names=question.names,
            parts=question.parts,
            unexamined_hosts=lambda: [host for host in map(str, hosts) if host not in self.state.probes],
            policies=lambda: other_policies(self.task_vars, ()),
            changes_since=Recorder(self).lines_since,
        )
