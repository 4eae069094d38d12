# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubelet_csr_info
short_description: List a cluster's kubelet certificate requests, each with a verdict and its reason
version_added: 0.1.0
description:
  - Tells why each CertificateSigningRequest of a kubelet is pending, and whether it is safe to approve.
  - It needs only the cluster. No node is contacted, and no address that a node supplied is dialled.
  - A serving request passes when its form is a kubelet's, the node itself made it, it is the node's newest, and each of
    its addresses is in the node's current serving certificate, in its Machine or in O(addresses).
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.read_only
  - nodecert.enrolment.cluster
  - nodecert.enrolment.cluster.vouching
seealso:
  - module: nodecert.enrolment.kubelet_csr_approval
"""

EXAMPLES = r"""
- name: Judge the cluster's requests
  nodecert.enrolment.kubelet_csr_info:
  register: csrs

- name: Say why those that wait are not approved
  ansible.builtin.debug:
    msg: "{{ csrs.requests | selectattr('state', '==', 'pending') | map(attribute='reason') }}"
"""

RETURN = r"""
requests:
  description: The kubelets' requests, node by node and oldest first.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The object's name.
      type: str
      sample: csr-7xk2p
    node:
      description: The node that would get the certificate, or null.
      type: str
    kind:
      description: V(client) or V(serving).
      type: str
    signer:
      description: Its C(signerName).
      type: str
    requester:
      description: The user who made the request, as the API server recorded it.
      type: str
    created:
      description: When it was made.
      type: str
      sample: "2026-03-01T09:30:00Z"
    state:
      description: One of V(pending), V(approved), V(issued), V(denied) and V(failed).
      type: str
    addresses:
      description: The DNS names and IP addresses that it asks for.
      type: list
      elements: str
    key_sha256:
      description: The SHA-256 of its public key.
      type: str
    verdict:
      description:
        - A pending request is V(approvable), V(csr_unknown_address), V(csr_refused) or V(superseded). It is V(untied)
          if it is a client request that was made with a shared credential, and V(csr_denied) if an earlier request for
          the same thing was denied.
        - A request that has been decided is V(issued), V(csr_denied) or V(csr_not_issued).
      type: str
      sample: csr_unknown_address
    reason:
      description: The verdict in a sentence.
      type: str
    rules:
      description: The rules that it breaks.
      returned: for V(csr_refused)
      type: list
      elements: str
      sample: [requester]
    unknown_addresses:
      description: The addresses that the request asks for and that nothing vouches for.
      returned: for V(csr_unknown_address)
      type: list
      elements: str
      sample: [10.0.128.107]
    sources:
      description: The addresses that each source vouches for. A source that does not know the node has null.
      returned: when addresses were compared
      type: dict
      contains:
        certificate:
          description: The addresses in the node's current serving certificate.
          type: list
          elements: str
        machine:
          description: The addresses of the node's Machine.
          type: list
          elements: str
        inventory:
          description: The node's name and its entry in O(addresses).
          type: list
          elements: str
verified:
  description: Whether the API server's certificate verifies.
  returned: success
  type: bool
"""
