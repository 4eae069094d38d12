# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: csr_state_info
short_description: Tell what the authority holds for a node, and whose key it carries
version_added: 0.1.0
description:
  - The node asks its authority whether that holds a request or a certificate for the node's name.
    A Puppet CA answers without a credential.
  - A kubelet's node asks with its client certificate, or else with its bootstrap credential. If the
    API server accepts neither, RV(state) is V(unknown). Use M(nodecert.enrolment.kubelet_csr_info)
    then, which asks with your own credential.
  - On a host with both agents, the module answers for Puppet, unless O(agents) says otherwise.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.read_only
  - nodecert.enrolment.node
  - nodecert.enrolment.node.puppet
  - nodecert.enrolment.node.kubelet
  - nodecert.enrolment.node.kubelet_name
seealso:
  - module: nodecert.enrolment.enrolment_info
"""

EXAMPLES = r"""
- name: Ask the authority about this node
  nodecert.enrolment.csr_state_info:
  become: true
  register: record

- name: Warn of a request that must not be signed
  ansible.builtin.debug:
    msg: The pending request is not this node's.
  when: record.state == 'requested' and record.key_matches == false
"""

RETURN = r"""
agent:
  description: The agent that the answer is about.
  returned: success
  type: str
  sample: puppet
name:
  description: The node's name at the authority.
  returned: success
  type: str
  sample: web1.example.com
state:
  description: >-
    The state of the authority's record, which is V(absent), V(requested), V(signed), V(revoked) or
    V(unknown). For a kubelet it can also be V(approved), V(denied) or V(failed). V(absent) is usual
    for a kubelet, since a cluster forgets an issued request after an hour.
  returned: success
  type: str
  sample: requested
key_matches:
  description: >-
    Whether the record carries the node's key. Null if there is no record, or if the keys cannot be
    compared.
  returned: success
  type: bool
  sample: true
verified:
  description: Whether the server that answered verifies against the node's CA bundle.
  returned: success
  type: bool
  sample: true
certificate:
  description: The certificate that the authority holds for the node, or null.
  returned: success
  type: dict
  contains:
    subject:
      description: The certificate's subject.
      type: str
    issuer:
      description: The CA that signed the certificate.
      type: str
    serial:
      description: The serial number, in hexadecimal.
      type: str
      sample: 1a
    not_before:
      description: When the certificate becomes valid, in UTC.
      type: str
      sample: "2026-03-01T09:30:00Z"
    not_after:
      description: When the certificate expires, in UTC.
      type: str
      sample: "2031-03-01T09:30:00Z"
    fingerprint:
      description: The SHA-256 of the certificate.
      type: str
    key_sha256:
      description: The SHA-256 of the certificate's public key.
      type: str
    key_type:
      description: The type and size of the key.
      type: str
      sample: rsa-4096
    alt_names:
      description: The subject alternative names.
      type: list
      elements: str
      sample: ["DNS:web1.example.com", "IP:10.0.8.4"]
    trusted_facts:
      description: Puppet's certificate extensions, by their short names.
      type: dict
      sample: {pp_role: web}
request:
  description: The node's pending request at the authority, or null.
  returned: success
  type: dict
  contains:
    key_sha256:
      description: The SHA-256 of the request's public key.
      type: str
    fingerprint:
      description: For Puppet, the SHA-256 of the request.
      type: str
    name:
      description: For a kubelet, the name of the request object.
      type: str
      sample: csr-7xk2p
    kind:
      description: For a kubelet, V(client) or V(serving).
      type: str
requests:
  description: >-
    A kubelet's requests. M(nodecert.enrolment.kubelet_csr_info) describes these keys in full, and
    the further keys that some verdicts bring.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The name of the request object.
      type: str
      sample: csr-7xk2p
    node:
      description: The node that would get the certificate.
      type: str
    kind:
      description: V(client) or V(serving).
      type: str
    signer:
      description: The request's C(signerName).
      type: str
    requester:
      description: The user who made the request.
      type: str
    created:
      description: When the request was made.
      type: str
    state:
      description: One of V(pending), V(approved), V(issued), V(denied) and V(failed).
      type: str
    addresses:
      description: The DNS names and IP addresses that the request asks for.
      type: list
      elements: str
    key_sha256:
      description: The SHA-256 of the request's public key.
      type: str
    verdict:
      description: >-
        Whether the request can be approved. A node cannot see its Machine, so a request for a new
        address is V(undetermined) here.
      type: str
    reason:
      description: The verdict in a sentence.
      type: str
findings:
  description: Problems with the authority's record of the node, causes first.
  returned: success
  type: list
  elements: dict
  contains:
    code:
      description: The stable name of the finding.
      type: str
      sample: csr_pending
    severity:
      description: One of V(error), V(warning) and V(info).
      type: str
    agent:
      description: V(puppet) or V(kubelet), or null for a finding about the host itself.
      type: str
    message:
      description: What is wrong, with the values and paths.
      type: str
    advice:
      description: What to do about it.
      type: str
    evidence:
      description: The values behind the message. Its keys depend on the code.
      type: dict
    ignored:
      description: Whether C(nodecert_ignore) accepts the finding.
      type: bool
"""
