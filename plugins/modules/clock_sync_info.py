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
    description: Seconds of offset that deserve a warning. By default C(nodecert_max_clock_skew), or else 60.
    type: int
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
  description: Whether the clock is within O(max_clock_skew) of its reference, and no certificate seems out of date.
  returned: success
  type: bool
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
  description: The node's time service.
  returned: success
  type: dict
  contains:
    name: {description: "Such as V(chrony) or V(w32time). Null if there is none.", type: str}
    synced: {description: "Whether the service calls itself synchronised.", type: bool}
    source: {description: "The time server that it follows.", type: str}
    has_source: {description: "Whether a source answers and is trusted.", type: bool}
    offset_seconds: {description: "The offset as the service has measured it.", type: float}
    rtc_in_local_time: {description: "Whether the hardware clock runs in local time.", type: bool}
    detail: {description: "Why it is not synchronised.", type: str}
findings:
  description: Problems of the clock and its time service, causes first.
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
