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
  description: Every record at the CA. Null if the CA was not listed.
  returned: success
  type: list
  elements: dict
  contains:
    name: {description: The certname., type: str}
    state: {description: "V(requested), V(signed) or V(revoked).", type: str}
    fingerprint: {description: The SHA-256 of the certificate or request., type: str}
    serial: {description: "The serial number in hexadecimal, or null for a request.", type: str}
    not_after: {description: "When the certificate ends, or null for a request.", type: str}
    is_infrastructure: {description: Whether it is a server's or an administrator's., type: bool}
listing_problem:
  description: Why the CA was not listed, under O(listing=if_allowed).
  returned: success
  type: str
records:
  description:
    - For each of O(names), what the CA holds. One bad record does not fail the task.
  returned: success
  type: dict
  contains:
    state: {description: "V(absent), V(requested), V(signed), V(revoked) or V(unknown).", type: str}
    fingerprint:
      description: That of the certificate or else the request, as M(nodecert.enrolment.puppet_ca_certificate) takes it.
      type: str
    key_sha256: {description: The SHA-256 of the record's public key., type: str}
    serial: {description: The certificate's serial number in hexadecimal., type: str}
    certificate:
      description:
        - Its C(state) (V(present), V(missing), V(denied) or V(failed)), C(problem), and C(certificates) as base64 DER.
      type: dict
    request: {description: "Its C(state) and C(problem), and what it asks for under C(request).", type: dict}
    denied: {description: "With O(check_access), what the credential may not do.", type: list, elements: str}
crl:
  description: The CA's revocation lists.
  returned: success
  type: dict
  contains:
    state: {description: "V(present), V(missing), V(denied) or V(failed).", type: str}
    problem: {description: Why they could not be read., type: str}
    crls:
      description: For each, C(this_update), C(next_update), and under C(revoked) the serials asked about that it lists.
      type: list
      elements: dict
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
  description: The CA's time and this host's, in seconds since 1970.
  returned: success
  type: dict
  contains:
    date: {description: The CA's time., type: int}
    sent: {description: This host's time when it asked., type: float}
    received: {description: This host's time when the answer came., type: float}
"""

from typing import Any, Mapping

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node import material
from ..module_utils._puppet import ca_records
from ..module_utils._puppet.ca_access import ARGUMENT_SPEC, CaError, open_access, trusted_certificates
from ..module_utils._puppet.ca_admin import CaAdmin, require_name


def read_ca(params: Mapping[str, Any]) -> dict[str, Any]:
    names = params["names"]
    for name in names:
        require_name(name)
    previous = trusted_certificates(params["previous_bundle"]) if params["previous_bundle"] else []
    ca = CaAdmin(open_access(params))
    result = ca_records.read_records(ca, names, params["serials"], check_access=params["check_access"])
    for name, record in result["records"].items():
        record.update(summarise(ca, name, record, result["crl"]["crls"] or []))
    result.update(previous_bundle=previous, certificates=None, listing_problem=None)
    listing = params["listing"] or ("never" if names else "always")
    if listing == "always":
        result["certificates"] = ca.listing()
    elif listing == "if_allowed":
        result.update(ca_records.read_listing(ca))
    return result


def summarise(ca: CaAdmin, name: str, record: Mapping[str, Any], crls: list[Any]) -> dict[str, Any]:
    """The state of a name, and the digests by which puppet_ca_certificate knows its record."""
    certificate = next(iter(material.summaries(record["certificate"])), None)
    held = certificate or record["request"]["request"] or {}
    if certificate:
        is_on_crl = any(certificate["serial"] in crl["revoked"] for crl in crls[:1])
        state = "revoked" if is_on_crl or (ca.access.secret and ca.status(name) == "revoked") else "signed"
    elif held:
        state = "requested"
    else:
        state = "absent" if record["certificate"]["state"] == record["request"]["state"] == "missing" else "unknown"
    return {"state": state, **{field: held.get(field) for field in ("fingerprint", "key_sha256", "serial")}}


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
