# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: handshake_info
short_description: Try an agent's TLS connection, stage by stage
version_added: 0.1.0
description:
  - Connects from the node as the agent would, with its server, proxy and certificate, and tells where the agent stops.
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
- name: Try the agent's connection
  nodecert.enrolment.handshake_info:
  become: true
  register: handshake

- name: Say where it stops
  ansible.builtin.debug:
    msg: "It stops at {{ handshake.stage }}: {{ handshake.findings | map(attribute='message') | join(' ') }}"
  when: not handshake.ok
"""

RETURN = r"""
ok:
  description: Whether every stage passes. Null if no connection could be tried.
  returned: success
  type: bool
  sample: false
stage:
  description: >-
    The first that fails, of V(resolve), V(connect), V(proxy), V(tls_hello), V(verify), V(client_certificate)
    and V(http). Otherwise V(complete).
  returned: success
  type: str
  sample: tls_hello
handshakes:
  description: One for each server that the agent talks to.
  returned: success
  type: list
  elements: dict
  contains:
    agent: {description: "V(puppet) or V(kubelet).", type: str}
    host: {description: "The server's name, as the agent has it.", type: str}
    port: {description: "Its port.", type: int}
    proxy: {description: "The proxy on the way, or null.", type: str}
    protocol: {description: "Such as V(TLSv1.3).", type: str}
    stage: {description: "How far the probe came.", type: str}
    reason: {description: "Why it came no further, such as V(timeout), or null.", type: str}
    detail: {description: "The same in words.", type: str}
    client_certificate: {description: "V(accepted), V(refused), V(not_sent) or V(not_loaded).", type: str}
    server_certificate: {description: "As M(nodecert.enrolment.csr_state_info) gives a certificate.", type: dict}
findings:
  description: Problems that stop the TLS connection, causes first.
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
