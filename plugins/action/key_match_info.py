# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Compare the files that the task names, or else the agent's own."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail

from ..plugin_utils._ansible.node_action import NODE_OPTIONS, NodeAction, findings_among
from ..plugin_utils._fleet.host import HostDiagnosis
from ..plugin_utils._model.key_match import compare, faults

_PATHS = ("cert", "key", "csr", "passfile")


class ActionModule(NodeAction):
    argument_spec = {**NODE_OPTIONS, **{name: {"type": "str", "no_log": False} for name in _PATHS}}
    gather = ()

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        paths = {name: path for name in _PATHS if (path := arguments.pop(name))}
        if not paths:
            return super().act(arguments)
        if len(paths.keys() - {"passfile"}) < 2:
            raise AnsibleActionFail("Give at least two of cert, key and csr, or none to compare the agent's own files.")
        result = self.run_module("examine", {"files": paths})
        if result.get("failed"):
            return result
        return {**compare(result["evidence"]), "findings": [each.describe() for each in faults(result["evidence"])]}

    def show(self, diagnosis: HostDiagnosis) -> dict[str, Any]:
        findings = findings_among(diagnosis, ("cert_key_mismatch", "key_unusable", "cert_damaged"))
        files = next((each.details["files"] for each in diagnosis.agents if "files" in each.details), None)
        if not files:
            return {**compare({}), "reason": diagnosis.findings[0].message, "findings": findings}
        # An agent has a certificate or a request, and seldom both.
        unused = "cert" if files["cert"]["state"] == "missing" and "request" in files else "request"
        wanted = {part: file for part, file in files.items() if part != unused or file["state"] != "missing"}
        findings = findings or [each.describe() for each in faults(wanted)]
        return {**compare(wanted), "files": compare(files)["files"], "findings": findings}
