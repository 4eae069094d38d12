# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The base of this collection's actions."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.module_utils.basic import missing_required_lib
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from .._fleet.fleet import Fleet
from .._fleet.host import Probe
from .._fleet.registry import AGENTS
from .._model.pki import HAS_CRYPTOGRAPHY
from .._model.settings import PREFIX, Policy, PolicyError, doubt_about
from . import twins
from .ledger import Ledger
from .survey import without_blank_answers
from .variables import address_of, other_policies, plain, read_variables, set_by_facts, without_facts


class Action(ActionBase):
    """A subclass gives its `argument_spec`, and `act`."""

    argument_spec: Mapping[str, Any] = {}

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        if not HAS_CRYPTOGRAPHY:
            raise AnsibleActionFail(missing_required_lib("cryptography"))
        given = without_blank_answers(self._task, task_vars or {})
        self.task_vars = {name: given[name] for name in without_facts(given)} if set_by_facts(given) else given
        self.ledger, self._facts = Ledger(), dict[str, Any]()
        self.host = str(self.task_vars["inventory_hostname"])
        try:
            result = self.act(plain(self.validate_argument_spec(self.argument_spec)[1]))
        except PolicyError as error:
            raise AnsibleActionFail(str(error)) from None
        return {"changed": False, **result, **({"ansible_facts": self._facts} if self._facts else {})}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def variables(self) -> dict[str, Any]:
        variables = read_variables(self.task_vars, self.variable)
        for name in (each for each in self.task_vars if each.startswith(PREFIX)):
            if name not in self.ledger.doubted and (doubt := doubt_about(name.removeprefix(PREFIX))):
                self.ledger.doubted.put(name, True)
                Display().warning(doubt)
        return variables

    def variable(self, name: str) -> Any:
        return self._templar.template(self.task_vars.get(name))

    def fleet(self) -> Fleet:
        ledger, plan = self.ledger, {"approved_plan": plain(self.variable("nodecert_approved_plan"))}
        return Fleet(
            (replace(each, variables={**each.variables, **plan}) for each in ledger.all_examinations()),
            dict(ledger.answers.items()),
            ledger.all_progress(),
            lambda: other_policies(self.task_vars, ledger.examinations),
        )

    def run_module(self, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Run one of the collection's modules, or on Windows its twin."""
        connection = self._connection
        if getattr(connection._shell, "_IS_WINDOWS", False) and name in twins.MODULES:
            name, arguments = twins.on_windows(name, arguments)
            # --become on a mixed inventory means sudo, which Windows has not.
            if connection.become and connection.become.name != "runas":
                connection.set_become_plugin(None)
        elif self._task.delegate_to == "localhost":
            # --become is meant for the nodes, not for the controller.
            connection.set_become_plugin(None)
        given = {key: value for key, value in arguments.items() if value is not None}
        result = self._execute_module(f"nodecert.enrolment.{name}", given, task_vars=self.task_vars)
        # Of a node's facts only this one is taken: any other could set a variable that vouches for it.
        facts = result.pop("ansible_facts", None) or {}
        self._facts.update({key: facts[key] for key in facts if key == "discovered_interpreter_python"})
        return result

    def try_module(self, name: str, arguments: Mapping[str, Any]) -> tuple[dict[str, Any], str | None]:
        """The result, and why the module failed or could not be run."""
        try:
            result = self.run_module(name, arguments)
        except AnsibleError as error:
            return {}, _one_line(str(error))
        if not result.get("failed") and not result.get("unreachable"):
            return result, None
        # From ansible-core 2.19 on, a module that crashes leaves no msg.
        crash = getattr(getattr(result.get("exception"), "event", None), "msg", "The module failed.")
        return result, _one_line(f"{result.get('msg', crash)} {str(result.get('module_stderr', ''))[-400:]}")

    def examine(self, variables: Mapping[str, Any]) -> Probe:
        """Probe the task's host. A failure is part of the result."""
        address = address_of(self.variable("ansible_host"))
        if forged := set_by_facts(self.task_vars):
            return Probe(self.host, address, variables, forged=forged)
        arguments = probe_arguments(Policy.parse(self.host, variables, address))
        before = time.time()
        result, error = self.try_module("enrolment_info", arguments)
        times, connection = (before, time.time()), self._connection._load_name
        return Probe(self.host, address, variables, *times, result.get("evidence"), error, connection)


def probe_arguments(policy: Policy) -> dict[str, Any]:
    arguments = {"agents": list(policy.agents) or None, "timeout": policy.timeout}
    for agent in AGENTS.values():
        arguments.update(agent.probe_arguments(policy))
    return arguments


def _one_line(text: str) -> str:
    return " ".join(text.split())[:1000]
