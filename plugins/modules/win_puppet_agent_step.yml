# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: win_puppet_agent_step
  short_description: Take one step of a Puppet repair on a Windows node
  version_added: 0.1.0
  description:
    - The PowerShell twin of M(nodecert.enrolment.puppet_agent_step). It needs an administrator.
    - Every file that it replaces is kept in the node's quarantine, with its ACL.
    - The agent's service is paused while files are replaced.
  author: nodecert.enrolment maintainers (@nodecert)
  extends_documentation_fragment:
    - nodecert.enrolment.attributes.internal
    - nodecert.enrolment.node.puppet
  options:
    step:
      description: The step. A repair begins with V(quarantine), and ends with V(prove) or, after a failure, V(release).
      type: str
      required: true
      choices: [quarantine, request, fetch, install_trust, prove, release]
    name:
      description: The certname that the plan was made for.
      type: str
      required: true
    holder:
      description: The run that holds the node's lease.
      type: str
      required: true
    supersedes:
      description: A run that is known to be dead, and whose lease may be taken.
      type: str
    expected:
      description: The C(key_sha256) and the certificate's C(fingerprint) that the plan was made for.
      type: dict
    lock_timeout:
      description: Seconds to wait for a running agent.
      type: int
      default: 60
    identity:
      description: The C(extensions) and C(alt_names) of a new request. Without it, the key is kept.
      type: dict
    ca:
      description: The C(host) and C(port) at which the agent reaches its CA.
      type: dict
    server:
      description: The C(host) and C(port) at which the agent reaches its server.
      type: dict
    bundle:
      description: The operator's CA certificates, as PEM.
      type: str
    certificate:
      description: As PEM, the old certificate to keep a copy of, or for V(fetch) the one to install.
      type: str
    install:
      description: What V(install_trust) replaces.
      type: list
      elements: str
      choices: [bundle, crl]
      default: []
    max_lag:
      description: The most seconds to wait for the node's clock to reach a new CRL.
      type: int
      default: 65
    request_script:
      description: The Ruby that makes the key and the request. It is required with O(identity).
      type: str
  seealso:
    - module: nodecert.enrolment.puppet_agent_step

EXAMPLES: |
  - name: Repair the node, with this module among others
    ansible.builtin.import_role:
      name: nodecert.enrolment.reenrol

RETURN:
  files:
    description: The paths that were replaced or moved aside.
    returned: when the step handles files
    type: list
    elements: str
  quarantine:
    description: The folder that holds the old files.
    returned: when files changed
    type: str
  key_sha256:
    description: The SHA-256 of the new public key.
    returned: when a key was made
    type: str
  hold:
    description: The code of the hold that stopped the repair before its first change, or null.
    returned: failure
    type: str
