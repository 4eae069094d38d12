# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: handshake_info
short_description: Try an agent's TLS connection, stage by stage
version_added: 0.1.0
description:
  - Connects from the node as the agent would, with the agent's server, proxy and certificate.
  - Returns the stage at which the agent's connection fails, and why.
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
    The first stage that fails, or V(complete) if none does. In order, the stages are V(resolve),
    V(connect), V(proxy), V(tls_hello), V(verify), V(client_certificate) and V(http).
  returned: success
  type: str
  sample: tls_hello
handshakes:
  description: One entry for each server that the agent talks to.
  returned: success
  type: list
  elements: dict
  contains:
    agent:
      description: V(puppet) or V(kubelet).
      type: str
    host:
      description: The server's name, as the agent's configuration has it.
      type: str
      sample: puppet.example.com
    port:
      description: The server's port.
      type: int
      sample: 8140
    proxy:
      description: The proxy on the way, or null.
      type: str
    protocol:
      description: The TLS version that was agreed.
      type: str
      sample: TLSv1.3
    stage:
      description: >-
        How far the probe came. The probe goes on where the agent would stop, so this can be later
        than RV(stage).
      type: str
    reason:
      description: Why the probe came no further, or null.
      type: str
      sample: timeout
    detail:
      description: The reason in words.
      type: str
    client_certificate:
      description: >-
        What became of the agent's certificate, which is V(accepted), V(refused), V(not_sent) or
        V(not_loaded).
      type: str
    server_certificate:
      description:
        - The certificate that the server presented, or null.
        - It has the keys of RV(nodecert.enrolment.enrolment_info#module:identities[].certificate).
      type: dict
findings:
  description:
    - Problems that stop the TLS connection, causes first.
    - Each has the keys of RV(nodecert.enrolment.enrolment_info#module:findings).
  returned: success
  type: list
  elements: dict
"""
