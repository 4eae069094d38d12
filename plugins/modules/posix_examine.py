# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: posix_examine
short_description: Private. Gather the evidence about a POSIX node's agents and its clock
version_added: 0.3.0
description:
  - Returns public material and judges nothing. M(nodecert.enrolment.enrolment_info) gives the diagnosis.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment.attributes.read_only
  - nodecert.enrolment._private.examine
  - nodecert.enrolment.node.kubelet
  - nodecert.enrolment.node.kubelet_name
options:
  kubelet_list_requests:
    description: Whether to list the cluster's certificate requests with the kubelet's own credential.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Diagnose the node, with this module among others
  nodecert.enrolment.enrolment_info:
"""

RETURN = r"""
evidence:
  description: What was seen, under the name of each agent and under C(clock). With O(files), under their names.
  returned: success
  type: dict
"""

import time
from typing import TYPE_CHECKING, Any, Mapping

from ..module_utils._kubelet import options as kubelet_options
from ..module_utils._node import material
from ..module_utils._node.files import FileProblem
from ..module_utils._node.private_module import PrivateModule
from ..module_utils._node.time_services import read_time_service
from ..module_utils._puppet import probe as puppet_probe

if TYPE_CHECKING:
    from ..module_utils._node.evidence import FilesToMatch

AGENTS = ["puppet", "kubelet"]
PARTS = ["time_service", "authority"]


def examine_agents(params: Mapping[str, Any]) -> dict[str, Any]:
    started = time.time()
    evidence: dict[str, Any] = {}
    if "puppet" in params["agents"]:
        evidence["puppet"] = puppet_probe.examine(params)
    if "kubelet" in params["agents"] and kubelet_options.may_have_kubelet(params):
        # Imported here, since the code is compiled anew in each run.
        from ..module_utils._kubelet import probe

        evidence["kubelet"] = probe.gather(params, authority="authority" in params["gather"], timeout=params["timeout"])
    elif "kubelet" in params["agents"]:
        evidence["kubelet"] = {"config": {"state": "not_found", "searched": list(kubelet_options.HOMES)}}
    service = read_time_service() if "time_service" in params["gather"] else None
    return {**evidence, "clock": {"started": started, "ended": time.time(), "service": service}}


def examine_files(paths: Mapping[str, str]) -> FilesToMatch:
    evidence: FilesToMatch = {}
    if paths["cert"]:
        evidence["cert"] = material.certificate_file(paths["cert"])
    if paths["key"]:
        password = material.read_password(paths["passfile"]) if paths["passfile"] else None
        evidence["key"] = material.key_file(paths["key"], password=password)
    if paths["csr"]:
        evidence["request"] = material.request_file(paths["csr"])
    return evidence


def main() -> None:
    module = PrivateModule(
        argument_spec={
            "agents": {"type": "list", "elements": "str", "choices": AGENTS, "default": AGENTS},
            "gather": {"type": "list", "elements": "str", "choices": PARTS, "default": PARTS},
            "timeout": {"type": "int", "default": 10},
            "puppet_config": {"type": "path"},
            "puppet_settings": {"type": "dict", "default": {}},
            "puppet_destination": {"type": "dict"},
            "ask_agent": {"type": "str", "choices": ["in_doubt", "always", "if_refused"], "default": "in_doubt"},
            "script": {"type": "str"},
            "files": {
                "type": "dict",
                "options": {
                    "cert": {"type": "path"},
                    "key": {"type": "path", "no_log": False},
                    "csr": {"type": "path"},
                    "passfile": {"type": "path", "no_log": False},
                },
            },
            "kubelet_list_requests": {"type": "bool", "default": False},
            **kubelet_options.PROBE_ARGUMENT_SPEC,
        },
        supports_check_mode=True,
    )
    params = module.params
    try:
        evidence = examine_files(params["files"]) if params["files"] else examine_agents(params)
    except FileProblem as problem:
        module.fail_json(msg=f"{problem}.")
    module.exit_json(changed=False, evidence=evidence)


if __name__ == "__main__":
    main()
