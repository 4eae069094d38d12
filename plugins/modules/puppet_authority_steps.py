# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: puppet_authority_steps
short_description: Private. Take the next steps in the renewal of a Puppet CA, compiler or PuppetDB
version_added: 0.3.0
description:
  - Carries out what the controller has planned. Puppet's own Ruby signs, and no key leaves its host.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment._private.steps
"""

EXAMPLES = r"""
- name: Renew what is due, with this module among others
  ansible.builtin.import_role:
    name: nodecert.enrolment.reenrol
    tasks_from: renew_authority
"""

RETURN = r"""
done:
  description: What each completed step gave, under its C(id).
  returned: success
  type: list
  elements: dict
problem:
  description: What stopped the renewal, or null.
  returned: success
  type: str
hold:
  description: The code of the hold, if nothing was changed, or null.
  returned: success
  type: str
"""


from ..module_utils._node.private_module import PrivateModule
from ..module_utils._node.steps import ARGUMENT_SPEC, Repair, take_steps
from ..module_utils._puppet.authority.renewal import HelpForPeer, Renewal
from ..module_utils._puppet.authority.renewal_types import RenewalArguments


def _taker_of(arguments: RenewalArguments) -> Repair:
    return HelpForPeer(arguments) if arguments.get("for_peer") else Renewal(arguments)


def main() -> None:
    module = PrivateModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    module.exit_json(**take_steps("puppet", module.params["steps"], _taker_of, check_mode=module.check_mode))


if __name__ == "__main__":
    main()
