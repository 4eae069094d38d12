# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubelet_fleet_step
short_description: Take the next step of a batch's kubelet repairs at the cluster
version_added: 0.1.0
description:
  - Like M(nodecert.enrolment.puppet_fleet_step), but it judges each request before it approves it.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment.steps.batch
"""

EXAMPLES = r"""
- name: Use the role of which this action is a part
  ansible.builtin.import_role:
    name: nodecert.enrolment.reenrol
"""

RETURN = ""
