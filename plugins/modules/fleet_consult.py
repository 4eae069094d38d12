# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_consult
short_description: Ask one authority from its delegate
version_added: 0.1.0
description:
  - Reads the authority's records over verified TLS, and keeps the answer.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
options:
  question:
    description: An identifier from M(nodecert.enrolment.fleet_survey).
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Use the role of which this action is a part
  ansible.builtin.import_role:
    name: nodecert.enrolment.diagnose
"""

RETURN = ""
