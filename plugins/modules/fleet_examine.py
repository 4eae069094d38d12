# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_examine
short_description: Probe one host for the fleet's judgement
version_added: 0.1.0
description:
  - Runs M(nodecert.enrolment.enrolment_info) with the host's C(nodecert_*) variables, and keeps the evidence.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
options:
  after_repair:
    description: Probe only a host on which a repair has begun, and report a change if it has a new key.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Use the role of which this action is a part
  ansible.builtin.import_role:
    name: nodecert.enrolment.diagnose
"""

RETURN = ""
