# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The rules about a Puppet agent's servers, and about the CA bundle and CRL that it trusts."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...module_utils._puppet.infrastructure import sign_of_infrastructure
from .._model import authority_rules as authority
from .._model.catalogue import RENEW_PUPPET
from .._model.certificate_rules import ends_soon
from .._model.evidence import Handshake
from .._model.findings import Finding, Findings
from .._model.pki import DAY, Crl, address_key, crl_of, is_ip_address, iso, issuers_of, shown_serial
from .catalogue import found
from .evidence import PuppetNode
from .settings import PuppetPolicy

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


def authority_lifetimes(node: PuppetNode, policy: PuppetPolicy) -> Findings:
    trusted = node.served_bundle or node.bundle
    now, notice = node.now, authority.ExpiryNotice.for_puppet(policy)
    for cert in node.server_certs:
        yield from authority.expiries(cert, node.chain_of(cert, trusted), now, notice)
    if not node.server_certs and node.cert:
        yield from authority.expiries(None, issuers_of(node.cert, trusted) or (), now, notice)
    yield from authority.crl_expiries(node.served_bundle, node.crls_at_ca, now, notice)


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
            advice="If its key is safe, run `ansible-playbook nodecert.enrolment.renew_authority --become "
            f"-e nodecert_reenrol_revoked={shlex.quote(cert.name or '')}` with your inventory.",
            server_certificate=cert.describe(),
        )


def ca_pin_mismatch(node: PuppetNode) -> Findings:
    """The pin stops only an agent that has to download the bundle. It covers the dates, so a renewal outdates it."""
    pin, served = node.settings["ca_fingerprint"].lower(), node.served_digest
    if not pin or not node.served_bundle or pin == served:
        return
    message = f"ca_fingerprint is {pin}, but the bundle that the CA serves has the SHA-256 digest {served}."
    if pin.replace(":", "") == served:
        message += " The agent takes the digits only without colons."
    severity, advice = "error", None
    if node.has_sound_bundle and node.servers_verify_against(node.bundle):
        severity = "warning"
        message += " The agent works until it has to download the bundle, and a new node with this setting never does."
        advice = f"Set ca_fingerprint = {served}, on the node and wherever new nodes get their puppet.conf."
    yield found("ca_pin_mismatch", message, severity=severity, advice=advice, pinned=pin, served=served)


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


def crl_expiring(node: PuppetNode, policy: PuppetPolicy) -> Findings:
    path = node.crl_file.path
    for issuer in node.crl_issuers(node.bundle):
        crl = crl_of(issuer, node.crls)
        if not crl or not crl.next_update:
            continue
        if not _needs_notice(node, policy, crl.this_update, crl.next_update):
            continue
        advice = None if has_fresher_crl(node) else f"The CA's own CRL ends no later. {RENEW_PUPPET}"
        end = iso(crl.next_update)
        message = f"In {path}, the CRL of {issuer.subject} ends on {end}."
        yield found("crl_expiring", message, advice=advice, path=path, not_after=end)
        return


def with_advice_for_servers(node: PuppetNode, findings: Iterable[Finding]) -> Findings:
    """A repair leaves a server's certificate alone, and all files of a CA host or of PuppetDB's."""
    for finding in findings:
        is_own_end = finding.code in ("cert_expiring", "cert_expired") and _is_server(node)
        has_ended_crl = finding.code == "crl_unusable" and any(crl.has_expired(node.now) for crl in node.crls)
        is_outdated = has_ended_crl or finding.code in ("ca_bundle_outdated", "crl_expiring")
        if is_own_end or (is_outdated and node.infrastructure_files):
            yield replace(finding, advice=RENEW_PUPPET)
        else:
            yield finding


def _is_server(node: PuppetNode) -> bool:
    cert = node.own_cert
    if not cert:
        return False
    servers = {handshake.host.lower() for handshake in node.handshakes}
    serves = len(cert.host_names) > 1 and sign_of_infrastructure(node.name, cert.extensions, cert.alt_names, servers)
    return bool(node.infrastructure_files or cert in node.server_certs or serves)


def has_fresher_crl(node: PuppetNode) -> bool:
    """Whether the CA's CRLs would last the agent longer than its own."""
    return _usable_until(node, node.crls_at_ca) > _usable_until(node, node.crls)


def _needs_notice(node: PuppetNode, policy: PuppetPolicy, start: float, end: float) -> bool:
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
