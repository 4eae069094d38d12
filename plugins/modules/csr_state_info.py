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
  description:
    - The certificate that the authority holds for the node, or null.
    - It has the keys of RV(nodecert.enrolment.enrolment_info#module:identities[].certificate).
  returned: success
  type: dict
request:
  description:
    - The node's pending request at the authority, or null.
    - It has the keys of RV(nodecert.enrolment.enrolment_info#module:identities[].record.request).
  returned: success
  type: dict
requests:
  description:
    - A kubelet's requests. A node cannot see its Machine, so one for a new address has the verdict V(undetermined).
    - Each has the keys of RV(nodecert.enrolment.kubelet_csr_info#module:requests).
  returned: success
  type: list
  elements: dict
findings:
  description:
    - Problems with the authority's record of the node, causes first.
    - Each has the keys of RV(nodecert.enrolment.enrolment_info#module:findings).
  returned: success
  type: list
  elements: dict
"""
