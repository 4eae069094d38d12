# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""End a run with its summary, and with the failure that was put off until the report had been handed on."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._connection.quoting import quotable


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        conclusion = self.ledger.notes.get("conclusion")
        lines, failures = conclusion["lines"], conclusion["failures"]
        if copy := conclusion["copy"]:
            results = self.task_vars["_nodecert_copied"]["results"]
            if faults := [each.get("msg") for each in results if each.get("failed") or each.get("unreachable")]:
                failures.insert(0, f"Cannot copy the report to {copy}: {quotable(faults[0])}")
            else:
                lines.append(f"Copy: {copy}")
        for line in lines:
            Display().display(line)
        return {"failed": True, "msg": " ".join(failures)} if failures else {}
