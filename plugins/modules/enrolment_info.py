# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: enrolment_info
short_description: Find out why a node cannot get or use its certificate
version_added: 0.1.0
description:
  - Reads the agent's configuration and files and the state of the clock, tries the agent's TLS connection, and reads
    the authority's public record, all in one run on the node.
  - Names the cause of each fault. A broken node is a result, not a failed task.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.read_only
  - nodecert.enrolment.node
  - nodecert.enrolment.node.puppet
  - nodecert.enrolment.node.kubelet
  - nodecert.enrolment.node.kubelet_name
options:
  gather:
    description:
      - What to look at besides the agent's files. V(authority) is the only part that uses the network.
    type: list
    elements: str
    choices: [time_service, authority]
    default: [time_service, authority]
  kubelet_list_requests:
    description:
      - Whether a kubelet's node lists the cluster's certificate requests, to find its own.
      - The API cannot filter them by node. On a large cluster, use M(nodecert.enrolment.kubelet_csr_info) once instead.
    type: bool
    default: true
  max_clock_skew:
    description: Seconds of offset from the authority that deserve a warning.
    type: int
    default: 60
seealso:
  - module: nodecert.enrolment.clock_sync_info
  - module: nodecert.enrolment.key_match_info
  - module: nodecert.enrolment.csr_state_info
  - module: nodecert.enrolment.handshake_info
"""

EXAMPLES = r"""
- name: Diagnose the node
  nodecert.enrolment.enrolment_info:
  become: true
  register: enrolment

- name: Stop unless it is enrolled
  ansible.builtin.assert:
    that: enrolment.status in ['healthy', 'warning']
    fail_msg: "{{ enrolment.findings | map(attribute='message') }}"
"""

RETURN = r"""
status:
  description: One of V(healthy), V(warning), V(broken), V(unknown) and V(no_agent).
  returned: success
  type: str
  sample: broken
findings:
  description:
    - What is wrong, causes first.
    - Each has C(code), C(severity), C(agent), C(message), C(advice) and C(evidence).
  returned: success
  type: list
  elements: dict
  sample: [{"code": "csr_pending", "severity": "error", "agent": "puppet", "message": "...", "advice": "..."}]
clock:
  description: The node's offset as C(offset_seconds), C(uncertainty_seconds) and C(reference).
  returned: success
  type: dict
  sample: {"offset_seconds": -600.2, "uncertainty_seconds": 0.5, "reference": "authority"}
identities:
  description: For each agent, its C(name), C(key), C(certificate), the authority's C(record), and C(expiries).
  returned: success
  type: list
  elements: dict
"""

import time
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._kubelet import arguments as kubelet_arguments
from ..module_utils._node.time_services import read_time_service
from ..module_utils._puppet import arguments as puppet_arguments
from ..module_utils._puppet import probe as puppet_probe


def gather_kubelet(params: dict[str, Any], reach: dict[str, Any]) -> dict[str, Any]:
    if not kubelet_arguments.may_have_kubelet(params):
        return {"config": {"state": "not_found", "searched": list(kubelet_arguments.HOMES)}}
    # Imported here, since a module is compiled anew in each run.
    from ..module_utils._kubelet import probe

    return probe.gather(params, **reach)


def main() -> None:
    parts = ["time_service", "authority"]
    module = AnsibleModule(
        argument_spec={
            "agents": {"type": "list", "elements": "str", "choices": ["puppet", "kubelet"]},
            "gather": {"type": "list", "elements": "str", "choices": parts, "default": parts},
            "max_clock_skew": {"type": "int", "default": 60},
            "kubelet_list_requests": {"type": "bool", "default": True},
            **kubelet_arguments.PROBE_ARGUMENT_SPEC,
            **puppet_arguments.ARGUMENT_SPEC,
        },
        supports_check_mode=True,
    )
    params, started = module.params, time.time()
    agents = params["agents"] or ["puppet", "kubelet"]
    reach = {"authority": "authority" in params["gather"], "timeout": params["timeout"]}

    evidence: dict[str, Any] = {}
    if "puppet" in agents:
        evidence["puppet"] = puppet_probe.gather(puppet_arguments.agent_config(params), **reach)
    if "kubelet" in agents:
        evidence["kubelet"] = gather_kubelet(params, reach)
    service = read_time_service() if "time_service" in params["gather"] else None
    evidence["clock"] = {"started": started, "ended": time.time(), "service": service}
    # The action plugin turns the evidence into findings, on the controller.
    module.exit_json(changed=False, evidence=evidence)


if __name__ == "__main__":
    main()
