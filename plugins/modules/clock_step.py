# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: clock_step
short_description: Correct a node's clock during a repair
version_added: 0.1.0
description:
  - Resyncs through the time service if that has a source. Otherwise steps the clock by the measured offset.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
options:
  offset:
    description: Seconds by which the node was found to be ahead of its authority.
    type: float
    required: true
  expected_time:
    description:
      - What the node's clock shows now, in seconds since 1970, if nobody has set it since O(offset) was measured.
      - It keeps two repairs from stepping one clock twice.
    type: float
    required: true
"""

EXAMPLES = r"""
- name: Repair the node and its clock, with this module among others
  ansible.builtin.import_role:
    name: nodecert.enrolment.reenrol
  vars:
    nodecert_fix_clock: true
"""

RETURN = r"""
msg:
  description: What was done.
  returned: always
  type: str
  sample: Stepped the clock by +600 s
"""

import time

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node.clock_setter import ClockError, resync, step
from ..module_utils._node.time_services import read_time_service


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "offset": {"type": "float", "required": True},
            "expected_time": {"type": "float", "required": True},
        },
    )
    offset = module.params["offset"]
    if abs(time.time() - module.params["expected_time"]) > max(abs(offset) / 2, 30):
        module.exit_json(changed=False, msg="The clock has been set since it was measured")
    service = read_time_service()
    try:
        if service["has_source"]:
            module.exit_json(changed=True, msg=resync(service))
        step(-offset)
    except ClockError as error:
        module.fail_json(msg=f"{error}.")
    module.exit_json(changed=True, msg=f"Stepped the clock by {-offset:+.0f} s")


if __name__ == "__main__":
    main()
