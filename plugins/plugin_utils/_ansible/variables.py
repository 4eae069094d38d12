# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a host's nodecert_* variables out of Ansible."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook.task import Task
from ansible.template import Templar

from .._model.settings import PREFIX, VARIABLES, Policy, PolicyError, refuse_misspelling

_FROM_ENVIRONMENT = ("puppet_ca_url", "puppet_ca_bundle", "puppet_ca_cert", "puppet_ca_key")
_NAMES = frozenset(PREFIX + name for name in VARIABLES)
_DELEGATE_PATHS = (*_FROM_ENVIRONMENT[1:], "puppet_previous_bundle", "kubeconfig")


def plain(value: Any) -> Any:
    """Without the subclasses in which Ansible wraps its values."""
    return json.loads(json.dumps(value, default=lambda each: dict(each) if isinstance(each, Mapping) else str(each)))


def read_variables(names: Any, resolve: Callable[[str], Any]) -> dict[str, Any]:
    """Those of `names` that are this collection's, without their prefix."""
    variables = {}
    for name in (each.removeprefix(PREFIX) for each in names if each.startswith(PREFIX)):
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


def set_by_facts(host_vars: Mapping[str, Any]) -> list[str]:
    """Facts outrank the inventory and come from the node, which could so vouch for itself."""
    return [name for name in host_vars.get("ansible_facts") or () if name in _NAMES]


def without_facts(host_vars: Mapping[str, Any]) -> list[str]:
    """The names of a host's variables, but for those of ours that its facts have too."""
    forged = set_by_facts(host_vars)
    return [name for name in host_vars if name not in forged]


def address_of(ansible_host: Any) -> str | None:
    return None if ansible_host is None else str(ansible_host)


def inventory_policy(task_vars: Mapping[str, Any], host: str) -> Policy:
    """For another host than the task's. Variables of the play or role are not known for it."""
    own = task_vars["hostvars"][host]
    names = without_facts(task_vars["hostvars"].raw_get(host))
    return Policy.parse(host, read_variables(names, own.__getitem__), address_of(own.get("ansible_host")))


def play_policy(task: Task, templar: Templar, host: str) -> Policy:
    """As if the task ran for that host: the play's variables count too, in Ansible's own order."""
    manager = task.get_variable_manager()
    own = manager.get_vars(play=task.get_play(), host=manager._inventory.get_host(host), task=task)
    template = templar.copy_with_new_env(available_variables=own).template
    variables = read_variables(without_facts(own), lambda name: template(own[name]))
    return Policy.parse(host, variables, address_of(template(own.get("ansible_host"))))


def other_policies(
    task_vars: Mapping[str, Any], examined: Container[str], read: Callable[[str], Policy] | None = None
) -> Iterator[Policy]:
    """The hosts of the whole inventory, beyond any --limit, that this run has not examined."""
    for host in map(str, task_vars["groups"]["all"]):
        if host not in examined:
            try:
                yield read(host) if read else inventory_policy(task_vars, host)
            except (AnsibleError, PolicyError):
                yield Policy(host)  # Another host's faulty variables do not stop this run. Its name still counts.
