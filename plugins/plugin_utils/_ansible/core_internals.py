# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""All that the actions take from private parts of ansible-core. The tests run them on each supported core."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.inventory.host import Host
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from ansible.plugins.action import ActionBase
from ansible.plugins.connection import ConnectionBase
from ansible.plugins.loader import connection_loader

_PASSWORD_VARIABLES = constants.MAGIC_VARIABLE_MAPPING["password"]


def identity_of(task_or_play: Any) -> str:
    """The same for a task or a play in each of its `serial` batches."""
    return str(task_or_play._uuid)


def is_windows(connection: ConnectionBase) -> bool:
    return bool(getattr(connection._shell, "_IS_WINDOWS", False))


def drop_posix_become(connection: ConnectionBase) -> None:
    """--become on a mixed inventory means sudo, which Windows has not."""
    if connection.become and connection.become.name != "runas":
        connection.set_become_plugin(None)


def name_of(connection: ConnectionBase) -> str:
    return str(connection._load_name)


def variables_of(task: Task, host: str) -> Mapping[str, Any]:
    """As if the task ran for that host."""
    manager = task.get_variable_manager()
    return manager.get_vars(play=task.get_play(), host=manager._inventory.get_host(host) or Host(host), task=task)


def connection_to(action: ActionBase, host: str) -> ConnectionBase:
    """Connect to a POSIX host as a task that is delegated to it would, without `become`."""
    task = action._task
    variables = variables_of(task, host)
    template = action._templar.copy_with_new_env(available_variables=variables).template
    name = str(template(variables.get("ansible_connection")) or task.connection)
    if name.endswith("auto_ssh"):
        name = "ssh"

    # The password of --ask-pass is for every host. One from a variable belongs to the task's own host.
    has_own_password = variables_of(task, str(task.delegate_to or action.host)).keys() & set(_PASSWORD_VARIABLES)
    password = None if has_own_password else action._play_context.password
    context = PlayContext(task.get_play(), {"conn_pass": password})
    context.remote_addr = str(template(variables.get("ansible_host", host)))
    connection = connection_loader.get(name, context)
    if not connection:
        raise AnsibleError(f"The connection plugin {name} was not found.")
    declared = constants.config.get_plugin_vars("connection", name_of(connection))
    keywords = {"remote_user": task.remote_user, "port": task.port, "password": password}
    connection.set_options(
        task_keys={keyword: value for keyword, value in keywords.items() if value},
        var_options={each: template(variables[each]) for each in declared if each in variables},
    )
    return connection


def hosts_matching(task: Task, pattern: str, *, within_limit: bool = False) -> set[str]:
    inventory = task.get_variable_manager()._inventory
    return {str(host.name) for host in inventory.get_hosts(pattern, not within_limit, ignore_restrictions=True)}
