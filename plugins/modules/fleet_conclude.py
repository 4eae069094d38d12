# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_conclude
short_description: Print the summary, and fail the run if it should
version_added: 0.1.0
description:
  - Fails as C(nodecert_fail_on) asks, or if the report could not be written or copied. It runs once.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
"""

EXAMPLES = r"""
- name: Use the role of which this action is a part
  ansible.builtin.import_role:
    name: nodecert.enrolment.diagnose
"""

RETURN = ""
