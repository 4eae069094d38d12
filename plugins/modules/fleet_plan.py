# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_plan
short_description: Plan the fleet's repair
version_added: 0.1.0
description:
  - Judges the fleet, and puts the hosts that are not held into batches. It runs once.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
"""

EXAMPLES = r"""
- name: Use the role of which this action is a part
  ansible.builtin.import_role:
    name: nodecert.enrolment.reenrol
"""

RETURN = ""
