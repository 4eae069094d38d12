# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: puppet_ca_certificate
short_description: Sign, revoke or remove one name at a Puppet CA
version_added: 0.1.0
description:
  - Signs, revokes or deletes the CA's record of one certname, but only if the record carries the
    key or fingerprint that you expect.
  - A Puppet CA signs by name alone. So the module also checks the issued certificate, and revokes
    it if it is for another key.
  - The module reports a revocation only once the serial is on the CRL. A revocation cannot be
    undone.
  - It changes only the name's present record. To revoke earlier certificates too, use the playbook C(decommission).
  - The module never revokes or deletes the name of the CA's server, or that of the credential.
  - Each change goes into the record C(changes.jsonl), in the folder that the variable
    C(nodecert_report_dir) names on the controller, and on C(nodecert_report_host). If the record
    cannot be written, nothing is changed.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes
  - nodecert.enrolment.puppet_ca
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
options:
  name:
    description:
      - The certname whose record is to change, such as V(web1.example.com).
    type: str
    required: true
  state:
    description:
      - V(signed) signs the name's pending request.
      - V(revoked) revokes the name's certificate, and keeps its record.
      - V(absent) deletes the record. If that is a certificate, it is revoked first.
    type: str
    choices: [signed, revoked, absent]
    default: signed
  key_sha256:
    description:
      - The SHA-256 of the public key that the record must carry.
        M(nodecert.enrolment.key_match_info) returns it as C(files.key.key_sha256).
      - You must give this or O(fingerprint), unless the name has the wanted O(state) already.
    type: str
  fingerprint:
    description:
      - The SHA-256 fingerprint that the request or certificate must have, with or without colons.
        M(nodecert.enrolment.puppet_ca_info) returns it as C(records[NAME].fingerprint).
      - Signing replaces the request by a certificate, which has another fingerprint. So without
        O(key_sha256), a name that is already signed is left as it is, and is not checked.
    type: str
  extensions:
    description:
      - The exact trusted facts that the record must have, by short name or OID, such as C(pp_role)
        with the value V(web).
      - Without it, the record may have any trusted facts.
    type: dict
  alt_names:
    description:
      - The exact alt names that the record must have besides its own name, each like
        V(DNS:www.example.com) or V(IP:10.0.8.4).
      - Without it, the record may have any alt names.
    type: list
    elements: str
seealso:
  - module: nodecert.enrolment.puppet_ca_info
"""

EXAMPLES = r"""
- name: Read the key that is on the node
  nodecert.enrolment.key_match_info:
  become: true
  register: pair

- name: Sign the node's request, and nobody else's
  nodecert.enrolment.puppet_ca_certificate:
    name: "{{ inventory_hostname }}"
    key_sha256: "{{ pair.files.key.key_sha256 }}"
    ca_url: https://puppet.example.com:8140
    ca_bundle: /etc/nodecert/ca.pem
    ca_cert: /etc/nodecert/admin.pem
    ca_key: /etc/nodecert/admin.key
  delegate_to: localhost
"""

RETURN = r"""
state:
  description: The state of the name's record after the task.
  returned: success
  type: str
  sample: signed
previous_state:
  description: The state before the task, which is V(absent), V(requested), V(signed) or V(revoked).
  returned: success
  type: str
  sample: requested
certificate:
  description: The certificate that was signed, found or revoked, as PEM. Null if there is none.
  returned: success
  type: str
serial:
  description: The serial number of RV(certificate), in hexadecimal.
  returned: success
  type: str
  sample: 1a
"""

from typing import Any, Mapping, cast

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._puppet.ca_access import ARGUMENT_SPEC, CaError, open_access
from ..module_utils._puppet.ca_admin import CaAdmin
from ..module_utils._puppet.ca_states import Expected, Record, digest
from ..module_utils._puppet.ca_types import CaAccess
from ..module_utils._puppet.extensions import oid_of

_DIGESTS = ("key_sha256", "fingerprint")


def bring_to_state(params: Mapping[str, Any], *, check_mode: bool) -> dict[str, object]:
    facts = params["extensions"]
    key, fingerprint = (None if params[name] is None else digest(params[name], name) for name in _DIGESTS)
    expected = Expected(
        key,
        fingerprint,
        None if facts is None else {oid_of(name): str(value) for name, value in facts.items()},
        params["alt_names"],
    )
    record = Record(CaAdmin(open_access(cast(CaAccess, params))), params["name"], check_mode=check_mode)
    before = record.state
    if not (expected.key_sha256 or expected.fingerprint or before == params["state"]):
        raise CaError(
            "Give key_sha256 or fingerprint, so that only the record that you mean is changed. "
            "puppet_ca_info returns both."
        )
    {"signed": record.make_signed, "revoked": record.make_revoked, "absent": record.make_absent}[params["state"]](
        expected
    )
    return {
        "changed": record.state != before,
        "state": record.state,
        "previous_state": before,
        "certificate": record.pem,
        "serial": record.certificate and record.certificate["serial"],
        "diff": {"before": {params["name"]: before}, "after": {params["name"]: record.state}},
    }


class UnloggedModule(AnsibleModule):
    def log(self, msg: str, log_args: object = None) -> None:
        """Ansible would write the arguments to syslog, and the extensions may hold a pre-shared key."""


def main() -> None:
    module = UnloggedModule(
        argument_spec={
            "name": {"type": "str", "required": True},
            "state": {"type": "str", "choices": ["signed", "revoked", "absent"], "default": "signed"},
            "key_sha256": {"type": "str", "no_log": False},
            "fingerprint": {"type": "str"},
            "extensions": {"type": "dict"},
            "alt_names": {"type": "list", "elements": "str"},
            **ARGUMENT_SPEC,
        },
        supports_check_mode=True,
    )
    try:
        module.exit_json(**bring_to_state(module.params, check_mode=module.check_mode))
    except CaError as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
