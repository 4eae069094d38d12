# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Choose the module for the host's platform."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._fleet.settings import HostPolicy


class ActionModule(Action):
    argument_spec = {
        "path": {"type": "str", "required": True},
        "puppet_config": {"type": "str"},
        "lock_timeout": {"type": "int"},
    }

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        policy = HostPolicy.parse(self.host, self.variables())
        fallbacks = {"puppet_config": policy.puppet_config, "lock_timeout": policy.lock_timeout}
        given = {name: value for name, value in arguments.items() if value is not None}
        return self.run_module("quarantine_restore", {**fallbacks, **given})
