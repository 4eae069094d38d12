# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""All that the actions take from private parts of ansible-core. The tests run them on each supported core."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.playbook.task import Task
from ansible.plugins.connection import ConnectionBase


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
    return manager.get_vars(play=task.get_play(), host=manager._inventory.get_host(host), task=task)


def hosts_matching(task: Task, pattern: str, *, within_limit: bool = False) -> set[str]:
    inventory = task.get_variable_manager()._inventory
    return {str(host.name) for host in inventory.get_hosts(pattern, not within_limit, ignore_restrictions=True)}
