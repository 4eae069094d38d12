# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubelet_fleet_approve
short_description: Approve what passes in one cluster of an inventory
version_added: 0.1.0
description:
  - Does what M(nodecert.enrolment.kubelet_csr_approval) does, and keeps an entry for the report.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
options:
  cluster:
    description: The id that M(nodecert.enrolment.kubelet_fleet_survey) gave the cluster.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Use the playbook of which this action is a part
  ansible.builtin.import_playbook: nodecert.enrolment.approve_csrs
"""

RETURN = ""
