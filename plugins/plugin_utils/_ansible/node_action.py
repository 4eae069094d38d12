# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The base of the public modules that probe one host, diagnose it alone, and return one part of the result."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import Any

from ...module_utils._kubelet.options import PROBE_ARGUMENT_SPEC as KUBELET_OPTIONS
from .._fleet.host import HostDiagnosis
from .._fleet.settings import VARIABLES
from .._model.findings import FindingEntry
from .action import Action

NODE_OPTIONS: dict[str, Any] = {
    "agents": {"type": "list", "elements": "str", "choices": ["puppet", "kubelet"]},
    "puppet_config": {"type": "str"},
    "puppet_settings": {"type": "dict"},
    "puppet_proxy_password": {"type": "str", "no_log": True},
    "timeout": {"type": "int"},
    # A path is expanded on the node, not here.
    **{name: {"type": "str"} for name in KUBELET_OPTIONS},
}
SKEW_OPTION = {"max_clock_skew": {"type": "int"}}
# They explain why any answer is unknown.
_ALWAYS = ("agent_not_found", "files_unreadable", "evidence_incomplete", "config_invalid")


class NodeAction(Action):
    """An option that the task leaves out falls back on the host's variable of that name."""

    argument_spec: Mapping[str, Any] = NODE_OPTIONS
    gather: Sequence[str] = ("authority",)
    lists_requests = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        variables = self.variables()
        variables.update({name: value for name, value in arguments.items() if name in VARIABLES and value is not None})
        if arguments["kubelet_name"]:
            variables["name"] = arguments["kubelet_name"]
        if password := arguments["puppet_proxy_password"]:
            settings = VARIABLES["puppet_settings"](variables.get("puppet_settings") or {})
            variables["puppet_settings"] = {**settings, "http_proxy_password": password}
        probe = self.examine(
            variables,
            gather=arguments.get("gather", list(self.gather)),
            kubelet_name=arguments["kubelet_name"],
            kubelet_list_requests=arguments.get("kubelet_list_requests", self.lists_requests),
        )
        if probe.error is not None:
            return {"unreachable" if self.is_unreachable else "failed": True, "msg": probe.error}
        return self.show(probe.diagnosis)

    def show(self, diagnosis: HostDiagnosis) -> dict[str, Any]:
        raise NotImplementedError


def findings_among(diagnosis: HostDiagnosis, codes: Container[str]) -> list[FindingEntry]:
    return [each.describe() for each in diagnosis.findings if each.code in codes or each.code in _ALWAYS]
