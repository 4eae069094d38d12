# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_node_steps
short_description: Private. Take the next steps in the renewal of a kubeadm control plane
version_added: 0.3.0
description:
  - Carries out what the controller has planned for a control plane node.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment._private.steps
"""

EXAMPLES = r"""
- name: Renew the control plane, with this module among others
  ansible.builtin.import_role:
    name: nodecert.enrolment.reenrol
    tasks_from: renew_authority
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

from ..module_utils._kubeadm.renewal import Renewal
from ..module_utils._node.private_module import PrivateModule
from ..module_utils._node.steps import ARGUMENT_SPEC, take_steps


def main() -> None:
    module = PrivateModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    result = take_steps("kubelet", module.params["steps"], Renewal, check_mode=module.check_mode)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
