# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options that a private module shares with its PowerShell twin."""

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
  ask_agent:
    description: When to start Puppet's own library. On Windows it is always started.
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
"""

    NODE_STEPS = r"""
options:
  agent:
    description: The agent whose steps these are.
    type: str
    required: true
    choices: [puppet, kubelet]
  steps:
    description: The steps in order, each with its C(id), its name as C(step), and its C(arguments).
    type: list
    elements: dict
    required: true
  script:
    description: The Ruby that makes a Puppet agent's key and proves its files.
    type: str
"""
