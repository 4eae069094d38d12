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
  options:
    agents:
      description: The agents to look for.
      type: list
      elements: str
      choices: [puppet, kubelet]
      default: [puppet, kubelet]
    gather:
      description: What to look at besides the agent's files.
      type: list
      elements: str
      choices: [time_service, authority]
      default: [time_service, authority]
    timeout:
      description: Seconds to wait for each connection and each answer.
      type: int
      default: 10
    puppet_config:
      description: The path of the agent's C(puppet.conf).
      type: path
    puppet_settings:
      description: Settings that the agent gets on its command line.
      type: dict
      default: {}
    ask_agent:
      description: When a POSIX host starts Puppet's own library. On Windows it is always started.
      type: str
      choices: [in_doubt, always, never]
      default: in_doubt
    script:
      description: The Ruby that asks Puppet's library.
      type: str
    files:
      description: Files to read instead of an agent's.
      type: dict
      suboptions:
        cert: {description: A certificate., type: path}
        key: {description: A private key., type: path}
        csr: {description: A certificate request., type: path}
        passfile: {description: The file with the key's password., type: path}

EXAMPLES: |
  - name: Diagnose the node, with this module among others
    nodecert.enrolment.enrolment_info:

RETURN:
  evidence:
    description: What was seen, under the name of each agent and under C(clock). With O(files), under their names.
    returned: success
    type: dict
