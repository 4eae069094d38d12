# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The base of the actions that probe one host, judge it alone, and return one aspect of the verdict."""

from __future__ import annotations

import time
from collections.abc import Container, Mapping, Sequence
from typing import Any

from ...module_utils._kubelet.arguments import PROBE_ARGUMENT_SPEC as KUBELET_OPTIONS
from ...module_utils._puppet.arguments import ARGUMENT_SPEC as PUPPET_OPTIONS
from .._fleet.host import HostDiagnosis, Probe, diagnose_host
from .._model.settings import VARIABLES
from .action import Action

NODE_OPTIONS: dict[str, Any] = {
    "agents": {"type": "list", "elements": "str", "choices": ["puppet", "kubelet"]},
    # A path is expanded on the node, not here.
    **{
        name: {**spec, "type": spec["type"].replace("path", "str")}
        for name, spec in {**PUPPET_OPTIONS, **KUBELET_OPTIONS}.items()
    },
}
SKEW_OPTION = {"max_clock_skew": {"type": "int", "default": 60}}
# They explain why any aspect is unknown.
_ALWAYS = ("agent_not_found", "files_unreadable", "evidence_incomplete", "config_invalid")


class NodeAction(Action):
    argument_spec: Mapping[str, Any] = NODE_OPTIONS
    gather: Sequence[str] = ("authority",)
    lists_requests = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        variables = {name: value for name, value in arguments.items() if name in VARIABLES}
        variables["name"] = arguments["kubelet_name"]
        reach = {"gather": list(self.gather), "kubelet_list_requests": self.lists_requests}
        before = time.time()
        result = self.run_module("enrolment_info", {**reach, **arguments})
        if result.get("failed"):
            return result
        examination = Probe(self.host, None, variables, before, time.time(), result.get("evidence"))
        return self.show(diagnose_host(examination, {}))

    def show(self, verdict: HostDiagnosis) -> dict[str, Any]:
        raise NotImplementedError


def findings_among(verdict: HostDiagnosis, codes: Container[str]) -> list[dict[str, Any]]:
    return [each.describe() for each in verdict.findings if each.code in codes or each.code in _ALWAYS]
