# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judge the fleet as the repair left it, and keep each host's report entry."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._report.document import host_entries


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        for host, entry in host_entries(self.fleet()).items():
            self.ledger.entries.put(host, entry)
        return {}
