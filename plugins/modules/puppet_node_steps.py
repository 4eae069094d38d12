# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: puppet_node_steps
short_description: Private. Take the next steps in the repair of a Puppet agent
version_added: 0.3.0
description:
  - Carries out what the controller has planned for a POSIX node.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment._private.steps
  - nodecert.enrolment._private.script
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

from functools import partial

from ..module_utils._node.private_module import PrivateModule
from ..module_utils._node.steps import ARGUMENT_SPEC, take_steps
from ..module_utils._puppet.repair import Repair


def main() -> None:
    module = PrivateModule(
        argument_spec={**ARGUMENT_SPEC, "script": {"type": "str", "required": True}}, supports_check_mode=True
    )
    steps, script = module.params["steps"], module.params["script"]
    result = take_steps("puppet", steps, partial(Repair, script=script), check_mode=module.check_mode)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
