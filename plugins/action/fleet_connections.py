# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Turn each host's registered result of connection_info into its report entry."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.variables import plain
from ..plugin_utils._report.connection import connection_entry


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        hostvars = self.task_vars["hostvars"]
        # An implicit localhost is in no group.
        for host in map(str, {*self.task_vars["groups"]["all"], self.host}):
            if result := hostvars.raw_get(host).get("_nodecert_way_in"):
                self.ledger.other_hosts.put(host, connection_entry(plain(result)))
        return {}
