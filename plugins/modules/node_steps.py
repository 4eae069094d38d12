# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_steps
short_description: Private. Take a node's next steps in a repair
version_added: 0.2.0
description:
  - Carries out what the controller has planned. Every file that it replaces is kept in the node's quarantine.
  - A step that fails is a result, so that the controller learns which steps were done before it.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment.private.node_steps
"""

EXAMPLES = r"""
- name: Repair the node, with this module among others
  ansible.builtin.import_role:
    name: nodecert.enrolment.reenrol
"""

RETURN = r"""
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
"""

from typing import Any, Mapping

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node.steps import Repair, take_steps


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "agent": {"type": "str", "required": True, "choices": ["puppet", "kubelet"]},
            "steps": {"type": "list", "elements": "dict", "required": True},
            "script": {"type": "str"},
        },
    )
    agent = module.params["agent"]

    # Imported here, since a module is compiled anew in each run.
    def repair_of(arguments: Mapping[str, Any]) -> Repair:
        if agent == "kubelet":
            from ..module_utils._kubelet.repair import Repair as KubeletRepair

            return KubeletRepair(arguments)
        from ..module_utils._puppet.repair import Repair as PuppetRepair

        return PuppetRepair(arguments, module.params["script"])

    # The arguments can hold a password, and Ansible would echo them.
    module.exit_json(invocation={}, **take_steps(agent, module.params["steps"], repair_of))


if __name__ == "__main__":
    main()
