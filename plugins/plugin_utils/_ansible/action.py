# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The base of this collection's actions."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure, AnsibleError
from ansible.module_utils.basic import missing_required_lib
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils._node import sealing
from .._fleet.fleet import Fleet
from .._fleet.host import Probe, validated
from .._fleet.registry import AGENTS
from .._fleet.settings import HostPolicy, misspelling_warning
from .._model.findings import printable
from .._model.pki import HAS_CRYPTOGRAPHY
from .._model.settings import PREFIX, PolicyError
from .._report.schema import HAS_FASTJSONSCHEMA
from . import core_internals
from .module_results import one_line, problem_of
from .state import State
from .variables import (
    address_of,
    inventory_variables,
    other_policies,
    plain,
    read_variables,
    refuse_cut_values,
    set_by_facts,
    without_blank_answers,
    without_facts,
)

_POWERSHELL_TWINS = {
    "posix_examine": "win_examine",
    "puppet_node_steps": "win_node_steps",
    "quarantine_restore": "win_quarantine_restore",
}


class Action(ActionBase):
    """A subclass gives its `argument_spec`, and `act`."""

    argument_spec: Mapping[str, Any] = {}
    # Whether try_module has lost the connection.
    is_unreachable = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        # An action runs in a fork. Searching what that inherits for garbage would copy all of Ansible's memory.
        gc.freeze()
        super().run(tmp, task_vars)
        if not HAS_CRYPTOGRAPHY:
            raise AnsibleActionFail(missing_required_lib("cryptography"))
        # Only the report needs it, but by then a repair has made its changes.
        if not HAS_FASTJSONSCHEMA:
            raise AnsibleActionFail(missing_required_lib("fastjsonschema"))
        self.task_vars = without_blank_answers(self._task, task_vars or {})
        if set_by_facts(self.task_vars):
            self.task_vars = {name: self.task_vars[name] for name in without_facts(self.task_vars)}
        self.host = str(self.task_vars["inventory_hostname"])
        self.dry_run = bool(self._task.check_mode)
        # The plays of one of the collection's own playbooks share their state.
        self.playbook: str | None = plain(self.variable("_nodecert_playbook"))
        self.renews_authority = bool(self.variable("_nodecert_renews_authority"))
        self.state = State(self.playbook or core_internals.identity_of(self._task.get_play()))
        self._facts: dict[str, Any] = {}
        try:
            result = {"changed": False, **self.act(self.arguments())}
        except PolicyError as error:
            raise AnsibleActionFail(printable(str(error))) from None
        if self._facts:
            result["ansible_facts"] = self._facts
        return result

    def arguments(self) -> dict[str, Any]:
        dummy, arguments = self.validate_argument_spec(self.argument_spec)
        return dict(plain(arguments))

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def is_last_batch(self) -> bool:
        """Whether no `serial` batch of the play is still to come. Failed hosts are in neither list."""
        return self.task_vars["ansible_play_hosts"][-1] in self.task_vars["ansible_play_batch"]

    def variables(self) -> dict[str, Any]:
        refuse_cut_values()
        variables = read_variables(self.task_vars, self.variable)
        for name in self.task_vars:
            if not name.startswith(PREFIX) or name in self.state.warned_variables:
                continue
            warning = misspelling_warning(name.removeprefix(PREFIX))
            if warning:
                self.state.warned_variables.put(name, True)
                Display().warning(warning)
        return variables

    def variable(self, name: str) -> Any:
        return self._templar.template(self.task_vars.get(name))

    def extra_variables(self) -> Mapping[str, Any]:
        return dict(self._task.get_variable_manager().extra_vars)

    def fleet(self, *, repairs: bool) -> Fleet:
        """A diagnosis makes a plan to be approved, and so does not go by one that an earlier job has left."""
        if repairs:
            approval = {"approved_plan": plain(self.variable("nodecert_approved_plan"))}
        else:
            approval = {"require_plan": False}
        peers = {}
        if self.renews_authority:
            peers = {each.host: each.evidence for each in self.state.all_probes() if each.evidence}
        return Fleet(
            (replace(each, variables={**each.variables, **approval}, peers=peers) for each in self.state.all_probes()),
            dict(self.state.answers.items()),
            self.state.all_progress(),
            lambda: other_policies(self.task_vars, self.state.probes),
            earlier_batches=self.state.earlier_batches(),
            now=time.time(),
        )

    def run_module(self, name: str, arguments: Mapping[str, object]) -> dict[str, Any]:
        """Run one of the collection's modules, or on Windows its twin."""
        connection = self._connection
        given = {key: value for key, value in arguments.items() if value is not None}
        if name == "puppet_ca_step":
            given.update(self._delegates_own("puppet_config"))
        if core_internals.is_windows(connection) and name in _POWERSHELL_TWINS:
            name = _POWERSHELL_TWINS[name]
            given = {key: value for key, value in given.items() if not key.startswith("kubelet_")}
            core_internals.drop_posix_become(connection)
        elif self._task.delegate_to == "localhost":
            # --become is meant for the nodes, not for the controller.
            connection.set_become_plugin(None)
        result = self._execute_discreetly(f"nodecert.enrolment.{name}", given)
        result.pop("invocation", None)
        # Of a node's facts only this one is taken: any other could set a variable that vouches for it.
        facts = result.pop("ansible_facts", None) or {}
        if "discovered_interpreter_python" in facts:
            self._facts["discovered_interpreter_python"] = facts["discovered_interpreter_python"]
        return result

    def _delegates_own(self, name: str) -> dict[str, object]:
        """Return a variable of the delegate itself, if the inventory has it."""
        delegate = self._task.delegate_to
        if not delegate or delegate not in self.task_vars["hostvars"]:
            return {}
        value = inventory_variables(self.task_vars, str(delegate)).get(name)
        return {name: value} if value else {}

    def _execute_discreetly(self, name: str, arguments: dict[str, object]) -> dict[str, Any]:
        # A module logs its arguments, and a certificate among them may hold a pre-shared key.
        task_vars = {**self.task_vars, "ansible_no_target_syslog": True}
        key, environment = sealing.new_key(), self._task.environment
        # A Windows host gets its modules through a pipe, whatever the settings say.
        sealed = arguments if core_internals.is_windows(self._connection) else sealing.seal(arguments, key)
        if sealed != arguments:
            given = environment if isinstance(environment, list) else [environment]
            self._task.environment = [*given, {sealing.KEY_VARIABLE: key}]
        try:
            return self._execute_module(name, sealed, task_vars=task_vars)
        finally:
            self._task.environment = environment

    def try_module(self, name: str, arguments: Mapping[str, object]) -> tuple[dict[str, Any], str | None]:
        """The result, and why the module failed or could not be run."""
        try:
            result = self.run_module(name, arguments)
        except AnsibleError as error:
            self.is_unreachable = isinstance(error, AnsibleConnectionFailure)
            return {}, one_line(str(error))
        return result, problem_of(result)

    def examine(
        self, variables: Mapping[str, Any], *, is_proved: bool = False, of: str | None = None, **options: object
    ) -> Probe:
        """Probe the task's host, or `of`, to which the task is delegated.

        A failure is part of the result. The options beat those that the variables give.
        """
        host, address = self.host, address_of(self.variable("ansible_host"))
        forged = set_by_facts(self.task_vars)
        if of:
            host, address, forged = of, address_of(self.task_vars["hostvars"][of].get("ansible_host")), []
        if forged:
            return Probe(host, address, variables, after=time.time(), forged=forged)
        policy = replace(HostPolicy.parse(host, variables, address), renews_authority=self.renews_authority)
        arguments: dict[str, object] = {"agents": list(policy.agents) or None, "timeout": policy.timeout}
        for agent in AGENTS.values():
            arguments.update(agent.probe_arguments(policy))

        def probe(ask_agent: str, **narrowed: object) -> Probe:
            before = time.time()
            result, error = self.try_module(
                "posix_examine", {**arguments, "ask_agent": ask_agent, **options, **narrowed}
            )
            unchecked = Probe(
                host,
                address,
                variables,
                before=before,
                after=time.time(),
                evidence=result.get("evidence"),
                error=error,
                connection=core_internals.name_of(self._connection),
                is_proved=is_proved,
                renews_authority=self.renews_authority,
            )
            return validated(unchecked)

        if self.renews_authority:
            return self._examine_authority(probe)
        first = probe("if_refused" if is_proved else "in_doubt")
        if "ask_agent" not in options and first.diagnosis.needs_agent:
            return probe("always")
        return first

    def _examine_authority(self, probe: Callable[..., Probe]) -> Probe:
        """Only a host whose files show an authority is examined in full, so the others never dial a server."""
        glance = probe("if_refused", gather=[])
        if not glance.evidence:
            return glance
        additions = {}
        for name, agent in AGENTS.items():
            if name in glance.evidence and not core_internals.is_windows(self._connection):
                addition = agent.authority_evidence(self.try_module, glance.policy, glance.evidence[name])
                if addition is not None:
                    additions[name] = addition
        if not additions:
            return replace(glance, evidence=None, is_left_alone=True)
        full = probe("always", agents=list(additions))
        if not full.evidence:
            return full
        completed = {name: {**full.evidence[name], **addition} for name, addition in additions.items()}
        return validated(replace(full, evidence={**full.evidence, **completed}))
