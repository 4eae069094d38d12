# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: win_puppet_agent_step
  short_description: Take steps of a Puppet repair on a Windows node
  version_added: 0.1.0
  description:
    - The PowerShell twin of M(nodecert.enrolment.puppet_agent_step). It needs an administrator.
    - Every file that it replaces is kept in the node's quarantine, with its ACL.
    - The agent's service is paused while files are replaced.
  author: nodecert.enrolment maintainers (@nodecert)
  extends_documentation_fragment:
    - nodecert.enrolment.attributes.internal
    - nodecert.enrolment.node.puppet
    - nodecert.enrolment.steps.lease
    - nodecert.enrolment.steps.puppet
  options:
    request_script:
      description: The Ruby that makes the key and the request. It is required with O(identity).
      type: str
  seealso:
    - module: nodecert.enrolment.puppet_agent_step

EXAMPLES: |
  - name: Repair the node, with this module among others
    ansible.builtin.import_role:
      name: nodecert.enrolment.reenrol

RETURN:
  files:
    description: The paths that were replaced or moved aside.
    returned: when the step handles files
    type: list
    elements: str
  quarantine:
    description: The folder that holds the old files.
    returned: when files changed
    type: str
  key_sha256:
    description: The SHA-256 of the new public key.
    returned: when a key was made
    type: str
  earlier:
    description: The results of the steps before the last, or before the one that failed.
    returned: always
    type: list
    elements: dict
  request:
    description: The new request, as PEM.
    returned: when O(hand_over=true)
    type: str
  hold:
    description: The code of the hold that stopped the repair before its first change, or null.
    returned: failure
    type: str
