# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_step
short_description: Take one step of a host's plan
version_added: 0.1.0
description:
  - Runs the step's module if the step is due, and is skipped otherwise.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
options:
  step:
    description: The step's name.
    type: str
    required: true
  agent:
    description: The agent whose step it is. By default, any.
    type: str
"""

EXAMPLES = r"""
- name: Use the role of which this action is a part
  ansible.builtin.import_role:
    name: nodecert.enrolment.reenrol
"""

RETURN = ""
