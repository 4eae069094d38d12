# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: puppet_authority_info
short_description: Private. Read the certificates and CRLs of a Puppet CA, compiler or PuppetDB
version_added: 0.3.0
description:
  - Reads the files alone, so the services may be down. Of a key it returns only the digest of the public half.
author: nodecert.enrolment maintainers (@nodecert)
options:
  puppet_config:
    description: The path of C(puppet.conf).
    type: path
  puppet_settings:
    description: Settings that the agent gets on its command line.
    type: dict
    default: {}
extends_documentation_fragment:
  - nodecert.enrolment.attributes.read_only
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment._private.script
"""

EXAMPLES = r"""
- name: Renew what is due, with this module among others
  ansible.builtin.import_role:
    name: nodecert.enrolment.reenrol
    tasks_from: renew_authority
"""

RETURN = r"""
evidence:
  description: The host's services and their files, or null if the host is no authority.
  returned: success
  type: dict
"""

from ..module_utils._node.private_module import PrivateModule
from ..module_utils._puppet.authority.survey import survey


def main() -> None:
    module = PrivateModule(
        argument_spec={
            "puppet_config": {"type": "path"},
            "puppet_settings": {"type": "dict", "default": {}},
            "script": {"type": "str", "required": True},
        },
        supports_check_mode=True,
    )
    module.exit_json(changed=False, evidence=survey(**module.params))


if __name__ == "__main__":
    main()
