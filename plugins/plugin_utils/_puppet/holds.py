# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The reasons not to begin a Puppet repair."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._puppet.ca_reader import name_problem
from ...module_utils._puppet.csr_attributes import oid_of
from .._model.settings import Policy
from .._model.steps import Hold
from .evidence import PuppetNode
from .identity import previous_certificate

Holds = Iterator[Hold]
_SERVER_ROLES = ("pe_compiler", "pe_master", "pe_xl::", "puppet/", "legacy_compiler")
_SET_ACCESS = "Set nodecert_puppet_ca_url, _bundle, _cert and _key, or set nodecert_delegate to the CA host."


def infrastructure(node: PuppetNode) -> Holds:
    sign = next(_signs_of_infrastructure(node), None)
    if sign:
        yield Hold(
            "infrastructure_host",
            f"{node.name} is part of Puppet's infrastructure: {sign}. "
            "Follow Puppet's procedure for regenerating a server's certificate.",
        )


def authority(node: PuppetNode, answer: Mapping[str, Any] | None) -> Holds:
    if not node.operator:
        problem = name_problem(node.name) or (answer or {}).get("problem") or "The CA has not been asked."
        yield Hold("ca_access_missing", f"{problem.rstrip('.')}. {_SET_ACCESS}")
    elif not node.reaches_operators_ca:
        servers = " or ".join(each.address for each in node.handshakes)
        message = f"The node's server, {servers}, does not verify against nodecert_puppet_ca_bundle."
        yield Hold("wrong_authority", f"{message} Give this host the variables of its own CA, or correct its server.")
    elif node.operator.problem:
        yield Hold("ca_access_missing", f"The delegate cannot read the CA's records: {node.operator.problem}.")


def permissions(node: PuppetNode, steps: set[str]) -> Holds:
    denied = [each for each in node.operator.denied if each in steps] if node.operator else []
    if denied:
        message = f"The CA does not let the delegate {' or '.join(denied)} {node.name}."
        yield Hold("ca_access_missing", f"{message} It needs a certificate with pp_cli_auth. {_SET_ACCESS}")


def unfit_trust(node: PuppetNode, install: list[str]) -> Holds:
    """What would be installed must itself be good enough."""
    if not (node.operator and node.record and node.reaches_operators_ca):
        return
    if "bundle" in install and node.operator.bundle == node.bundle:
        yield Hold("ca_access_missing", "nodecert_puppet_ca_bundle is as old as the node's copy. Update it first.")
    problem = "crl" in install and node.record.crls and node.crl_problem(node.record.crls, node.operator.bundle)
    if problem:
        yield Hold("ca_access_missing", f"The CA's own CRL file {problem}, so the agent would refuse it.")


def revoked(node: PuppetNode, policy: Policy) -> Holds:
    latest = node.held_cert or node.own_cert
    if latest and node.is_revoked(latest) and node.name not in policy.reenrol_revoked:
        cause = "a repair that was cut short, or somebody" if node.quarantine["unfinished"] else "somebody"
        yield Hold(
            "revoked_on_purpose",
            f"The certificate of {node.name} was revoked, by {cause} who meant to. "
            f"To enrol it again, add: nodecert_reenrol_revoked: [{node.name}]",
        )


def shared_serial(node: PuppetNode, answer: Mapping[str, Any] | None) -> Holds:
    """After a CA migration serials can collide, and a CRL knows only serials."""
    serial = node.held_cert and node.held_cert.serial
    listed = (answer or {}).get("certificates") or ()
    others = [each["name"] for each in listed if each["serial"] == serial and each["name"] != node.name]
    if serial and others:
        yield Hold("serial_shared", f"Revoking serial {serial} of {node.name} would also revoke {', '.join(others)}.")


def _signs_of_infrastructure(node: PuppetNode) -> Iterator[str]:
    yield from (f"it has {path}" for path in node.infrastructure_files)
    servers = {route["host"].lower() for route in node.config["ca_routes"] + node.config["server_routes"]}
    if node.name == "ca" or node.name in servers:
        yield "that is the name of the CA or its server"
    for handshake in node.handshakes:
        if handshake.leaf and node.name in (handshake.leaf.name, *handshake.leaf.host_names):
            yield f"{handshake.address} serves under that name"
    for cert in filter(None, (previous_certificate(node), node.own_cert)):
        if oid_of("pp_cli_auth") in cert.extensions:
            yield "its certificate has pp_cli_auth"
        if any(cert.extensions.get(oid_of(fact), "").startswith(_SERVER_ROLES) for fact in ("pp_auth_role", "pp_role")):
            yield "its certificate has a server's role"
        for name in sorted({"puppet", "puppetdb", *servers}.intersection(cert.host_names)):
            yield f"its certificate has the server name {name}"
