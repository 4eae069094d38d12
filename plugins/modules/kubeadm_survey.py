# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_survey
short_description: Private. Find out whether a kubeadm control plane node can be renewed
version_added: 0.3.0
description:
  - Looks at kubeadm, the keys of the CAs, the quorum of etcd and the copies of C(admin.conf). It changes nothing.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment.attributes.read_only
  - nodecert.enrolment.node.kubelet
options:
  timeout:
    description: Seconds to wait for each connection and each answer.
    type: int
    default: 10
"""

EXAMPLES = r"""
- name: Renew the control plane, with this module among others
  ansible.builtin.import_role:
    name: nodecert.enrolment.reenrol
    tasks_from: renew_authority
"""

RETURN = r"""
survey:
  description: The evidence, or null if the host has no control plane that kubeadm made. It holds no secret.
  returned: success
  type: dict
"""

from ..module_utils._kubeadm.survey import survey
from ..module_utils._kubelet.options import ARGUMENT_SPEC
from ..module_utils._node.private_module import PrivateModule


def main() -> None:
    module = PrivateModule(
        argument_spec={**ARGUMENT_SPEC, "timeout": {"type": "int", "default": 10}},
        supports_check_mode=True,
    )
    module.exit_json(changed=False, survey=survey(module.params))


if __name__ == "__main__":
    main()
