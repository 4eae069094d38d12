# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: clock_sync_info
short_description: Measure a node's clock against its authority
version_added: 0.1.0
description:
  - Compares the node's clock with that of its authority, the Puppet CA or the Kubernetes API
    server. The node asks the authority itself, so no time server is needed.
  - If the authority is out of reach, or the node has no agent, the module compares the clock with
    the controller's.
  - Also reads the state of the node's time service, which may be chrony, ntpd, ntpsec,
    systemd-timesyncd, macOS's time service or w32time.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.read_only
  - nodecert.enrolment.node
  - nodecert.enrolment.node.puppet
  - nodecert.enrolment.node.kubelet
  - nodecert.enrolment.node.kubelet_name
  - nodecert.enrolment.node.max_clock_skew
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
    that: clock.in_sync
"""

RETURN = r"""
in_sync:
  description: >-
    Whether the clock is within O(max_clock_skew) of its reference, and its offset makes no
    certificate seem out of date. False if the offset could not be measured.
  returned: success
  type: bool
offset_seconds:
  description: >-
    The node's clock minus the reference's, so a negative number means that the node is behind.
  returned: success
  type: float
  sample: -600.2
uncertainty_seconds:
  description: By how much the true offset can differ from the measured one.
  returned: success
  type: float
  sample: 0.5
reference:
  description: The clock that the node was compared with, V(authority) or V(controller).
  returned: success
  type: str
  sample: authority
service:
  description: The state of the node's time service.
  returned: success
  type: dict
  contains:
    name:
      description: The name of the service, or null if the node has none.
      type: str
      sample: chrony
    synced:
      description: Whether the service calls itself synchronised.
      type: bool
    source:
      description: The time server that the service follows.
      type: str
    has_source:
      description: Whether a time server answers, and the service trusts it.
      type: bool
    configurable:
      description: >-
        The service, running or not, to which a repair would give C(nodecert_time_servers). Null if
        the node has a source, or no such service.
      type: str
      sample: chrony
      version_added: 0.3.0
    offset_seconds:
      description: The offset as the service has measured it.
      type: float
    rtc_in_local_time:
      description: Whether the hardware clock runs in local time.
      type: bool
    detail:
      description: Why the service is not synchronised.
      type: str
findings:
  description:
    - Problems of the clock and its time service, causes first.
    - Each has the keys of RV(nodecert.enrolment.enrolment_info#module:findings).
  returned: success
  type: list
  elements: dict
"""
