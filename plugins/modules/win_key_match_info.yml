# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: win_key_match_info
  short_description: Read the public keys of a certificate, a key and a request on Windows
  version_added: 0.1.0
  description:
    - The PowerShell twin of M(nodecert.enrolment.key_match_info). Call that name, which runs this module on Windows.
    - It only gathers. The keys are compared on the controller.
  author: nodecert.enrolment maintainers (@nodecert)
  extends_documentation_fragment:
    - nodecert.enrolment.attributes.read_only
  options:
    cert:
      description: The path of a PEM certificate.
      type: path
    key:
      description: The path of a PEM private key.
      type: path
    csr:
      description: The path of a PEM certificate request.
      type: path
    passfile:
      description: The path of a file whose whole content is the password of O(key).
      type: path
  seealso:
    - module: nodecert.enrolment.key_match_info

EXAMPLES: |
  - name: Compare two files
    nodecert.enrolment.key_match_info:
      cert: C:\ProgramData\PuppetLabs\puppet\etc\ssl\certs\web1.pem
      key: C:\ProgramData\PuppetLabs\puppet\etc\ssl\private_keys\web1.pem
    register: pair

RETURN:
  evidence:
    description: The state and the public part of each file. Its form may change.
    returned: success
    type: dict
