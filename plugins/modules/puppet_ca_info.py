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
    description:
      - The certnames whose records to read into RV(records), such as V([web1.example.com]). Reading
        a record needs no credential.
      - Without it, the module reads no single record, and lists the whole CA.
    type: list
    elements: str
    default: []
  listing:
    description:
      - Whether to list the whole CA into RV(certificates), which needs a credential.
      - With V(always), the task fails if the CA refuses. With V(if_allowed) it goes on, and
        RV(listing_problem) has the refusal.
      - The default is V(always) without O(names), and V(never) with them.
    type: str
    choices: [always, if_allowed, never]
  check_access:
    description:
      - With V(true), the module finds out whether the credential may sign, revoke and delete each
        of O(names), without doing any of it. The answer is in RV(records.denied).
    type: bool
    default: false
  serials:
    description:
      - Further serial numbers to look for on the CRL, in hexadecimal, such as V([1a, 2f]).
      - Without it, the module looks only for the serials of the certificates of O(names).
    type: list
    elements: str
    default: []
  previous_bundle:
    description:
      - The path of a replaced CA's certificates, such as V(/etc/nodecert/old-ca.pem). The module
        returns them in RV(previous_bundle).
      - Without it, that list is empty.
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
  description: Every request and certificate at the CA. Null if the CA was not listed.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The certname.
      type: str
      sample: web1.example.com
    state:
      description: One of V(requested), V(signed) and V(revoked).
      type: str
    fingerprint:
      description: The SHA-256 of the certificate or request.
      type: str
    serial:
      description: The serial number in hexadecimal, or null for a request.
      type: str
    not_after:
      description: When the certificate expires, or null for a request.
      type: str
    replaces:
      description: For a record that a repair has set aside, the certname that it had. Otherwise null.
      type: str
      version_added: 0.3.0
    is_infrastructure:
      description: Whether the record is that of a server or an administrator.
      type: bool
    is_other_server:
      description: Whether the record is that of a server beside the CA's own, such as a compiler.
      type: bool
      version_added: 0.3.0
listing_problem:
  description: With O(listing=if_allowed), why the CA was not listed.
  returned: success
  type: str
records:
  description: >-
    What the CA holds for each of O(names). The keys of this dictionary are the certnames, and each
    value has the keys below. A record that cannot be read does not fail the task.
  returned: success
  type: dict
  contains:
    state:
      description: One of V(absent), V(requested), V(signed), V(revoked) and V(unknown).
      type: str
    fingerprint:
      description: >-
        The fingerprint of the certificate, or else of the request, as
        M(nodecert.enrolment.puppet_ca_certificate) takes it.
      type: str
    key_sha256:
      description: The SHA-256 of the record's public key.
      type: str
    serial:
      description: The certificate's serial number, in hexadecimal.
      type: str
    certificate:
      description: The CA's answer when asked for the name's certificate.
      type: dict
      contains:
        state:
          description: One of V(present), V(missing), V(denied) and V(failed).
          type: str
        problem:
          description: Why the certificate could not be read, or null.
          type: str
        certificates:
          description: The certificates in the answer, as base64 DER.
          type: list
          elements: str
    request:
      description: The CA's answer when asked for the name's pending request.
      type: dict
      contains:
        state:
          description: One of V(present), V(missing), V(denied) and V(failed).
          type: str
        problem:
          description: Why the request could not be read, or null.
          type: str
        request:
          description: What the request asks for, or null.
          type: dict
          contains:
            name:
              description: The common name in the request.
              type: str
            fingerprint:
              description: The SHA-256 of the request.
              type: str
            key_sha256:
              description: The SHA-256 of the request's public key.
              type: str
            alt_names:
              description: The alt names that the request asks for.
              type: list
              elements: str
            extensions:
              description: The other extensions that the request asks for, by OID.
              type: dict
    denied:
      description: >-
        With O(check_access), those of V(sign), V(revoke) and V(delete) that the credential may not
        do.
      type: list
      elements: str
crl:
  description: The CA's answer when asked for its revocation lists.
  returned: success
  type: dict
  contains:
    state:
      description: One of V(present), V(missing), V(denied) and V(failed).
      type: str
    problem:
      description: Why the lists could not be read, or null.
      type: str
    crls:
      description: One entry for each CRL in the answer.
      type: list
      elements: dict
      contains:
        this_update:
          description: When the CRL was issued, in seconds since 1970.
          type: int
        next_update:
          description: When the CRL expires, in seconds since 1970, or null.
          type: int
        revoked:
          description: Those of O(serials), and of the serials of O(names), that the CRL lists.
          type: list
          elements: str
bundle:
  description: The certificates of O(ca_bundle), as base64 DER. One that the CA has since extended has the new dates.
  returned: success
  type: list
  elements: str
previous_bundle:
  description: The certificates of O(previous_bundle), as base64 DER.
  returned: success
  type: list
  elements: str
time:
  description: The CA's time, and that of the host that runs the task, in seconds since 1970.
  returned: success
  type: dict
  contains:
    date:
      description: The CA's time.
      type: int
    sent:
      description: The host's time when it asked.
      type: float
    received:
      description: The host's time when the answer came.
      type: float
"""

from typing import Any, Mapping, cast

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node import material
from ..module_utils._node.evidence import CrlSummary
from ..module_utils._puppet import ca_records
from ..module_utils._puppet.ca_access import ARGUMENT_SPEC, CaError, open_access, trusted_certificates
from ..module_utils._puppet.ca_admin import CaAdmin, require_name
from ..module_utils._puppet.ca_types import CaAccess
from ..module_utils._puppet.evidence import PublicRecord


def read_ca(params: Mapping[str, Any]) -> dict[str, object]:
    names = params["names"]
    for name in names:
        require_name(name)
    previous = trusted_certificates(params["previous_bundle"]) if params["previous_bundle"] else []
    ca = CaAdmin(open_access(cast(CaAccess, params)))
    result = ca_records.read_records(ca, names, params["serials"], check_access=params["check_access"])
    crls = result["crl"]["crls"] or []
    records = {name: {**record, **summarise(ca, name, record, crls)} for name, record in result["records"].items()}
    result.update({"previous_bundle": previous, "certificates": None, "listing_problem": None})
    listing = params["listing"] or ("never" if names else "always")
    if listing == "always":
        result["certificates"] = ca.listing()
    elif listing == "if_allowed":
        result.update(ca_records.read_listing(ca))
        result.pop("is_listing_denied", None)
    return {**result, "records": records}


def summarise(ca: CaAdmin, name: str, record: PublicRecord, crls: list[CrlSummary]) -> dict[str, object]:
    """The state of a name, and the digests by which puppet_ca_certificate knows its record."""
    certificate = next(iter(material.summaries(record["certificate"])), None)
    held: Mapping[str, object] = certificate or record["request"]["request"] or {}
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
