# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: win_node_steps
  short_description: Private. Take a Windows node's next steps in a repair
  version_added: 0.2.0
  description:
    - Carries out what the controller has planned for a Puppet agent.
  author: nodecert.enrolment maintainers (@nodecert)
  extends_documentation_fragment:
    - nodecert.enrolment.attributes.internal
    - nodecert.enrolment._private.steps
    - nodecert.enrolment._private.script

EXAMPLES: |
  - name: Repair the node, with this module among others
    ansible.builtin.import_role:
      name: nodecert.enrolment.reenrol

RETURN:
  done:
    description: The result of each step that was completed, with the step's C(id).
    returned: success
    type: list
    elements: dict
  problem:
    description: Why the next step failed, or null.
    returned: success
    type: str
  hold:
    description: The code of the hold that stopped the repair before its first change, or null.
    returned: success
    type: str
