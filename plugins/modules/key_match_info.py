# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: key_match_info
short_description: Tell whether a certificate, a key and a request belong together
version_added: 0.1.0
description:
  - Compares public keys. It reads the files at O(cert), O(key) and O(csr), or without these the agent's own.
  - It uses no network.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.read_only
  - nodecert.enrolment.node
  - nodecert.enrolment.node.puppet
  - nodecert.enrolment.node.kubelet
  - nodecert.enrolment.node.kubelet_name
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
"""

EXAMPLES = r"""
- name: Compare the agent's certificate with its key
  nodecert.enrolment.key_match_info:
  become: true
  register: agent_pair

- name: Compare any two files
  nodecert.enrolment.key_match_info:
    cert: /etc/ssl/certs/web.pem
    key: /etc/ssl/private/web.key
  become: true
  register: web_pair
"""

RETURN = r"""
match:
  description: True if all carry one key, false if two differ, and null if that cannot be established.
  returned: success
  type: bool
  sample: false
reason:
  description: The result in a sentence.
  returned: success
  type: str
  sample: /etc/ssl/certs/web.pem is not for the key of /etc/ssl/private/web.key.
files:
  description: What was read, under C(cert), C(key) and C(csr). Each has the keys that C(key) has.
  returned: success
  type: dict
  contains:
    key:
      description: The private key.
      type: dict
      contains:
        path: {description: "Where it is.", type: str}
        state:
          description: V(present), V(missing), V(damaged), V(unreadable), V(not_a_file) or V(too_large).
          type: str
        problem: {description: "Why it cannot be used, or null.", type: str}
        key_sha256: {description: "The SHA-256 of the public key, or null.", type: str}
findings:
  description: Why the files do not match, or cannot be compared.
  returned: success
  type: list
  elements: dict
  contains:
    code: {description: "The name of the cause, such as V(csr_pending).", type: str}
    severity: {description: "V(error), V(warning) or V(info).", type: str}
    agent: {description: "V(puppet), V(kubelet), or null for the host itself.", type: str}
    message: {description: "What is wrong, with the values and paths.", type: str}
    advice: {description: What to do about it., type: str}
    evidence: {description: The values behind the message., type: dict}
    ignored: {description: Whether C(nodecert_ignore) accepts it., type: bool}
"""
