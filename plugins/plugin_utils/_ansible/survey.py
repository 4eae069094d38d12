# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""AWX sends a blank survey answer as an empty extra variable, which would hide the inventory's value."""

from __future__ import annotations

from typing import Any

from ansible.playbook.task import Task

from .._model.settings import PREFIX


def without_blank_answers(task: Task, task_vars: dict[str, Any]) -> dict[str, Any]:
    """Otherwise a blank nodecert_max_reenrol would raise a lower cap in the inventory to the default."""
    blank = [name for name in task_vars if name.startswith(PREFIX) and task_vars[name] == ""]
    if not blank:
        return task_vars
    for name in blank:
        # An action runs in a fork, so no other task sees this.
        task.get_variable_manager().extra_vars.pop(name, None)
    inventory = task_vars["hostvars"].raw_get(task_vars["inventory_hostname"])
    return {**task_vars, **{name: inventory[name] for name in blank if name in inventory}}
