# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_connections
short_description: Put the connection checks into the report
version_added: 0.1.0
description:
  - Takes each host's result of M(nodecert.enrolment.connection_info). It runs once.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
"""

EXAMPLES = r"""
- name: Use the playbook of which this action is a part
  ansible.builtin.import_playbook: nodecert.enrolment.check_connection
"""

RETURN = ""
