# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hand a host its own report entry, and say whether it ended enrolled."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._model.catalogue import FINDINGS


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        entry = self.ledger.entries.get(self.host)
        if entry is None:
            raise AnsibleActionFail("The fleet was not judged. To apply the role under a condition, use include_role.")
        would_be = self._task.check_mode and bool(entry["plan"]) and not entry["held"]
        waits = any(FINDINGS[each["code"]].awaits_certificate for each in entry["findings"])
        faults = [each for each in entry["findings"] if each["severity"] != "info" or entry["status"] == "no_agent"]
        return {
            "entry": entry,
            "enrolled": would_be or (entry["status"] in ("healthy", "warning") and not waits),
            "reasons": [f"{each['code']}: {each['message']}" for each in (*faults, *entry["held"])],
        }
