# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Puppet's certificate extensions, which become trusted facts, and their short names."""

from __future__ import annotations

from typing import Mapping

PUPPET_ARC = "1.3.6.1.4.1.34380.1"

_REGISTERED = """
    uuid instance_id image_name preshared_key cost_center product project application service employee created_by
    environment role software_version department cluster provisioner region datacenter zone network securitypolicy
    cloudplatform apptier hostname owner
"""
SHORT_NAMES = {f"pp_{name}": f"{PUPPET_ARC}.1.{number}" for number, name in enumerate(_REGISTERED.split(), 1)}
SHORT_NAMES.update(
    pp_authorization=f"{PUPPET_ARC}.3.1",
    pp_auth_role=f"{PUPPET_ARC}.3.13",
    pp_cli_auth=f"{PUPPET_ARC}.3.39",
)
_NAMES = {oid: name for name, oid in SHORT_NAMES.items()}


def oid_of(name: str) -> str:
    """The dotted OID for a short name such as pp_role. Anything else comes back as it is."""
    return SHORT_NAMES.get(name, name)


def name_of(oid: str) -> str:
    """The short name for a dotted OID. Anything else comes back as it is."""
    return _NAMES.get(oid, oid)


def trusted_facts(extensions: Mapping[str, str]) -> dict[str, str]:
    """Puppet's own among a certificate's or request's extensions, by OID."""
    return {oid: value for oid, value in extensions.items() if oid.startswith(PUPPET_ARC + ".")}
