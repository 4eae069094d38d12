# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Tell a Puppet server's or administrator's certificate from an agent's."""

from __future__ import annotations

from typing import Collection, Iterable, Mapping

from .extensions import oid_of

_SERVER_ROLES = ("pe_compiler", "pe_master", "pe_xl::", "puppet/", "legacy_compiler")


def sign_of_infrastructure(
    name: str, extensions: Mapping[str, str], alt_names: Iterable[str], servers: Collection[str]
) -> str | None:
    """`servers` are the names under which the CA and the compilers are known to serve."""
    if oid_of("pp_cli_auth") in extensions:
        return "its certificate has pp_cli_auth"
    for fact in ("pp_auth_role", "pp_role"):
        if extensions.get(oid_of(fact), "").startswith(_SERVER_ROLES):
            return "its certificate has a server's role"
    for alt_name in sorted(each[len("DNS:") :] for each in alt_names if each.startswith("DNS:")):
        is_usual = alt_name in ("puppet", "puppetdb") or (alt_name != name and alt_name.startswith("puppet."))
        if is_usual or alt_name in servers:
            return f"its certificate has the server name {alt_name}"
    return None
