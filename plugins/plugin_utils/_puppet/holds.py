# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The reasons not to begin a Puppet repair."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._puppet.ca_reader import name_problem
from ...module_utils._puppet.extensions import PUPPET_ARC, name_of
from ...module_utils._puppet.infrastructure import sign_of_infrastructure
from .._model import holds
from .._model.findings import some
from .._model.pki import SHORTEST_RSA_KEY, Certificate, iso
from .._model.settings import Policy
from .._model.steps import Hold
from .evidence import Operator, PuppetNode
from .identity import Identity, is_verified, previous_certificate

Holds = Iterator[Hold]

SET_ACCESS = "Set nodecert_puppet_ca_url, _bundle, _cert and _key, or set nodecert_delegate to the CA host."
# The rules of Puppet Server 7.9 and later.
_ACCEPTED_NAME = re.compile(r"[a-z0-9_][a-z0-9_-]*(\.[a-z0-9_-]+)*(?<!-)")
_ACCEPTED_ARCS = tuple(f"{PUPPET_ARC}.{number}." for number in (1, 2, 3))
# Anything else could also smuggle a second name into OpenSSL's syntax for the list.
_ACCEPTED_ALT_NAME = re.compile(r"DNS:[a-z0-9_.-]+|IP:[0-9a-f:.]+", re.IGNORECASE)
_CURVES_OF_JAVA = ("prime256v1", "secp384r1", "secp521r1")
# The server notes a node's facts at the start of a run, and the node its summary at the end.
_SLACK_SECONDS = 2


def infrastructure(node: PuppetNode, answer: Mapping[str, Any] | None) -> Holds:
    sign = next(_signs_of_infrastructure(node, answer or {}), None)
    if sign:
        yield infrastructure_host(node.name, sign)


def infrastructure_host(name: str, sign: str) -> Hold:
    advice = "Follow Puppet's procedure for regenerating a server's certificate."
    return Hold("infrastructure_host", f"{name} is part of Puppet's infrastructure: {sign}. {advice}")


def authority(node: PuppetNode, answer: Mapping[str, Any] | None) -> Holds:
    if not node.operator:
        problem = name_problem(node.name) or (answer or {}).get("problem") or "The CA has not been asked."
        yield Hold("ca_access_missing", f"{problem.rstrip('.')}. {SET_ACCESS}")
    elif not node.reaches_operators_ca:
        servers = " or ".join(each.address for each in node.handshakes)
        message = f"The node's server, {servers}, does not verify against nodecert_puppet_ca_bundle."
        yield Hold("wrong_authority", f"{message} Give this host the variables of its own CA, or correct its server.")
    elif node.operator.problem:
        yield Hold("ca_access_missing", f"The delegate cannot read the CA's records: {node.operator.problem}.")


def permissions(operator: Operator | None, name: str, steps: Collection[str]) -> Holds:
    denied = [each for each in operator.denied if each in steps] if operator else []
    if denied:
        message = f"The CA does not let the delegate {' or '.join(denied)} {name}."
        yield Hold("ca_access_missing", f"{message} It needs a certificate with pp_cli_auth. {SET_ACCESS}")


def unfit_trust(node: PuppetNode, install: Collection[str]) -> Holds:
    """What would be installed must itself be good enough."""
    if not (node.operator and node.record and node.reaches_operators_ca):
        return
    if "localcacert" in install and node.operator.bundle == node.bundle:
        yield Hold("ca_access_missing", "nodecert_puppet_ca_bundle is as old as the node's copy. Update it first.")
    problem = "hostcrl" in install and node.record.crls and node.crl_problem(node.record.crls, node.operator.bundle)
    if problem:
        yield Hold("ca_access_missing", f"The CA's own CRL file {problem}, so the agent would refuse it.")


def revoked(node: PuppetNode, policy: Policy) -> Holds:
    ours = node.operator.own_revocations if node.operator else ()
    by_others = [cert for cert in (node.held_cert, node.own_cert) if cert and node.is_revoked(cert)]
    by_others = [cert for cert in by_others if cert.serial not in ours]
    # A node may keep a certificate that was revoked long before the one that this repair has replaced.
    if by_others and node.name not in policy.reenrol_revoked and not (ours and node.held_cert not in by_others):
        yield Hold(
            "revoked_on_purpose",
            f"Somebody has revoked the certificate of {node.name}, serial {by_others[0].serial}. "
            f"To enrol the node again, add: nodecert_reenrol_revoked: [{node.name}]",
        )


def shared_serial(name: str, cert: Certificate, answer: Mapping[str, Any] | None) -> Holds:
    """After a CA migration serials can collide, and a CRL knows only serials."""
    if not answer or "records" not in answer:
        return
    if answer["listing_problem"]:
        message = f"Another name may share serial {cert.serial} of {name}, and the CA could not be listed to find out."
        yield Hold("ca_access_missing", f"{message} {answer['listing_problem']}")
    listed = answer["certificates"] or ()
    others = [each["name"] for each in listed if each["serial"] == cert.serial and each["name"] != name]
    if others:
        yield Hold("serial_shared", f"Revoking serial {cert.serial} of {name} would also revoke {some(others)}.")


