# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options of the modules that talk to a Kubernetes cluster."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description:
      - The path of a kubeconfig on the host that runs the task, or several paths joined by colons.
      - By default E(K8S_AUTH_KUBECONFIG), then E(K8S_AUTH_HOST) with the other variables of AWX's Kubernetes
        credential, then E(KUBECONFIG) or C(~/.kube/config), then the pod's own service account.
    type: str
  context:
    description: The kubeconfig's context. By default E(K8S_AUTH_CONTEXT), then the current one.
    type: str
  allow_unverified_tls:
    description:
      - Use the API server, and make changes, although it cannot be verified.
      - Without it, C(insecure-skip-tls-verify) allows only reading, and the token in E(K8S_AUTH_API_KEY) goes to no
        such server, since AWX turns E(K8S_AUTH_VERIFY_SSL) off unasked.
    type: bool
    default: false
  serving_bundle:
    description: The path of the CA that signs kubelet serving certificates, where that is not the cluster's CA.
    type: str
    version_added: 0.2.0
requirements:
  - kubernetes >= 28, on the host that runs the task
"""

    VOUCHING = r"""
options:
  nodes:
    description: The names of the nodes whose requests are considered. Without it, those of every node are.
    type: list
    elements: str
  addresses:
    description:
      - Maps each node's name to the DNS names and IP addresses that its serving certificate may have. The name itself
        is always allowed.
      - A prefix such as V(10.0.8.0/24) vouches for its addresses, except for those that another node is known to have.
    type: dict
    default: {}
  overrule_denials:
    description: The nodes whose requests may pass although the same request of theirs was denied before.
    type: list
    elements: str
    default: []
    version_added: 0.2.0
  machine_namespace:
    description: The one namespace whose Machines, OpenShift's or Cluster API's, vouch for addresses.
    type: str
    default: openshift-machine-api
requirements:
  - cryptography and fastjsonschema, on the controller
"""
