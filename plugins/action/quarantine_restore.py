# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Choose the module for the host's platform."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.action import Action


class ActionModule(Action):
    argument_spec = {"path": {"type": "str", "required": True}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return self.run_module("quarantine_restore", arguments)
