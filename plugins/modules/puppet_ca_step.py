# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: puppet_ca_step
short_description: Private. Read a Puppet CA for a plan, or take a batch's steps there
version_added: 0.1.0
description:
  - Carries out what the controller has planned, with the checks of M(nodecert.enrolment.puppet_ca_certificate).
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment.puppet_ca
options:
  question:
    description: >-
      What to read. These are the C(names) and C(serials), the C(tickets) of each name, the path of a
      C(previous_bundle), and whether a C(listing) is wanted.
    type: dict
  orders:
    description: For each host its steps, each with its C(id), its name as C(step), and its C(arguments).
    type: list
    elements: list
"""

EXAMPLES = r"""
- name: Repair the node, with this module among others
  ansible.builtin.import_role:
    name: nodecert.enrolment.reenrol
"""

RETURN = r"""
records:
  description: The CA's record of each name, with what the delegate knows of its past.
  returned: with O(question)
  type: dict
outcomes:
  description: For each order, the result of each step that is C(done), and the C(problem) of the next one or null.
  returned: with O(orders)
  type: list
  elements: dict
"""

from typing import Any, Mapping

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._puppet import ca_records
from ..module_utils._puppet.ca_access import ARGUMENT_SPEC, CaError, open_access, trusted_certificates
from ..module_utils._puppet.ca_admin import CaAdmin
from ..module_utils._puppet.ca_repair import carry_out


def answer(params: Mapping[str, Any]) -> dict[str, Any]:
    question = params["question"]
    previous = trusted_certificates(question["previous_bundle"]) if question["previous_bundle"] else []
    ca = CaAdmin(open_access(params))
    result = ca_records.read_records(ca, question["names"], question["serials"], check_access=True)
    ca_records.add_history(ca, result["records"], question["tickets"])
    if question["listing"]:
        result.update(ca_records.read_listing(ca))
    return {**result, "previous_bundle": previous, "own_names": ca.own_names, "server_names": ca.server_names}


def main() -> None:
    module = AnsibleModule(
        argument_spec={"question": {"type": "dict"}, "orders": {"type": "list", "elements": "list"}, **ARGUMENT_SPEC},
        mutually_exclusive=[("question", "orders")],
        required_one_of=[("question", "orders")],
        supports_check_mode=True,
    )
    # The arguments can hold a pre-shared key, and Ansible would echo them.
    if module.params["question"]:
        try:
            module.exit_json(invocation={}, **answer(module.params))
        except CaError as error:
            module.fail_json(invocation={}, msg=str(error))
    orders = [] if module.check_mode else module.params["orders"]
    module.exit_json(invocation={}, outcomes=list(carry_out(orders, lambda: CaAdmin(open_access(module.params)))))


if __name__ == "__main__":
    main()
