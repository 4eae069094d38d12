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
    description: Seconds of offset that deserve a warning. By default C(nodecert_max_clock_skew), or else 60.
    type: int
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
  description: What is wrong, causes first.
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
clock:
  description: The node's clock against its reference.
  returned: success
  type: dict
  contains:
    offset_seconds: {description: "The node's clock minus the reference's.", type: float}
    uncertainty_seconds: {description: "How far the true offset can be from that.", type: float}
    reference: {description: "V(authority) or V(controller).", type: str}
identities:
  description: One for each agent on the node.
  returned: success
  type: list
  elements: dict
  contains:
    agent: {description: "V(puppet) or V(kubelet).", type: str}
    name: {description: "The node's name at the authority.", type: str}
    authority: {description: "The start of the SHA-256 of the CA's key, or else its address.", type: str}
    key: {description: "The private key's C(path) and C(state), and the C(sha256) of its public half.", type: dict}
    certificate:
      description: The node's certificate, as M(nodecert.enrolment.csr_state_info) gives one, or null.
      type: dict
    record:
      description: The authority's C(state), C(certificate) and C(request), and whether it is C(verified).
      type: dict
    expiries: {description: "The C(kind), C(subject) and C(not_after) of all that the agent depends on.", type: list}
"""
