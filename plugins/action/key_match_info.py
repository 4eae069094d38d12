# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Compare the files that the task names, or else the agent's own."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail

from ..module_utils._node.evidence import FilesToMatch
from ..plugin_utils._ansible.node_action import NODE_OPTIONS, NodeAction, findings_among
from ..plugin_utils._fleet.host import HostDiagnosis
from ..plugin_utils._model.key_match import compare, faults

_PATH_OPTIONS = {
    "cert": {"type": "str", "no_log": False},
    "key": {"type": "str", "no_log": False},
    "csr": {"type": "str", "no_log": False},
    "passfile": {"type": "str", "no_log": False},
}


class ActionModule(NodeAction):
    argument_spec = {**NODE_OPTIONS, **_PATH_OPTIONS}
    gather = ()

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        paths = {}
        for option in _PATH_OPTIONS:
            path = arguments.pop(option)
            if path:
                paths[option] = path
        if not paths:
            return super().act(arguments)
        if len(paths.keys() - {"passfile"}) < 2:
            raise AnsibleActionFail("Give at least two of cert, key and csr, or none to compare the agent's own files.")

        result = self.run_module("posix_examine", {"files": paths})
        if result.get("failed"):
            return result
        files = result["evidence"]
        return {**compare(files), "findings": [fault.describe() for fault in faults(files)]}

    def show(self, diagnosis: HostDiagnosis) -> dict[str, Any]:
        findings = findings_among(diagnosis, ("cert_key_mismatch", "key_unusable", "cert_damaged"))
        files = _files_of_first_agent(diagnosis)
        if not files:
            return {**compare({}), "reason": diagnosis.findings[0].message, "findings": findings}
        expected = _expected_files(files)
        if not findings:
            findings = [fault.describe() for fault in faults(expected)]
        return {**compare(expected), "files": compare(files)["files"], "findings": findings}


def _files_of_first_agent(diagnosis: HostDiagnosis) -> FilesToMatch:
    for agent in diagnosis.agents:
        if "files" in agent.details:
            return agent.details["files"]
    return {}


def _expected_files(files: FilesToMatch) -> FilesToMatch:
    """An agent seldom has both a certificate and a request, so one of the two may be missing."""
    expected = files.copy()
    if "request" in files:
        if files["cert"]["state"] == "missing":
            del expected["cert"]
        elif files["request"]["state"] == "missing":
            del expected["request"]
    return expected
