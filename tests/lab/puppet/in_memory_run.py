# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The role reenrol for a World, inside this process, so that any one step can be made to fail.

The actions and the modules are the collection's own, and so is all that decides what happens next. Only Ansible's
part is played here: calling the role's tasks in their order, and carrying a module to its host.
"""

from __future__ import annotations

import importlib
import io
import json
import os
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from functools import partial
from typing import Any
from unittest import mock

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure
from ansible.inventory.manager import InventoryManager
from ansible.module_utils.testing import patch_module_args
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from ansible.plugins.loader import connection_loader
from ansible.template import Templar
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import steps as node_steps
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.folders import RepairError
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet import ca_repair
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.ca_access import CaError

from .in_memory import World

PLUGINS = "ansible_collections.nodecert.enrolment.plugins"
_ACTIONS = ("examine", "plan", "read_authority", "node_steps", "authority_steps", "report")
_MODULES = ("posix_examine", "puppet_node_steps", "puppet_ca_info", "puppet_ca_step")
# ansible-test forks for each test, and each fork would compile whatever is not loaded by then.
ACTIONS = {name: importlib.import_module(f"{PLUGINS}.action.{name}").ActionModule for name in _ACTIONS}
MODULES = {name: importlib.import_module(f"{PLUGINS}.modules.{name}") for name in _MODULES}
TAKE_ON_NODE, TAKE_AT_CA = node_steps._take, ca_repair._Repair.take

# It gets the certname, the step's name, and the means to take the step. It may raise any of the following.
Interference = Callable[[str, str, Callable[[], Any]], Any]


class Refused(Exception):
    """The step fails, and says so."""


class Lost(BaseException):
    """The module ends, and the controller hears nothing of it."""


class Killed(BaseException):
    """The run ends at once."""


def undisturbed(name: str, step: str, take: Callable[[], Any]) -> Any:
    return take()


def at_step(number: int, fault: Callable[[Callable[[], Any]], Any]) -> Interference:
    """Hand the run's step of that number, counted from 0, to `fault`."""
    numbers = iter(range(1000))
    return lambda name, step, take: fault(take) if step != "release" and next(numbers) == number else take()


def refused(take: Callable[[], Any]) -> None:
    raise Refused


def timed_out(take: Callable[[], Any]) -> None:
    raise Lost


def answer_lost(take: Callable[[], Any]) -> None:
    take()
    raise Lost


def killed(take: Callable[[], Any]) -> None:
    raise Killed


