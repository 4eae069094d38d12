# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hand a host its own report entry, or fail it for the reasons that the run has found."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail

from ..plugin_utils._ansible.action import Action


class ActionModule(Action):
    _requires_connection = False
    argument_spec = {"fail": {"type": "bool", "default": False}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if arguments["fail"]:
            return {"failed": True, "msg": " ".join(self.state.failures.get(self.host))}
        if self.host not in self.state.probes:
            raise AnsibleActionFail("The fleet was not judged. To apply the role under a condition, use include_role.")
        # A renewal of the authorities has no entry for a host that is none.
        return self.state.entries.get(self.host) or {"msg": "The host is no authority."}
