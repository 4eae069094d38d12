# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: puppet_ca_info
short_description: List a Puppet CA, and read its records
version_added: 0.1.0
description:
  - Lists the requests and certificates of a Puppet CA, and reads the records of given names, over verified TLS.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.read_only
  - nodecert.enrolment.puppet_ca
options:
  names:
    description: Certnames whose records are read. That needs no credential.
    type: list
    elements: str
    default: []
  listing:
    description:
      - Whether to list the whole CA, which needs a credential. With V(if_allowed), a refusal does not fail the task.
      - The default is V(always) without O(names), and V(never) with them.
    type: str
    choices: [always, if_allowed, never]
  check_access:
    description: Find out whether the credential may sign, revoke and delete each of O(names), without doing so.
    type: bool
    default: false
  serials:
    description: Further serial numbers, in hexadecimal, to look for on the CRL.
    type: list
    elements: str
    default: []
  previous_bundle:
    description: The path of a replaced CA's certificates, to be returned too.
    type: path
seealso:
  - module: nodecert.enrolment.puppet_ca_certificate
"""

EXAMPLES = r"""
- name: List the CA
  nodecert.enrolment.puppet_ca_info:
    ca_url: https://puppet.example.com:8140
    ca_bundle: /etc/nodecert/ca.pem
    ca_cert: /etc/nodecert/admin.pem
    ca_key: /etc/nodecert/admin.key
  delegate_to: localhost
  run_once: true
  register: ca

- name: Show who is waiting
  ansible.builtin.debug:
    msg: "{{ ca.certificates | selectattr('state', 'eq', 'requested') | map(attribute='name') }}"
  run_once: true
"""

RETURN = r"""
certificates:
  description: Every record, with C(name), C(state), C(fingerprint), C(serial) and C(not_after). Null if not listed.
  returned: success
  type: list
  elements: dict
  sample: [{"name": "web1", "state": "signed", "fingerprint": "9f2c...", "serial": "1a"}]
listing_problem:
  description: Why the CA was not listed, under O(listing=if_allowed).
  returned: success
  type: str
records:
  description:
    - For each of O(names), the CA's C(certificate) and C(request), each with a C(state) and a C(problem).
    - The state is V(present), V(missing), V(denied) or V(failed). One bad record does not fail the task.
    - With O(check_access), C(denied) lists what the credential may not do.
  returned: success
  type: dict
crl:
  description: A summary of each CRL under C(crls), with the serials of O(names) and O(serials) that it lists.
  returned: success
  type: dict
bundle:
  description: The certificates of O(ca_bundle), as base64 DER.
  returned: success
  type: list
  elements: str
previous_bundle:
  description: The certificates of O(previous_bundle), as base64 DER.
  returned: success
  type: list
  elements: str
time:
  description: The CA's C(date), and this host's time when the question was C(sent) and the answer C(received).
  returned: success
  type: dict
"""

from typing import Any, Mapping

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node import material
from ..module_utils._puppet.ca_access import ARGUMENT_SPEC, CaError, open_access, trusted_certificates
from ..module_utils._puppet.ca_admin import CaAdmin, require_name


def read_ca(params: Mapping[str, Any]) -> dict[str, Any]:
    names = params["names"]
    for name in names:
        require_name(name)
    previous = trusted_certificates(params["previous_bundle"]) if params["previous_bundle"] else []
    access = open_access(params)
    ca = CaAdmin(access)
    records: dict[str, dict[str, Any]] = {
        name: {"certificate": ca.reader.certificate(name), "request": ca.reader.request(name)} for name in names
    }
    if params["check_access"]:
        for name, denied in ca.denials(names).items():
            records[name]["denied"] = denied
    held = material.summaries(*(record["certificate"] for record in records.values()))
    result = {
        "time": ca.reader.time,
        "bundle": access.bundle,
        "previous_bundle": previous,
        "records": records,
        "crl": ca.reader.crl(params["serials"] + [each["serial"] for each in held]),
        "certificates": None,
        "listing_problem": None,
    }
    listing = params["listing"] or ("never" if names else "always")
    if listing == "always" or (listing == "if_allowed" and access.has_credential):
        try:
            result["certificates"] = ca.listing()
        except CaError as error:
            if listing == "always":
                raise
            result["listing_problem"] = str(error)
    return result


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "names": {"type": "list", "elements": "str", "default": []},
            "listing": {"type": "str", "choices": ["always", "if_allowed", "never"]},
            "check_access": {"type": "bool", "default": False},
            "serials": {"type": "list", "elements": "str", "default": []},
            "previous_bundle": {"type": "path"},
            **ARGUMENT_SPEC,
        },
        supports_check_mode=True,
    )
    for serial in module.params["serials"]:
        if not serial.lstrip("-") or serial.lstrip("-").lower().strip("0123456789abcdef"):
            module.fail_json(msg=f"The serial {serial!r} is not hexadecimal.")
    try:
        module.exit_json(changed=False, **read_ca(module.params))
    except CaError as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
