# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options of the modules that talk to a Puppet CA."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  ca_url:
    description: The CA, as C(https://host:8140). Falls back on E(NODECERT_PUPPET_CA_URL).
    type: str
  ca_bundle:
    description: The path of the certificates to verify the CA against. Falls back on E(NODECERT_PUPPET_CA_BUNDLE).
    type: path
  ca_cert:
    description:
      - The path of an admin's certificate. The packaged C(auth.conf) wants one with C(pp_cli_auth).
      - Falls back on E(NODECERT_PUPPET_CA_CERT).
    type: path
  ca_key:
    description: The path of the key of O(ca_cert). Falls back on E(NODECERT_PUPPET_CA_KEY).
    type: path
  timeout:
    description: Seconds to wait for each connection and each answer.
    type: int
    default: 30
notes:
  - Run it on a host that reaches the CA, with C(delegate_to). It needs only Python's standard library there.
  - On the CA host itself, as root, no option is needed, since the server's own URL, bundle and credential are found.
"""
