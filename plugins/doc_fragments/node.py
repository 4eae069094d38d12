# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options of the modules that look at a node's agent."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  agents:
    description: The agents to look for, such as V([puppet]). Without it, every agent that the node has is examined.
    type: list
    elements: str
    choices: [puppet, kubelet]
notes:
  - An option that you leave out falls back on the host's variable of that name, such as C(nodecert_puppet_config).
  - The agent's files are usually readable only with C(become).
  - The node needs Python's standard library or Windows PowerShell 5.1, and for Puppet the agent's own Ruby.
  - The controller needs C(cryptography) and C(fastjsonschema).
  - No private key, token or challenge password leaves the node.
"""

    PUPPET = r"""
options:
  puppet_config:
    description:
      - The path of the agent's C(puppet.conf), such as V(/etc/puppetlabs/puppet/puppet.conf).
      - Without it, the module uses the running agent's file, or looks wherever Puppet's packages put it.
    type: path
  puppet_settings:
    description:
      - Settings that the agent gets on its command line, such as an C(ssldir). They override C(puppet.conf).
      - The flags of a running agent are found without this option.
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
    description:
      - The path of the kubelet's kubeconfig, such as V(/etc/kubernetes/kubelet.conf).
      - Without it, the path comes from the kubelet's flags, or else from its distribution's usual layout.
    type: path
  kubelet_bootstrap_kubeconfig:
    description:
      - The path of the kubelet's bootstrap kubeconfig, such as V(/etc/kubernetes/bootstrap-kubelet.conf).
      - Without it, the path comes from the kubelet's flags, or else from its distribution's usual layout.
    type: path
  kubelet_cert_dir:
    description:
      - The folder of the kubelet's certificates, such as V(/var/lib/kubelet/pki).
      - Without it, the path comes from the kubelet's flags, or else from its distribution's usual layout.
    type: path
"""

    KUBELET_NAME = r"""
options:
  kubelet_name:
    description: The node's name, where neither a running kubelet nor C(--hostname-override) shows it.
    type: str
"""

    MAX_CLOCK_SKEW = r"""
options:
  max_clock_skew:
    description:
      - How many seconds the node's clock may be off before it gets the finding C(clock_skew), such as V(300).
      - Without it, the module uses the host's C(nodecert_max_clock_skew), or else 60.
    type: int
"""
