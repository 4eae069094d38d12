# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: win_quarantine_restore
  short_description: Private. Put back the files that a repair replaced on Windows
  version_added: 0.1.0
  description:
    - The PowerShell twin of M(nodecert.enrolment.quarantine_restore). Call that name, which runs this module on Windows.
    - Each file gets back its owner and ACL.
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
      description: The dated folder under C(nodecert-quarantine). The report names it under C(done).
      type: path
      required: true
    puppet_config:
      description: Has no effect, since the module waits for any run of Puppet.
      type: path
      version_added: 0.3.0
    lock_timeout:
      description: Seconds to wait for a Puppet run, after which the task fails and changes nothing.
      type: int
      default: 60
      version_added: 0.3.0
  seealso:
    - module: nodecert.enrolment.quarantine_restore

EXAMPLES: |
  - name: Undo a repair that replaced the CA bundle
    nodecert.enrolment.quarantine_restore:
      path: C:\ProgramData\PuppetLabs\puppet\etc\nodecert-quarantine\20261225T071200Z-puppet-3f9a1c2e

RETURN:
  restored:
    description: The paths that were put back or moved aside.
    returned: success
    type: list
    elements: str
    sample: ['C:\ProgramData\PuppetLabs\puppet\etc\ssl\certs\ca.pem']
  quarantine:
    description: The folder that holds the files which were there before, or null.
    returned: success
    type: str
