# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options that several of the private modules have."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
"""

    EXAMINE = r"""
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
  puppet_destination:
    description: The C(server) to which the agent is to move, and perhaps its C(ca), each with C(host) and C(port).
    type: dict
  ask_agent:
    description:
      - When a POSIX host starts Puppet's own library. On Windows it is always started.
      - V(if_refused) is like V(in_doubt), but needs no good last run, as after a repair that has proved its files.
    type: str
    choices: [in_doubt, always, if_refused]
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
"""

    STEPS = r"""
options:
  steps:
    description: The steps, in order.
    type: list
    elements: dict
    required: true
    suboptions:
      id:
        description: The step's position in the host's plan.
        type: int
        required: true
      step:
        description: The step's name.
        type: str
        required: true
      arguments:
        description: The step's own arguments.
        type: dict
        required: true
      inputs:
        description: The arguments that come from the result of an earlier step.
        type: list
        elements: str
        default: []
      log:
        description: A line for the host's own log, once the step is done.
        type: str
attributes:
  check_mode:
    description: Can run in check mode and predict its change without making it.
    support: full
    details: No step is taken.
  diff_mode:
    description: Returns details of what has changed, or would, in diff mode.
    support: none
notes:
  - Every file that a step replaces is kept in the node's quarantine.
  - A step that fails is a result, so that the controller learns which steps were done before it.
"""

    SCRIPT = r"""
options:
  script:
    description: The Ruby that makes a Puppet agent's key and proves its files.
    type: str
    required: true
"""
