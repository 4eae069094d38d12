# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: puppet_ca_step
short_description: Take the steps of a batch's Puppet repairs at the CA
version_added: 0.1.0
description:
  - Carries out what the controller has planned, with the checks of M(nodecert.enrolment.puppet_ca_certificate).
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment.puppet_ca
options:
  orders:
    description: What to do for each name.
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: The certname.
        type: str
        required: true
      steps:
        description: The steps, in order. After one that fails past a revocation, no later order revokes.
        type: list
        elements: str
        required: true
        choices: [revoke, delete, request, sign]
      fingerprint:
        description: That of the record to revoke or delete.
        type: str
      request:
        description: The request to submit, as PEM.
        type: str
      key_sha256:
        description: The SHA-256 of the public key that the request must carry.
        type: str
      extensions:
        description: The exact trusted facts that the request must have, by OID.
        type: dict
      alt_names:
        description: The exact alt names that the request must have.
        type: list
        elements: str
"""

EXAMPLES = r"""
- name: Repair the node, with this module among others
  ansible.builtin.import_role:
    name: nodecert.enrolment.reenrol
"""

RETURN = r"""
outcomes:
  description: For each order, the result of each step that is C(done), and the C(problem) of the next one or null.
  returned: success
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._puppet.ca_access import ARGUMENT_SPEC, open_access
from ..module_utils._puppet.ca_admin import CaAdmin
from ..module_utils._puppet.ca_repair import carry_out


def main() -> None:
    steps = ["revoke", "delete", "request", "sign"]
    order = {
        "name": {"type": "str", "required": True},
        "steps": {"type": "list", "elements": "str", "required": True, "choices": steps},
        "fingerprint": {"type": "str"},
        "request": {"type": "str"},
        "key_sha256": {"type": "str", "no_log": False},
        "extensions": {"type": "dict"},
        "alt_names": {"type": "list", "elements": "str"},
    }
    module = AnsibleModule(
        argument_spec={
            "orders": {"type": "list", "elements": "dict", "required": True, "options": order},
            **ARGUMENT_SPEC,
        },
    )
    outcomes = list(carry_out(module.params["orders"], lambda: CaAdmin(open_access(module.params))))
    changed = any(step["changed"] for outcome in outcomes for step in outcome["done"])
    module.exit_json(changed=changed, outcomes=outcomes)


if __name__ == "__main__":
    main()
