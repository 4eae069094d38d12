# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: win_enrolment_info
  short_description: Gather the evidence about a Windows node's enrolment
  version_added: 0.1.0
  description:
    - The PowerShell twin of M(nodecert.enrolment.enrolment_info). Call that name, which runs this module on Windows.
    - It only gathers. The findings are made on the controller.
  author: nodecert.enrolment maintainers (@nodecert)
  extends_documentation_fragment:
    - nodecert.enrolment.attributes.read_only
    - nodecert.enrolment.node
    - nodecert.enrolment.node.puppet
  options:
    gather:
      description:
        - What to look at besides the agent's files. V(authority) is the only part that uses the network.
      type: list
      elements: str
      choices: [time_service, authority]
      default: [time_service, authority]
    max_clock_skew:
      description: Seconds of offset from the authority that deserve a warning.
      type: int
      default: 60
  seealso:
    - module: nodecert.enrolment.enrolment_info

EXAMPLES: |
  - name: Diagnose a node, Windows or not
    nodecert.enrolment.enrolment_info:
    register: enrolment

RETURN:
  evidence:
    description: The agent's settings, files and handshake, the CA's record, and the clock. Its form may change.
    returned: success
    type: dict
