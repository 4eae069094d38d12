# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_cluster_info
short_description: Private. Read a cluster's records about its kubelets
version_added: 0.1.0
description:
  - Lists certificate signing requests and Machines, and reads the cluster's CAs and time. It judges nothing.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment.cluster
options:
  machine_namespace:
    description: The namespace whose Machines are listed.
    type: str
    default: openshift-machine-api
  nodes:
    description: Leave out the requests and Machines that surely are not these nodes'.
    type: list
    elements: str
  check_permissions:
    description: Also find out which of a repair's permissions the credential lacks.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Judge the cluster's requests, with this module among others
  nodecert.enrolment.kubelet_csr_info:
"""

RETURN = r"""
server:
  description: The API server's URL.
  returned: success
  type: str
verified:
  description: Whether its certificate verifies.
  returned: success
  type: bool
time:
  description: Its time as C(date), in seconds since 1970, or null.
  returned: success
  type: dict
bundle:
  description: The CAs with which the operator verifies it, as base64 DER.
  returned: success
  type: list
  elements: str
published_bundle:
  description: The CAs that the cluster names itself, as base64 DER.
  returned: success
  type: list
  elements: str
requests:
  description: The API's own objects.
  returned: success
  type: list
  elements: dict
machines:
  description: The C(namespace), the C(kinds) that the cluster has, the C(items), and C(problems) in listing them.
  returned: success
  type: dict
missing_permissions:
  description: What is lacking in order to C(submit), and to approve a C(client) or a C(serving) request.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._kubernetes import records
from ..module_utils._kubernetes.items import mentions
from ..module_utils._kubernetes.options import MACHINE_NAMESPACE, access_options
from ..module_utils._kubernetes.session import cluster_of


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "machine_namespace": {"type": "str", "default": MACHINE_NAMESPACE},
            "nodes": {"type": "list", "elements": "str"},
            "check_permissions": {"type": "bool", "default": False},
            **access_options(),
        },
        supports_check_mode=True,
    )
    params, nodes = module.params, module.params["nodes"]
    with cluster_of(module) as api:
        requests, machines = records.list_requests(api), records.list_machines(api, params["machine_namespace"])
        if nodes:
            requests = [item for item in requests if mentions(item, nodes)]
            machines["items"] = [machine for machine in machines["items"] if machine["node"] in nodes]
        module.exit_json(
            changed=False,
            server=api.server,
            verified=api.verified,
            requests=requests,
            machines=machines,
            bundle=records.operator_bundle(api),
            published_bundle=records.published_bundle(api),
            missing_permissions=records.missing_permissions(api) if params["check_permissions"] else {},
            time=api.time and {"date": api.time},
        )


if __name__ == "__main__":
    main()