def other_holder(node: PuppetNode, policy: Policy) -> Holds:
    """For a plan that takes the name from a certificate whose key the agent does not have."""
    held = node.held_cert
    if (
        not held
        or not node.is_in_force(held)
        or node.key.fits(held)
        or held.key_sha256 in node.quarantine["staged_keys"]
    ):
        return
    if policy.forces(node.name):
        return
    path = node.keys_elsewhere.get(held.key_sha256)
    if path:
        yield Hold(
            "identity_found_elsewhere",
            f"The key of the CA's certificate for {node.name} is in {path}, so some agent on this node works with it. "
            "Point nodecert_puppet_config or nodecert_puppet_settings at that agent's configuration.",
        )
    elif sign := _sign_of_another_machine(node, held):
        yield holds.name_in_use(node.name, sign)


def refusals(node: PuppetNode, asked: Identity, wanted: Identity, *, new_key: bool) -> Holds:
    """All that the CA or the server could refuse only after the old certificate is gone."""
    reasons = list(_refused_name(node))
    for oid in sorted({*asked.extensions, *wanted.extensions}):
        if not oid.startswith(_ACCEPTED_ARCS) or name_of(oid) == "pp_cli_auth":
            reasons.append(
                f"A Puppet CA does not sign the extension {name_of(oid)}. Take it out of csr_attributes.yaml."
            )
    for alt_name in sorted(wanted.alt_names):
        if not _ACCEPTED_ALT_NAME.fullmatch(alt_name):
            reasons.append(f"A Puppet CA does not sign the alt name {alt_name!r}.")
    if new_key:
        reasons += _refused_key(node)
    if reasons:
        yield Hold("ca_would_refuse", " ".join(reasons))


def cannot_revoke(node: PuppetNode) -> Holds:
    """For a plan whose purpose is to put the node's present certificate out of force."""
    held = node.held_cert
    has_lost_record = not held or held.key_sha256 in node.quarantine["staged_keys"]
    if node.cert and node.is_good(node.cert) and held != node.cert and has_lost_record:
        yield Hold(
            "ca_would_refuse",
            f"The CA no longer has the record of serial {node.cert.serial}, so it cannot revoke it. Copy "
            f"{node.cert_file.path} into the CA's signed folder, and run again.",
        )


def previous_name_unsettled(node: PuppetNode, earlier: Sequence[Certificate], policy: Policy) -> Holds:
    if earlier and not policy.previous_name:
        yield Hold(
            "previous_name_unsettled",
            f"The node was enrolled as {earlier[0].name}. To carry its trusted facts over and retire that name, add: "
            f"nodecert_previous_name: {earlier[0].name}. To leave that name alone, add: nodecert_previous_name: none",
        )


def _refused_name(node: PuppetNode) -> Iterator[str]:
    if node.name.endswith("."):
        cause = "" if "certname" in node.settings["explicit"] else ", which Facter adds for `search .` in resolv.conf"
        yield (
            f"The certname {node.name} ends in a dot{cause}, and the server would refuse it its own catalog. "
            f"Run `puppet config set certname {node.name.rstrip('.')} --section main` on the node."
        )
    elif not _ACCEPTED_NAME.fullmatch(node.name) and not node.has_ruby_master:
        yield (
            f"Puppet Server takes no request for the name {node.name}. A name has only letters, digits, '_', '-' and "
            "single dots, and no '-' at either end. Rename the node, with nodecert_previous_name."
        )


def _refused_key(node: PuppetNode) -> Iterator[str]:
    settings = node.settings
    if settings["key_type"] == "ec" and settings["named_curve"] not in _CURVES_OF_JAVA:
        yield f"The server takes no key on the curve {settings['named_curve']}. Set named_curve to prime256v1."
    # A node that is down over a short key is given a longer one. For a working node, the operator decides.
    if settings["key_type"] == "rsa" and settings["keylength"] < SHORTEST_RSA_KEY and node.works:
        yield f"A new key of {settings['keylength']} bits would be refused. Set keylength to 2048 or more."


def _sign_of_another_machine(node: PuppetNode, held: Certificate) -> str | None:
    own = node.own_cert
    if own and own != held and is_verified(node, own) and held.not_before >= own.not_before:
        return f"the CA's certificate, of {iso(held.not_before)}, is for another key and newer than this node's own"
    heard = node.operator.last_heard if node.operator else None
    if heard is None or node.uptime is None or heard >= node.uptime:
        return None
    if node.last_run and node.last_run.age <= heard + _SLACK_SECONDS:
        return None  # That was this node, before it lost its key.
    return f"the server heard from it {heard} s ago, since this node booted"


def _signs_of_infrastructure(node: PuppetNode, answer: Mapping[str, Any]) -> Iterator[str]:
    yield from (f"it has {path}" for path in node.infrastructure_files)
    servers = {route["host"].lower() for route in node.config["ca_routes"] + node.config["server_routes"]}
    if node.name == "ca" or node.name in servers:
        yield "that is the name of the CA or its server"
    if node.name in answer.get("own_names", ()):
        yield "that is the name of the CA's server or of the credential"
    for handshake in node.handshakes:
        if handshake.leaf and node.name in (handshake.leaf.name, *handshake.leaf.host_names):
            yield f"{handshake.address} serves under that name"
    for cert in filter(None, (previous_certificate(node), node.own_cert)):
        if sign := sign_of_infrastructure(node.name, cert.extensions, cert.alt_names, servers):
            yield sign
