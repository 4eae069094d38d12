# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""All that differs between Puppet Server, the Ruby master of Puppet 4 and 5, and that of Puppet 3."""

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
    # What makes a client certificate an admin credential.
    admin_needs: str
    # How the node's record begins. It may hold facts in any encoding, so it is not parsed.
    proof_pattern: str = r'\A\s*\{[\s\S]*"name"\s*:'
    # What the agent asks for next, which needs no classifier.
    plugins_path: str = "/puppet/v3/file_metadatas/plugins?environment={environment}&recurse=false"
    # A request for a catalog that auth.conf judges as it does the agent's, and that no server can compile: facts
    # without their format are refused first of all. With the form, Puppet Server refuses it sooner, in one log line.
    catalog_path: str = "/puppet/v3/catalog/{name}?environment={environment}&facts=none"
    catalog_form: str = "environment=nodecert-access-check"
    # The query that every call to the CA must carry.
    query: str = ""
    # Whether the status `revoked` also stands for any other certificate that does not verify, such as an expired one.
    calls_invalid_revoked: bool = False
    # Whether trusted facts are bare text, where later versions have a DER UTF8String.
    bare_facts: bool = False


CURRENT = Dialect(
    ca_prefix="/puppet-ca/v1",
    pem_type="text/plain",
    status_type="application/json",
    status_accept="application/json",
    proof_path="/puppet/v3/node/{name}?environment={environment}",
    proof_type="application/json, text/pson",
    admin_needs="pp_cli_auth",
)
RUBY_MASTER = CURRENT._replace(
    status_type="text/pson",
    status_accept="text/pson",
    admin_needs="a rule for /puppet-ca/v1/certificate_status in the master's auth.conf",
    query="environment=production",
    calls_invalid_revoked=True,
)
PUPPET_3 = Dialect(
    ca_prefix="/production",
    pem_type="s",
    status_type="text/pson",
    status_accept="pson",
    proof_path="/{environment}/node/{name}",
    proof_type="pson",
    plugins_path="/{environment}/file_metadatas/plugins?recurse=false",
    catalog_path="/{environment}/catalog/{name}?facts=none",
    admin_needs="a rule for /certificate_status in the master's auth.conf",
    calls_invalid_revoked=True,
    bare_facts=True,
)

# The dialects to try, by the answer to a request in the current one. A Ruby master misses its query, and a
# Puppet 3 master reads "puppet-ca" as an environment.
OLDER = {400: (RUBY_MASTER, PUPPET_3), 403: (PUPPET_3,), 404: (PUPPET_3,)}
