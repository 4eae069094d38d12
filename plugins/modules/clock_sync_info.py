# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: clock_sync_info
short_description: Measure a node's clock against its authority
version_added: 0.1.0
description:
  - Reads the authority's time from the node, so it needs no time server. With the authority out of reach, or without an
    agent, the controller is the reference.
  - Also reads the state of chrony, ntpd, ntpsec, systemd-timesyncd, macOS's time service or w32time.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.read_only
  - nodecert.enrolment.node
  - nodecert.enrolment.node.puppet
  - nodecert.enrolment.node.kubelet
  - nodecert.enrolment.node.kubelet_name
options:
  max_clock_skew:
    description: Seconds of offset that deserve a warning.
    type: int
    default: 60
seealso:
  - module: nodecert.enrolment.enrolment_info
"""

EXAMPLES = r"""
- name: Measure the clock
  nodecert.enrolment.clock_sync_info:
  become: true
  register: clock

- name: Stop if it is surely more than a minute off
  ansible.builtin.assert:
    that: clock.offset_seconds | abs - clock.uncertainty_seconds <= 60
"""

RETURN = r"""
offset_seconds:
  description: The node's clock minus the reference's.
  returned: success
  type: float
  sample: -600.2
uncertainty_seconds:
  description: How far the true offset can be from that.
  returned: success
  type: float
  sample: 0.5
reference:
  description: V(authority) or V(controller).
  returned: success
  type: str
  sample: authority
service:
  description: The time service's C(name), C(synced), C(source), C(has_source), C(offset_seconds) and C(detail).
  returned: success
  type: dict
findings:
  description: The findings about this aspect, as M(nodecert.enrolment.enrolment_info) gives them.
  returned: success
  type: list
  elements: dict
"""
