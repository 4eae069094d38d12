# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gather the evidence about a node's agents and its clock. It returns public material and judges nothing."""

from __future__ import annotations

import time
from typing import Any, Mapping

from .._kubelet import arguments as kubelet_arguments
from .._node import material
from .._node.files import FileProblem, expand_paths
from .._node.time_services import read_time_service
from .._puppet import probe as puppet_probe

# win_examine takes the same options, without the kubelet's, and documents them.
_DEFAULTS: dict[str, Any] = {
    "agents": ["puppet", "kubelet"],
    "gather": ["time_service", "authority"],
    "timeout": 10,
    "puppet_config": None,
    "puppet_settings": {},
    "ask_agent": "in_doubt",
    "script": None,
    "files": None,
    "kubelet_list_requests": False,
    **dict.fromkeys(kubelet_arguments.PROBE_ARGUMENT_SPEC),
}
_PATHS = ("puppet_config", *kubelet_arguments.ARGUMENT_SPEC)


def main(arguments: Mapping[str, Any]) -> dict[str, Any]:
    params = expand_paths({**_DEFAULTS, **arguments}, _PATHS)
    try:
        if params["files"]:
            return {"evidence": _examine_files(params["files"])}
        return {"evidence": _examine_agents(params)}
    except FileProblem as problem:
        return {"failed": True, "msg": f"{problem}."}


def _examine_agents(params: Mapping[str, Any]) -> dict[str, Any]:
    started = time.time()
    evidence: dict[str, Any] = {}
    if "puppet" in params["agents"]:
        evidence["puppet"] = puppet_probe.examine(params)
    if "kubelet" in params["agents"] and kubelet_arguments.may_have_kubelet(params):
        # Imported here, since the code is compiled anew in each run.
        from .._kubelet import probe

        evidence["kubelet"] = probe.gather(params, authority="authority" in params["gather"], timeout=params["timeout"])
    elif "kubelet" in params["agents"]:
        evidence["kubelet"] = {"config": {"state": "not_found", "searched": list(kubelet_arguments.HOMES)}}
    service = read_time_service() if "time_service" in params["gather"] else None
    return {**evidence, "clock": {"started": started, "ended": time.time(), "service": service}}


def _examine_files(files: Mapping[str, str]) -> dict[str, Any]:
    paths = expand_paths(files, ("cert", "key", "csr", "passfile"))
    evidence = {}
    if paths["cert"]:
        evidence["cert"] = material.certificate_file(paths["cert"])
    if paths["key"]:
        password = material.read_password(paths["passfile"]) if paths["passfile"] else None
        evidence["key"] = material.key_file(paths["key"], password=password)
    if paths["csr"]:
        evidence["request"] = material.request_file(paths["csr"])
    return evidence
