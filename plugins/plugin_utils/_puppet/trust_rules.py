# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The rules about a Puppet agent's servers, and about the CA bundle and CRL that it trusts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from .._model import authority_rules as authority
from .._model.certificate_rules import ends_soon
from .._model.evidence import Handshake
from .._model.findings import Finding, found
from .._model.pki import DAY, Crl, address_key, crl_of, is_ip_address, iso, issuers_of, shown_serial
from .._model.settings import Policy
from .evidence import PuppetNode

Findings = Iterator[Finding]

# For a CRL that lives only for days, a share of its lifetime would be too short a notice.
_CRL_NOTICE = 14 * DAY


def ca_answer_unusable(node: PuppetNode) -> Findings:
    if node.ca_handshake and node.record_problem:
        message = f"{node.ca_handshake.address} is no use as a CA: {node.record_problem}."
        yield found("ca_answer_unusable", message)


def server_name_mismatch(node: PuppetNode) -> Findings:
    for handshake in node.handshakes:
        yield from authority.server_name(handshake, handshake.host)
        yield from _spelt_differently(node, handshake)


def _spelt_differently(node: PuppetNode, handshake: Handshake) -> Findings:
    """Ruby ignores case and a final dot only in a name of several labels."""
    host, leaf = handshake.host, handshake.leaf
    if not leaf or host in leaf.host_names or is_ip_address(host) or "." in host.rstrip("."):
        return
    listed = [name for name in leaf.host_names if address_key(name) == address_key(host)]
    if listed:
        setting = node.setting_of(handshake) or "server"
        yield found(
            "server_name_mismatch",
            f"The setting {setting} has {host}, and the certificate of {handshake.address} lists {listed[0]}. "
            "The agent compares a name without a domain letter for letter.",
            advice=f"On the node, write {listed[0]} in the setting {setting}. Re-enrolling would not help.",
            name=host,
            names=leaf.host_names,
        )


def authority_lifetimes(node: PuppetNode, policy: Policy) -> Findings:
    trusted = node.served_bundle or node.bundle
    now, notice = node.now, policy.warn_within
    for cert in node.server_certs:
        yield from authority.expiries(cert, node.chain_of(cert, trusted), now, notice)
    if not node.server_certs and node.cert:
        yield from authority.expiries(None, issuers_of(node.cert, trusted) or (), now, notice)
    for issuer in node.served_bundle:
        crl = crl_of(issuer, node.crls_at_ca)
        if crl and crl.next_update:
            what = f"The CRL of {issuer.subject}"
            start, end = crl.this_update, crl.next_update
            yield from authority.lifetime("ca_crl", what, start, end, now, notice)


def server_cert_revoked(node: PuppetNode) -> Findings:
    if not node.checks_revocation:
        return
    for handshake in node.handshakes:
        cert = handshake.leaf
        if not cert or not node.is_on_crl(cert):
            continue
        message = f"The certificate of {handshake.address}, serial {shown_serial(cert.serial)}, is on the CRL."
        severity = "error"
        if node.works:
            message += " An agent with an older copy of the CRL works until it gets a new one."
            severity = "warning"
        yield found(
            "server_cert_revoked",
            message,
            severity=severity,
            server_certificate=cert.describe(),
        )


def ca_pin_mismatch(node: PuppetNode) -> Findings:
    """The pin matters only when the agent, or a repair, has to download the bundle."""
    pin, served = node.settings["ca_fingerprint"].lower(), node.served_digest
    if not pin or not node.served_bundle:
        return
    has_usable_bundle = node.has_sound_bundle and node.servers_verify_against(node.bundle)
    if has_usable_bundle or pin == served:
        return
    message = f"ca_fingerprint is {pin}, but the bundle that the CA serves has the SHA-256 digest {served}."
    if pin.replace(":", "") == served:
        message += " The agent takes the digits only without colons."
    yield found("ca_pin_mismatch", message, pinned=pin, served=served)


def ca_bundle_damaged(node: PuppetNode) -> Findings:
    path = node.bundle_file.path
    if node.bundle_problem:
        yield found("ca_bundle_damaged", f"{node.bundle_problem}.", path=path)
    elif node.cert and node.bundle_file.state == "missing":
        message = f"{path} does not exist, so the agent will trust whichever CA it meets first."
        yield found("ca_bundle_damaged", message, severity="warning", path=path)


def ca_changed(node: PuppetNode) -> Findings:
    if not node.has_sound_bundle:
        return
    for handshake in node.handshakes:
        if handshake.leaf and not node.chain_of(handshake.leaf, node.bundle):
            yield authority.ca_changed(handshake, handshake.leaf, node.bundle_file.path)
            return


def ca_bundle_outdated(node: PuppetNode) -> Findings:
    path = node.bundle_file.path
    yield from authority.bundle_outdated(node.bundle, node.served_bundle, path, node.now)


def crl_unusable(node: PuppetNode) -> Findings:
    if not node.checks_revocation:
        return
    file = node.crl_file
    if node.needs_more_crls_than_it_reads:
        version = node.config["version"]
        yield found(
            "crl_unusable",
            f"Puppet {version} reads only the first CRL of {file.path}, and this CA has two tiers.",
            advice="Set certificate_revocation to leaf (before Puppet 5.3, to false). Re-enrolling would not help.",
            path=file.path,
        )
    elif file.state == "damaged":
        yield found("crl_unusable", f"{file.problem}.", path=file.path)
    elif file.is_present:
        trusted = node.bundle if node.has_sound_bundle else node.authority_bundle
        problem = node.crl_problem(node.crls, trusted)
        if problem:
            yield found("crl_unusable", f"{file.path} {problem}.", path=file.path)


def crl_expiring(node: PuppetNode, policy: Policy) -> Findings:
    path = node.crl_file.path
    for issuer in node.crl_issuers(node.bundle):
        crl = crl_of(issuer, node.crls)
        if not crl or not crl.next_update:
            continue
        if not _needs_notice(node, policy, crl.this_update, crl.next_update):
            continue
        advice = None
        if not has_fresher_crl(node):
            advice = "The CA's own CRL ends no later. Have the CA sign it anew, and then run the repair playbook."
        end = iso(crl.next_update)
        message = f"In {path}, the CRL of {issuer.subject} ends on {end}."
        yield found("crl_expiring", message, advice=advice, path=path, not_after=end)
        return


def has_fresher_crl(node: PuppetNode) -> bool:
    """Whether the CA's CRLs would last the agent longer than its own."""
    return _usable_until(node, node.crls_at_ca) > _usable_until(node, node.crls)


def _needs_notice(node: PuppetNode, policy: Policy, start: float, end: float) -> bool:
    if end < node.now:
        return False  # crl_unusable reports an expired CRL.
    if ends_soon(start, end, node.now, policy.warn_within):
        return True
    # Agents refresh their CRL daily from Puppet 8 on.
    if policy.warn_within is None and node.release < (8,):
        return end - node.now < _CRL_NOTICE
    return False


def _usable_until(node: PuppetNode, crls: Sequence[Crl]) -> float:
    ends = []
    for issuer in node.crl_issuers(node.bundle):
        crl = crl_of(issuer, crls)
        if crl:
            ends.append(crl.next_update or math.inf)
        else:
            ends.append(0)
    return min(ends, default=0)
