# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: key_match_info
short_description: Tell whether a certificate, a key and a request belong together
version_added: 0.1.0
description:
  - Compares the public keys of a certificate, a private key and a certificate request on the node.
  - Give at least two of O(cert), O(key) and O(csr). If you give no path, the module compares the
    agent's own files.
  - The module uses no network.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.read_only
  - nodecert.enrolment.node
  - nodecert.enrolment.node.puppet
  - nodecert.enrolment.node.kubelet
  - nodecert.enrolment.node.kubelet_name
options:
  cert:
    description:
      - The path on the node of a PEM certificate, such as V(/etc/ssl/certs/web.pem).
      - If you leave it out and give the other two, no certificate is compared.
    type: path
  key:
    description:
      - The path on the node of a PEM private key, such as V(/etc/ssl/private/web.key).
      - If you leave it out and give the other two, no private key is compared.
    type: path
  csr:
    description:
      - The path on the node of a PEM certificate request, such as V(/etc/ssl/web.csr).
      - If you leave it out and give the other two, no request is compared.
    type: path
  passfile:
    description:
      - The path on the node of a file whose whole content is the password of O(key), such as
        V(/etc/ssl/private/web.pass).
      - Only an encrypted key needs it.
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
  description: >-
    True if all files carry the same key, and false if two differ. Null if the keys cannot be
    compared.
  returned: success
  type: bool
  sample: false
reason:
  description: The result in a sentence.
  returned: success
  type: str
  sample: /etc/ssl/certs/web.pem and /etc/ssl/private/web.key carry different keys.
files:
  description: The files that were read. One that was not asked for is left out.
  returned: success
  type: dict
  contains:
    cert:
      description: The certificate.
      type: dict
      contains:
        path:
          description: The path of the file.
          type: str
        state:
          description: >-
            One of V(present), V(missing), V(damaged), V(unreadable), V(not_a_file) and
            V(too_large).
          type: str
        problem:
          description: Why the file cannot be used, or null.
          type: str
        key_sha256:
          description: The SHA-256 of the public key, or null.
          type: str
    key:
      description:
        - The private key.
        - It has the keys of RV(files.cert).
      type: dict
    csr:
      description:
        - The certificate request.
        - It has the keys of RV(files.cert).
      type: dict
findings:
  description:
    - Why the files do not match, or cannot be compared.
    - Each has the keys of RV(nodecert.enrolment.enrolment_info#module:findings).
  returned: success
  type: list
  elements: dict
"""
