# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a host's nodecert_* variables out of Ansible."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.parsing.splitter import parse_kv
from ansible.playbook.task import Task
from ansible.template import Templar

from .._fleet.settings import VARIABLES, HostPolicy, refuse_misspelling
from .._model.findings import some
from .._model.settings import PREFIX, PolicyError
from . import core_internals

_FROM_ENVIRONMENT = ("puppet_ca_url", "puppet_ca_bundle", "puppet_ca_cert", "puppet_ca_key")
_NAMES = frozenset(("_nodecert_renews_authority", *(PREFIX + name for name in VARIABLES)))
_DELEGATE_PATHS = (*_FROM_ENVIRONMENT[1:], "puppet_previous_bundle", "kubeconfig", "kubelet_serving_bundle")


def plain(value: Any) -> Any:
    """Without the subclasses in which Ansible wraps its values."""
    return json.loads(json.dumps(value, default=lambda each: dict(each) if isinstance(each, Mapping) else str(each)))


def read_variables(names: Any, resolve: Callable[[str], Any]) -> dict[str, Any]:
    """Those of `names` that are this collection's, without their prefix."""
    variables = {}
    for full_name in names:
        if not full_name.startswith(PREFIX):
            continue
        name = full_name.removeprefix(PREFIX)
        if name not in VARIABLES:
            refuse_misspelling(name)
            continue
        if name == "approved_plan":
            continue  # It names every host, so it is read once for the fleet.
        try:
            variables[name] = plain(resolve(PREFIX + name))
        except AnsibleError as error:
            raise PolicyError(f"{PREFIX}{name} cannot be evaluated: {error}") from None
    if variables.get("delegate") in (None, "", "localhost"):
        # An AWX credential's files exist only on the controller.
        for name in _FROM_ENVIRONMENT:
            variables[name] = variables.get(name) or os.environ.get((PREFIX + name).upper())
        # A local module would look in the playbook's folder, which is not the user's.
        for name in _DELEGATE_PATHS:
            if isinstance(variables.get(name), str) and variables[name].strip():
                variables[name] = os.path.abspath(os.path.expanduser(variables[name].strip()))
    return {name: value for name, value in variables.items() if value is not None}


def refuse_cut_values() -> None:
    """Ansible ends a value of -e at the first blank, and drops the rest without a word."""
    for argument in context.CLIARGS.get("extra_vars") or ():
        if argument.startswith(("@", "{", "[")) or "_raw_params" not in parse_kv(argument):
            continue
        cut = re.search(rf"""({PREFIX}\w+)=([^\s"']*(?:\s+[^\s=]+(?=\s|$))+)""", argument)
        if cut:
            name, value = cut.groups()
            # A mapping may hold a password.
            shown = "VALUE" if "{" in value else value
            spelling = shlex.quote(json.dumps({name: shown}))
            if "," in shown:
                spelling = shlex.quote(f"{name}={','.join(shown.replace(',', ' ').split())}")
            raise PolicyError(
                f"Ansible has cut the value of {name} at its first blank, so nothing was changed. Write: -e {spelling}"
            )


def without_blank_answers(task: Task, task_vars: dict[str, Any]) -> dict[str, Any]:
    """AWX sends a blank survey answer as an empty extra variable, which would hide the inventory's value."""
    blank = [name for name in task_vars if name.startswith(PREFIX) and task_vars[name] == ""]
    if not blank:
        return task_vars
    for name in blank:
        # An action runs in a fork, so no other task sees this.
        task.get_variable_manager().extra_vars.pop(name, None)
    inventory = task_vars["hostvars"].raw_get(task_vars["inventory_hostname"])
    return {**task_vars, **{name: inventory[name] for name in blank if name in inventory}}


def require_selected(task: Task, selections: Iterable[str], hosts: Sequence[str]) -> None:
    """A play chooses its hosts before it has their variables, and so would miss nodecert_hosts in the inventory."""
    for pattern in selections:
        if pattern == "all":
            continue
        selected = core_internals.hosts_matching(task, pattern)
        others = [host for host in hosts if host not in selected]
        if others:
            raise PolicyError(
                f"nodecert_hosts is {pattern}, but the play also has {some(others)}. The variable selects hosts only "
                "on the command line. Give it with -e, or use --limit. Nothing was changed."
            )


def pattern_of(hosts: Iterable[str]) -> str:
    """A host pattern for exactly these hosts, whatever characters their names have."""
    patterns = []
    for host in hosts:
        if re.fullmatch(r"\w[\w.-]*", host):
            patterns.append(host)
        else:
            escaped = "".join(f"\\U{ord(letter):08x}" for letter in host)
            patterns.append(f"~{escaped}$")
    return ",".join(patterns) or "!all"


def set_by_facts(host_vars: Mapping[str, Any]) -> list[str]:
    """Facts outrank the inventory and come from the node, which could so vouch for itself."""
    return [name for name in host_vars.get("ansible_facts") or () if name in _NAMES]


def without_facts(host_vars: Mapping[str, Any]) -> list[str]:
    """The names of a host's variables, but for those of ours that its facts have too."""
    forged = set_by_facts(host_vars)
    return [name for name in host_vars if name not in forged]


def address_of(ansible_host: Any) -> str | None:
    return None if ansible_host is None else str(ansible_host)


def inventory_variables(task_vars: Mapping[str, Any], host: str) -> dict[str, Any]:
    """For any host. Variables of the play or role are not among them."""
    own = task_vars["hostvars"][host]
    return read_variables(without_facts(task_vars["hostvars"].raw_get(host)), own.__getitem__)


def inventory_policy(task_vars: Mapping[str, Any], host: str) -> HostPolicy:
    address = address_of(task_vars["hostvars"][host].get("ansible_host"))
    return HostPolicy.parse(host, inventory_variables(task_vars, host), address)


def play_policy(task: Task, templar: Templar, host: str) -> HostPolicy:
    """As if the task ran for that host: the play's variables count too, in Ansible's own order."""
    own = core_internals.variables_of(task, host)
    template = templar.copy_with_new_env(available_variables=own).template
    variables = read_variables(without_facts(own), lambda name: template(own[name]))
    return HostPolicy.parse(host, variables, address_of(template(own.get("ansible_host"))))


def other_policies(
    task_vars: Mapping[str, Any], examined: Container[str], read: Callable[[str], HostPolicy] | None = None
) -> Iterator[HostPolicy]:
    """The hosts of the whole inventory, beyond any --limit, that this run has not examined."""
    for host in map(str, task_vars["groups"]["all"]):
        if host not in examined:
            try:
                yield read(host) if read else inventory_policy(task_vars, host)
            except (AnsibleError, PolicyError):
                yield HostPolicy(host)  # Another host's faulty variables do not stop this run. Its name still counts.
