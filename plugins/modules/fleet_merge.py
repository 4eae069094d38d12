# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_merge
short_description: Merge the reports of several jobs
version_added: 0.1.0
description:
  - Reads stored reports, and finds the names and keys that hosts share across them. It runs once.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
options:
  expected:
    description: Hosts that become V(unknown) if no report has them.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Use the playbook of which this action is a part
  ansible.builtin.import_playbook: nodecert.enrolment.merge_reports
"""

RETURN = ""
