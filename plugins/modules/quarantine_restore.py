# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: quarantine_restore
short_description: Put back the files that a repair replaced
version_added: 0.1.0
description:
  - A repair keeps the files that it replaces in a quarantine folder. This module puts back every
    file of one such folder, with its owner and mode, and moves aside the files that the repair added.
  - The files that it replaces go into a new quarantine folder, so nothing is lost.
  - It waits for a Puppet run to end. A Puppet daemon that gets its old C(puppet.conf) back is restarted, and so is one
    of a version that reads its SSL files only once.
  - The module does not touch the authority. So it refuses the folder of a re-key, rename or renewal that revokes
    the old certificate, also one that was cut short.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  path:
    description:
      - The dated folder under C(nodecert-quarantine) on the node, such as
        V(/etc/puppetlabs/puppet/nodecert-quarantine/20261225T071200Z-puppet-3f9a1c2e).
      - The report of the repair names the folder under the host's C(done).
    type: path
    required: true
  puppet_config:
    description:
      - The path of the Puppet agent's C(puppet.conf), such as V(/opt/puppet/puppet.conf).
      - Without it, C(nodecert_puppet_config) applies, or else the place where Puppet's packages put the file.
    type: path
    version_added: 0.3.0
  lock_timeout:
    description:
      - Seconds to wait for a Puppet run, after which the task fails and changes nothing.
      - Without it, C(nodecert_lock_timeout) applies.
    type: int
    default: 60
    version_added: 0.3.0
"""

EXAMPLES = r"""
- name: Undo a repair that replaced the CA bundle
  nodecert.enrolment.quarantine_restore:
    path: /etc/puppetlabs/puppet/nodecert-quarantine/20261225T071200Z-puppet-3f9a1c2e
  become: true
"""

RETURN = r"""
restored:
  description: The paths that were put back or moved aside.
  returned: success
  type: list
  elements: str
  sample: [/etc/puppetlabs/puppet/ssl/certs/ca.pem]
quarantine:
  description: The new quarantine folder, with the files that this task replaced. Null if it changed nothing.
  returned: success
  type: str
"""

import os
from contextlib import ExitStack

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node import journal
from ..module_utils._node.folders import RepairError
from ..module_utils._node.quarantine import restore
from ..module_utils._puppet.between_runs import restoring


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path", "required": True},
            "puppet_config": {"type": "path"},
            "lock_timeout": {"type": "int", "default": 60},
        },
        supports_check_mode=True,
    )
    params = module.params
    path, holder = params["path"], f"restore:{os.urandom(4).hex()}"
    try:
        result = restore(path, holder=holder, check_mode=True)
        if result["restored"] and not module.check_mode:
            with ExitStack() as stack:
                if journal.read_json(os.path.join(path, journal.MANIFEST))["agent"] == "puppet":
                    stack.enter_context(restoring(result["restored"], params["puppet_config"], params["lock_timeout"]))
                result = restore(path, holder=holder, check_mode=False)
    except (RepairError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=bool(result["restored"]), **result)


if __name__ == "__main__":
    main()
