# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The variables about the report. Its task may run for localhost, far from the hosts and the play that set them."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from .._model.settings import PREFIX, VARIABLES, Policy, refuse_misspelling
from .action import Action
from .variables import read_variables, without_facts

_NAMES = tuple(
    PREFIX + name for name in ("report_dir", "report_host", "report_host_dir", "merge_reports", "fail_on", "ignore")
)


class ReportPolicies:
    """A host's own values count, unless the play or role of the report's task sets others."""

    def __init__(self, action: Action) -> None:
        self._action, self._hostvars = action, action.task_vars["hostvars"]
        for name in action.task_vars:
            if name.startswith(PREFIX) and name.removeprefix(PREFIX) not in VARIABLES:
                refuse_misspelling(name.removeprefix(PREFIX))
        # hostvars has what the inventory and -e give, and nothing of a play or role.
        inherited = self._hostvars.raw_get(action.host)
        names = [name for name in _NAMES if name in action.task_vars and action.task_vars[name] != inherited.get(name)]
        examined = self._as_examined(action.host) or {}
        self._of_play = {
            name: value for name, value in read_variables(names, action.variable).items() if value != examined.get(name)
        }

    def of(self, host: str) -> Policy:
        """A host that is not in the inventory goes by the task's own host."""
        return self._of(host) if host in self._hostvars else self._of_own_host

    @cached_property
    def _of_own_host(self) -> Policy:
        return self._of(self._action.host)

    def _of(self, host: str) -> Policy:
        own = self._as_examined(host)
        return Policy.parse(host, {**(self._in_inventory(host) if own is None else own), **self._of_play})

    def _as_examined(self, host: str) -> dict[str, Any] | None:
        """None for a host whose probe never started, or that had none."""
        examination = self._action.state.probes.get(host)
        if not examination or not examination["before"]:
            return None
        return {name: value for name, value in examination["variables"].items() if PREFIX + name in _NAMES}

    def _in_inventory(self, host: str) -> dict[str, Any]:
        own = self._hostvars[host]
        return read_variables(set(_NAMES).intersection(without_facts(self._hostvars.raw_get(host))), own.__getitem__)
