# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask one authority, from its delegate, and keep the answer."""

from __future__ import annotations

import time
from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._fleet.fleet import Question
from ..plugin_utils._fleet.registry import AGENTS

_OF_ANSIBLE = ("invocation", "warnings", "deprecations", "exception")


class ActionModule(Action):
    argument_spec = {"question": {"type": "str", "required": True}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        question = Question(**self.ledger.questions.get(arguments["question"]))
        agent = AGENTS[question.agent]
        earlier = self.ledger.answers.get(question.id) or {}
        kept = {field: earlier[field] for field in agent.once_a_run if field in earlier}
        if kept and not question.parts:
            return {}
        asked = time.time()
        options = {**question.access, **agent.question(question.parts, first=not kept)}
        result, problem = self.try_module(agent.asking_module, options)
        answer: dict[str, Any] = {key: result[key] for key in result if key not in _OF_ANSIBLE}
        answer = {"problem": problem} if problem else answer
        answer.update(kept, agent=question.agent, for_hosts=bool(question.parts), asked=asked, answered=time.time())
        self.ledger.answers.put(question.id, answer)
        return {"msg": problem} if problem else {}
