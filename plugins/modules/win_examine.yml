# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: win_examine
  short_description: Private. Gather the evidence about a Windows node's agent and its clock
  version_added: 0.2.0
  description:
    - Returns public material and judges nothing. M(nodecert.enrolment.enrolment_info) gives the diagnosis.
  author: nodecert.enrolment maintainers (@nodecert)
  extends_documentation_fragment:
    - nodecert.enrolment.attributes.internal
    - nodecert.enrolment.attributes.read_only
    - nodecert.enrolment._private.examine

EXAMPLES: |
  - name: Diagnose the node, with this module among others
    nodecert.enrolment.enrolment_info:

RETURN:
  evidence:
    description: What was seen, under the name of each agent and under C(clock). With O(files), under their names.
    returned: success
    type: dict
