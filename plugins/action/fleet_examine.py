# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Probe one host, and keep the evidence for the fleet's judgement."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._model.settings import PolicyError


class ActionModule(Action):
    argument_spec = {"after_repair": {"type": "bool", "default": False}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if arguments["after_repair"]:
            return self._examine_again()
        self.ledger.progress.drop(self.host)
        # A play may call the role again, to retry the host that failed.
        if (self.ledger.notes.get("failed") or {}).get("host") == self.host:
            self.ledger.notes.drop("failed")
        try:
            examination = self.examine(self.variables())
        except PolicyError as error:
            # Said once, by the next task, rather than by every host.
            self.ledger.notes.put("invalid", f"{self.host}: {error}")
            return {"skipped": True, "msg": str(error)}
        self.ledger.record(examination)
        return {} if examination.error is None else {"failed": True, "msg": examination.error}

    def _examine_again(self) -> dict[str, Any]:
        progress = self.ledger.progress_of(self.host)
        if not progress.has_begun:
            return {"skipped": True, "msg": "Nothing was done."}
        self.ledger.record(self.examine(self.ledger.examination_of(self.host).variables))
        proved = {each["agent"] for each in progress.done if each["step"] == "prove"}
        return {"changed": bool(proved.intersection(progress.new_keys))}
