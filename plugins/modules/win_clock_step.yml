# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: win_clock_step
  short_description: Correct a Windows node's clock during a repair
  version_added: 0.1.0
  description:
    - The PowerShell twin of M(nodecert.enrolment.clock_step).
    - Resyncs through C(w32tm) if that has a source. Otherwise steps the clock by the measured offset.
    - A domain member is resynced or left alone, and never stepped.
  author: nodecert.enrolment maintainers (@nodecert)
  extends_documentation_fragment:
    - nodecert.enrolment.attributes.internal
  options:
    offset:
      description: Seconds by which the node was found to be ahead of its authority.
      type: raw
      required: true
    expected_time:
      description:
        - What the node's clock shows now, in seconds since 1970, if nobody has set it since O(offset) was measured.
        - It keeps two repairs from stepping one clock twice.
      type: raw
      required: true
  seealso:
    - module: nodecert.enrolment.clock_step

EXAMPLES: |
  - name: Repair the node and its clock, with this module among others
    ansible.builtin.import_role:
      name: nodecert.enrolment.reenrol
    vars:
      nodecert_fix_clock: true

RETURN:
  msg:
    description: What was done.
    returned: always
    type: str
    sample: Stepped the clock by +600 s
