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
  description: For C(cert), C(key) and C(csr), the C(path), C(state), C(problem) and C(key_sha256).
  returned: success
  type: dict
  sample: {"key": {"path": "/etc/ssl/private/web.key", "state": "present", "problem": null, "key_sha256": "9f2c..."}}
findings:
  description: The findings about these files, as M(nodecert.enrolment.enrolment_info) gives them.
  returned: success
  type: list
  elements: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._kubelet.arguments import PROBE_ARGUMENT_SPEC
from ..module_utils._node import material
from ..module_utils._node.files import FileProblem
from ..module_utils._puppet.arguments import ARGUMENT_SPEC


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "cert": {"type": "path"},
            "key": {"type": "path", "no_log": False},
            "csr": {"type": "path"},
            "passfile": {"type": "path", "no_log": False},
            # For an agent's own files the action plugin runs enrolment_info instead, with these.
            "agents": {"type": "list", "elements": "str", "choices": ["puppet", "kubelet"]},
            **ARGUMENT_SPEC,
            **PROBE_ARGUMENT_SPEC,
        },
        supports_check_mode=True,
    )
    params = module.params
    try:
        password = material.read_password(params["passfile"]) if params["passfile"] else None
    except FileProblem as problem:
        module.fail_json(msg=f"{problem}.")

    evidence: dict[str, Any] = {}
    if params["cert"]:
        evidence["cert"] = material.certificate_file(params["cert"])
    if params["key"]:
        evidence["key"] = material.key_file(params["key"], password=password, cert_path=params["cert"])
    if params["csr"]:
        evidence["request"] = material.request_file(params["csr"])
    module.exit_json(changed=False, evidence=evidence)


if __name__ == "__main__":
    main()
