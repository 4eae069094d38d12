# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""All that differs between a Puppet 3 master and the servers since Puppet 4."""

from __future__ import annotations

from typing import NamedTuple


class Dialect(NamedTuple):
    ca_prefix: str
    pem_type: str
    status_type: str
    status_accept: str
    # A request that auth.conf allows only to the holder of the name's certificate.
    proof_path: str
    proof_type: str
    # Whether trusted facts are bare text, where later versions have a DER UTF8String.
    bare_facts: bool = False


CURRENT = Dialect(
    "/puppet-ca/v1",
    "text/plain",
    "application/json",
    "application/json",
    "/puppet/v3/node/{name}?environment={environment}",
    "application/json, text/pson",
)
PUPPET_3 = Dialect("/production", "s", "text/pson", "pson", "/{environment}/node/{name}", "pson", bare_facts=True)

# A Puppet 3 master reads "puppet-ca" as an environment, and rejects it with one of these.
UNKNOWN_PREFIX_STATUSES = (400, 403, 404)
