# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_report
short_description: Judge the fleet and write the report
version_added: 0.1.0
description:
  - Writes the report, and returns what is to be copied and handed to later jobs. It runs once.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
options:
  playbook:
    description: The playbook's name, for the report.
    type: str
    default: diagnose
  may_be_empty:
    description: Do not fail a run that judged no host.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Use the role of which this action is a part
  ansible.builtin.import_role:
    name: nodecert.enrolment.diagnose
"""

RETURN = ""