class Run:
    """One play. The variables are named without their prefix, and given as with -e. It plans when it is made."""

    def __init__(self, world: World, *, limit: Collection[str] = (), **variables: Any) -> None:
        self._world = world
        self._interfere: Interference = undisturbed
        self._retires = "decommission" in variables
        self._hosts = ["localhost"] if self._retires else list(limit or world.nodes)
        self._open_play({f"nodecert_{name}": value for name, value in variables.items()})
        # Why the run stopped before any change.
        self.refusal: str | None = None
        self.is_killed = False
        self._plan: dict[str, Any] = {"hosts": {}, "rounds": [], "on_nodes": {}}
        try:
            self._examine()
            self._plan = self._once("plan", what="batches")
        except AnsibleActionFail as error:
            self.refusal = str(error)

    def repair(self, interfere: Interference = undisturbed) -> Run:
        self._interfere = interfere
        try:
            for number, rounds in enumerate(self._plan["rounds"]):
                planned = self._plan["hosts"].items()
                hosts = [host for host, phases in planned if [number] in phases.values() and not self._retires]
                self._take_batch(hosts, rounds)
            for name, host in self._plan["on_nodes"].items():
                self._task("node_steps", "localhost", delegate=host, of=name)
        except Killed:
            self.is_killed = True
        return self

    @property
    def entries(self) -> dict[str, dict[str, Any]]:
        return dict(self._judge().entries.items())

    @property
    def fleet_findings(self) -> list[dict[str, Any]]:
        return [finding for dummy, findings in self._judge().fleet_findings.items() for finding in findings]

    @property
    def failed(self) -> set[str]:
        """The hosts, or the names to retire, that the role fails."""
        return {name for name, reasons in self._judge().notes.get("conclusion")["failures"].items() if reasons}

    def _examine(self) -> None:
        if self._retires:
            for host in self._once("plan", what="hosts_of_names")["hosts"]:
                self._task("examine", "localhost", delegate=host, of=host)
        else:
            for host in self._hosts:
                self._task("examine", host)
        for question in self._once("plan", what="questions", retire=self._retires)["questions"]:
            self._once("read_authority", question=question["id"])

    def _take_batch(self, hosts: list[str], rounds: list[list[dict[str, Any]]]) -> None:
        for at_authority in rounds:
            for host in hosts:
                self._task("node_steps", host)
            for work in at_authority:
                self._once("authority_steps", hosts=work["hosts"])
        for host in hosts:
            self._task("examine", host, after_repair=True)

    def _judge(self) -> Any:
        """The role judges once, so what an earlier look has left must not count as an earlier use of it."""
        shutil.rmtree(self._last_action.state.entries.folder, ignore_errors=True)
        self._once("report", of_role=True)
        return self._last_action.state

    def _open_play(self, extra: Mapping[str, Any]) -> None:
        self._loader = DataLoader()
        self._inventory = InventoryManager(self._loader, parse=False)
        for node in self._world.nodes.values():
            self._inventory.add_host(node.host, "all")
            own = {"nodecert_puppet_config": str(node.folder / "puppet.conf"), "nodecert_name": node.name}
            self._inventory.get_host(node.host).vars.update(own)
        self._inventory.reconcile_inventory()
        self._variables = VariableManager(self._loader, self._inventory)
        HostVars(self._inventory, self._variables, self._loader)
        report_dir = str(self._world.folder / "report")
        common = {**self._world.ca.variables, "nodecert_agents": ["puppet"], "nodecert_report_dir": report_dir}
        self._play = Play.load({"hosts": self._hosts, "vars": {**common, **extra}}, self._variables, self._loader)
        self._inventory.groups["all"].vars.update({**common, **extra})
        self._task_vars: dict[str, dict[str, Any]] = {}

    def _once(self, action: str, **arguments: Any) -> dict[str, Any]:
        return self._task(action, self._hosts[0], delegate="localhost", **arguments)

    def _task(self, action: str, host: str, *, delegate: str | None = None, **arguments: Any) -> dict[str, Any]:
        task = Task(block=Block(play=self._play))
        task.action, task.args, task.delegate_to, task.check_mode = action, arguments, delegate, False
        task._variable_manager = self._variables
        if host not in self._task_vars:
            self._task_vars[host] = self._variables.get_vars(self._play, self._inventory.get_host(host), task)
        variables, context = self._task_vars[host], PlayContext(self._play)
        connection, templar = connection_loader.get("local", context), Templar(self._loader, variables)
        self._last_action = ACTIONS[action](task, connection, context, self._loader, templar, None)
        self._last_action._execute_module = self._run_module
        return self._last_action.run(task_vars=variables)

    def _run_module(self, name: str, arguments: Mapping[str, Any], **options: Any) -> dict[str, Any]:
        module = MODULES[name.rpartition(".")[2]]
        output = io.StringIO()
        with ExitStack() as stack:
            stack.enter_context(patch_module_args({**arguments, "_ansible_no_log": True}))
            stack.enter_context(redirect_stdout(output))
            stack.enter_context(self._interfering())
            try:
                with suppress(SystemExit):
                    module.main()
            except Lost:
                raise AnsibleConnectionFailure("The connection was lost.") from None
        return json.loads(output.getvalue())

    @contextmanager
    def _interfering(self) -> Iterator[None]:
        def on_node(agent: str, step: str, arguments: Mapping[str, Any], *more: Any) -> Any:
            take = partial(TAKE_ON_NODE, agent, step, arguments, *more)
            return self._through(arguments["settings"]["certname"], step, take, RepairError)

        def at_ca(repair: Any, step: Any) -> Any:
            return self._through(step["arguments"]["name"], step["step"], partial(TAKE_AT_CA, repair, step), CaError)

        with mock.patch.object(node_steps, "_take", on_node), mock.patch.object(ca_repair._Repair, "take", at_ca):
            yield

    def _through(self, name: str, step: str, take: Callable[[], Any], error: type[Exception]) -> Any:
        try:
            return self._interfere(name, step, take)
        except Refused:
            raise error("Refused.") from None


@contextmanager
def beside_this_run() -> Iterator[None]:
    """Runs that are made in here belong to another ansible-playbook, and find this one alive."""
    with mock.patch.object(os, "getppid", os.getpid):
        yield
