# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: puppet_ca_step
short_description: Private. Read a Puppet CA for a plan, or take a batch's steps there
version_added: 0.3.0
description:
  - Runs on the delegate. It judges nothing, and carries out what the controller has planned.
  - A step that fails is a result, so that the controller learns which steps were done before it.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment.puppet_ca
attributes:
  check_mode:
    support: full
    details: A question is answered. No step is taken.
  diff_mode:
    support: none
options:
  puppet_config:
    description: The C(puppet.conf) of a CA on this host, if it is not where its package put it.
    type: path
  question:
    description: The names and serials that the plan needs to know about.
    type: dict
  orders:
    description: For each host, its steps in order.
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
  description: What the CA holds for each name of the question.
  returned: with O(question)
  type: dict
outcomes:
  description: For each host, the steps that are C(done), and the C(problem) or C(hold) that stopped the next one.
  returned: with O(orders)
  type: list
  elements: dict
"""

from typing import cast

from ..module_utils._node import host_log
from ..module_utils._node.private_module import PrivateModule
from ..module_utils._puppet.ca_access import ARGUMENT_SPEC, AccessError, CaError, open_access
from ..module_utils._puppet.ca_admin import CaAdmin
from ..module_utils._puppet.ca_question import answer, certificates_of
from ..module_utils._puppet.ca_repair import carry_out
from ..module_utils._puppet.ca_types import CaAccess


def main() -> None:
    module = PrivateModule(
        argument_spec={
            "puppet_config": {"type": "path"},
            "question": {"type": "dict"},
            "orders": {"type": "list", "elements": "list"},
            **ARGUMENT_SPEC,
        },
        mutually_exclusive=[("question", "orders")],
        required_one_of=[("question", "orders")],
        supports_check_mode=True,
    )
    params = module.params
    access, question = cast(CaAccess, params), params["question"]
    if question:
        try:
            if "certificates_of" in question:
                module.exit_json(changed=False, encoded=certificates_of(access, question["certificates_of"]))
            module.exit_json(changed=False, **answer(access, question))
        except CaError as error:
            module.fail_json(msg=str(error), lacks_access=isinstance(error, AccessError))
    if module.check_mode:
        module.exit_json(changed=bool(params["orders"]), outcomes=[])
    outcomes = list(carry_out(params["orders"], lambda: CaAdmin(open_access(access))))
    for steps, outcome in zip(params["orders"], outcomes):
        for step, result in zip(steps, outcome["done"]):
            if result["changed"]:
                host_log.write(step)
    changed = any(step["changed"] for outcome in outcomes for step in outcome["done"])
    module.exit_json(changed=changed, outcomes=outcomes)


if __name__ == "__main__":
    main()
