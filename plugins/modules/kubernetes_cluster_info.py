# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_cluster_info
short_description: Private. Read a cluster's records about its kubelets
version_added: 0.1.0
description:
  - Lists certificate signing requests and Machines, and reads the cluster's CAs and time. It judges nothing.
  - Notes denied requests on the delegate, or in the ConfigMap C(kube-system/nodecert-denials).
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
    description: Return only the requests and Machines that may belong to these nodes. Without it, all are returned.
    type: list
    elements: str
  since:
    description: The RV(version) of an earlier answer. Where the cluster can tell them, only the changes are returned.
    type: str
  list_nodes:
    description: Also list the Nodes.
    type: bool
    default: false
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
login:
  description: The SHA-256 fingerprint of the client certificate that was used, or null.
  returned: always
  type: str
verified:
  description: Whether the API server's certificate verifies.
  returned: success
  type: bool
time:
  description: The API server's time as C(date), in seconds since 1970, or null.
  returned: success
  type: dict
bundle:
  description: The CAs with which the operator verifies the API server, as base64 DER.
  returned: success
  type: list
  elements: str
published_bundle:
  description: The CAs that the cluster names itself, as base64 DER.
  returned: success
  type: list
  elements: str
serving_bundle:
  description: The CAs in O(serving_bundle), as base64 DER.
  returned: success
  type: list
  elements: str
requests:
  description: The CertificateSigningRequest objects, as the API lists them.
  returned: unless the cluster could tell the changes since O(since)
  type: list
  elements: dict
version:
  description: The resourceVersion of RV(requests).
  returned: with RV(requests)
  type: str
changes:
  description: By name, each request that has changed since O(since), or null for one that is gone.
  returned: success
  type: dict
denials:
  description: The denied requests that this run and earlier ones have seen. The cluster deletes them after an hour.
  returned: success
  type: list
  elements: dict
denials_problem:
  description: Why an AWX job could not keep RV(denials) for the next one, or null.
  returned: success
  type: str
node_addresses:
  description: The addresses of each Node, or null if the credential may not list them.
  returned: with O(list_nodes)
  type: dict
service_addresses:
  description: The addresses of the Service C(kubernetes), or null if the credential may not read it.
  returned: with O(list_nodes)
  type: list
  elements: str
machines:
  description: The C(namespace), the C(kinds) that the cluster has, the C(items), and C(problems) in listing them.
  returned: success
  type: dict
missing_permissions:
  description: What is lacking in order to C(submit), and to approve a C(client) or a C(serving) request.
  returned: with O(check_permissions)
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._kubernetes import records
from ..module_utils._kubernetes.answers import ClusterInfo
from ..module_utils._kubernetes.denials import remember_denials
from ..module_utils._kubernetes.items import mentions
from ..module_utils._kubernetes.options import MACHINE_NAMESPACE, access_options
from ..module_utils._kubernetes.session import cluster_of


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "machine_namespace": {"type": "str", "default": MACHINE_NAMESPACE},
            "nodes": {"type": "list", "elements": "str"},
            "since": {"type": "str"},
            "list_nodes": {"type": "bool", "default": False},
            "check_permissions": {"type": "bool", "default": False},
            **access_options(),
        },
        supports_check_mode=True,
    )
    params, nodes = module.params, module.params["nodes"]
    with cluster_of(module) as api:
        answer = records.read_requests(api, since=params["since"])
        machines = records.list_machines(api, params["machine_namespace"])
        changed = [item for item in answer["changes"].values() if item]
        may_write = not module.check_mode and (api.verified or params["allow_unverified_tls"])
        denials = remember_denials(api, [*answer.get("requests", ()), *changed], may_write=may_write)
        if nodes and "requests" in answer:
            answer["requests"] = [item for item in answer["requests"] if mentions(item, nodes)]
        if nodes:
            machines["items"] = [machine for machine in machines["items"] if machine["node"] in nodes]
        if params["list_nodes"]:
            answer["node_addresses"] = records.list_nodes(api)
            answer["service_addresses"] = records.service_addresses(api)
        if params["check_permissions"]:
            answer["missing_permissions"] = records.missing_permissions(api)
        about: ClusterInfo = {
            "server": api.server,
            "verified": api.verified,
            "login": api.login,
            "machines": machines,
            "denials": denials.standing,
            "denials_problem": denials.problem,
            "bundle": records.operator_bundle(api),
            "published_bundle": records.published_bundle(api),
            "serving_bundle": records.serving_bundle(params["serving_bundle"]),
        }
        module.exit_json(changed=False, time={"date": api.time} if api.time else None, **about, **answer)


if __name__ == "__main__":
    main()
