# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the modules do under check mode and diff mode."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode and predict its change without making it.
  diff_mode:
    description: Returns details of what has changed, or would, in diff mode.
"""

    READ_ONLY = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode and predict its change without making it.
    support: full
    details: It changes nothing.
  diff_mode:
    description: Returns details of what has changed, or would, in diff mode.
    support: N/A
    details: It changes nothing.
"""

    INTERNAL = r"""
options: {}
notes:
  - This is a part of the roles C(nodecert.enrolment.diagnose) and C(nodecert.enrolment.reenrol). Use those instead.
"""
