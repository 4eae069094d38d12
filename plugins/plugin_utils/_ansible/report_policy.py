# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read the variables that concern the report, for any host.

The report's task may run for localhost, in another play than the hosts whose variables these are.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

from .._fleet.settings import VARIABLES, HostPolicy, refuse_misspelling
from .._model.settings import PREFIX
from .action import Action
from .variables import read_variables, without_facts

_REPORT_VARIABLES = (
    "nodecert_report_dir",
    "nodecert_report_host",
    "nodecert_report_host_dir",
    "nodecert_merge_reports",
    "nodecert_fail_on",
    "nodecert_ignore",
    "nodecert_reason",
)


class ReportPolicies:
    """A host's own values count, unless the play or role of the report's task sets others."""

    def __init__(self, action: Action) -> None:
        self._action = action
        self._hostvars = action.task_vars["hostvars"]
        for name in action.task_vars:
            if name.startswith(PREFIX) and name.removeprefix(PREFIX) not in VARIABLES:
                refuse_misspelling(name.removeprefix(PREFIX))
        self._play_values = self._read_play_values()

    def of(self, host: str) -> HostPolicy:
        """A name that is not in the inventory gets the policy of the task's own host."""
        if host in self._hostvars:
            return self._policy(host)
        return self._own_policy

    @cached_property
    def _own_policy(self) -> HostPolicy:
        return self._policy(self._action.host)

    def _policy(self, host: str) -> HostPolicy:
        values = self._values_at_probe(host)
        if values is None:
            values = self._inventory_values(host)
        return HostPolicy.parse(host, {**values, **self._play_values})

    def _read_play_values(self) -> dict[str, Any]:
        """Return the values that the task sees, and that are not those of its own host."""
        task_vars = self._action.task_vars
        # hostvars has what the inventory and -e give, and nothing of a play or role.
        inherited = self._hostvars.raw_get(self._action.host)
        names = []
        for name in _REPORT_VARIABLES:
            if name in task_vars and task_vars[name] != inherited.get(name):
                names.append(name)

        at_probe = self._values_at_probe(self._action.host) or {}
        values = read_variables(names, self._action.variable)
        return {name: value for name, value in values.items() if value != at_probe.get(name)}

    def _values_at_probe(self, host: str) -> dict[str, Any] | None:
        """Return the values with which the host was probed, or None if no probe started."""
        probe = self._action.state.probes.get(host)
        if not probe or not probe["before"]:
            return None
        values = probe["variables"]
        return {name: value for name, value in values.items() if PREFIX + name in _REPORT_VARIABLES}

    def _inventory_values(self, host: str) -> dict[str, Any]:
        defined = without_facts(self._hostvars.raw_get(host))
        names = set(_REPORT_VARIABLES).intersection(defined)
        # Each look at hostvars gathers the host's variables anew.
        return read_variables(names, (self._hostvars[host] if names else {}).__getitem__)
