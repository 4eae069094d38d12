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
  description: For each server, C(host), C(port), C(protocol), C(reason), C(detail) and C(server_certificate).
  returned: success
  type: list
  elements: dict
findings:
  description: The findings about this aspect, as M(nodecert.enrolment.enrolment_info) gives them.
  returned: success
  type: list
  elements: dict
"""
