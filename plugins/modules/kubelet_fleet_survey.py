# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubelet_fleet_survey
short_description: Find the clusters of an inventory
version_added: 0.1.0
description:
  - Sorts the hosts by cluster, and notes which addresses the inventory vouches for. It contacts no host.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
options:
  hosts:
    description: The hosts that C(nodecert_hosts) matches.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Use the playbook of which this action is a part
  ansible.builtin.import_playbook: nodecert.enrolment.approve_csrs
"""

RETURN = ""
