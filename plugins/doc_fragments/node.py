# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options of the modules that look at a node's agent."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  agents:
    description: The agents to look for. By default, all.
    type: list
    elements: str
    choices: [puppet, kubelet]
notes:
  - An option that you leave out falls back on the host's variable of that name, such as C(nodecert_puppet_config).
  - The agent's files are usually readable only with C(become).
  - The node needs only Python's standard library, or Windows PowerShell 5.1. The controller needs C(cryptography).
  - No private key, token or challenge password leaves the node.
"""

    PUPPET = r"""
options:
  puppet_config:
    description: The path of the agent's C(puppet.conf). By default it is looked for wherever Puppet's packages put it.
    type: path
  puppet_settings:
    description: Settings that the agent gets on its command line. They beat C(puppet.conf).
    type: dict
  puppet_proxy_password:
    description: The agent's C(http_proxy_password), if it is not in C(puppet.conf).
    type: str
  timeout:
    description: Seconds to wait for each connection and each answer. By default C(nodecert_timeout), or else 10.
    type: int
"""

    KUBELET = r"""
options:
  kubelet_kubeconfig:
    description: The path of the kubelet's kubeconfig. By default its flags say, or else its distribution's layout.
    type: path
  kubelet_bootstrap_kubeconfig:
    description: The path of the kubelet's bootstrap kubeconfig, found in the same way.
    type: path
  kubelet_cert_dir:
    description: The kubelet's certificate folder, found in the same way.
    type: path
"""

    KUBELET_NAME = r"""
options:
  kubelet_name:
    description: The node's name, where it is not the host name and the kubelet has no C(--hostname-override).
    type: str
"""
