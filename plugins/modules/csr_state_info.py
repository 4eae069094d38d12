# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: csr_state_info
short_description: Tell what the authority holds for a node, and whose key it carries
version_added: 0.1.0
description:
  - Asks the authority from the node. For Puppet that needs no credential.
  - A kubelet's node asks with its client certificate, or else its bootstrap credential. If the API server accepts
    neither, the state is V(unknown), and M(nodecert.enrolment.kubelet_csr_info) can tell.
  - On a host with both agents it answers for Puppet, unless O(agents) says otherwise.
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
  description:
    - One of V(absent), V(requested), V(signed), V(revoked) and V(unknown).
    - For a kubelet also V(approved), V(denied) and V(failed). V(absent) is usual, as a cluster forgets an issued
      request after an hour.
  returned: success
  type: str
  sample: requested
key_matches:
  description: Whether the record carries the node's key. Null without a record, or if that cannot be established.
  returned: success
  type: bool
  sample: true
verified:
  description: Whether the server that answered verifies against the node's CA bundle.
  returned: success
  type: bool
  sample: true
certificate:
  description: The authority's certificate for the node, or null.
  returned: success
  type: dict
  contains:
    subject: {description: Whose it is., type: str}
    issuer: {description: The CA that signed it., type: str}
    serial: {description: The serial number in hexadecimal., type: str}
    not_before: {description: When it begins., type: str}
    not_after: {description: When it ends., type: str}
    fingerprint: {description: The SHA-256 of the certificate., type: str}
    key_sha256: {description: The SHA-256 of its public key., type: str}
    key_type: {description: Such as V(rsa-4096)., type: str}
    alt_names: {description: Each as C(DNS:x) or C(IP:x)., type: list, elements: str}
    trusted_facts: {description: "Puppet's extensions, by their short names.", type: dict}
request:
  description: The pending request, or null.
  returned: success
  type: dict
  contains:
    key_sha256: {description: "The SHA-256 of its public key.", type: str}
    fingerprint: {description: "The SHA-256 of a Puppet request.", type: str}
    name: {description: "The name of a kubelet's request.", type: str}
    kind: {description: "For a kubelet, V(client) or V(serving).", type: str}
requests:
  description:
    - A kubelet's requests, as M(nodecert.enrolment.kubelet_csr_info) gives them.
    - A node cannot see its Machine, so the verdict on a request for a new address is V(undetermined).
  returned: success
  type: list
  elements: dict
findings:
  description: Problems with the authority's record of the node, causes first.
  returned: success
  type: list
  elements: dict
  contains:
    code: {description: "The name of the cause, such as V(csr_pending).", type: str}
    severity: {description: "V(error), V(warning) or V(info).", type: str}
    agent: {description: "V(puppet), V(kubelet), or null for the host itself.", type: str}
    message: {description: "What is wrong, with the values and paths.", type: str}
    advice: {description: What to do about it., type: str}
    evidence: {description: The values behind the message., type: dict}
    ignored: {description: Whether C(nodecert_ignore) accepts it., type: bool}
"""
