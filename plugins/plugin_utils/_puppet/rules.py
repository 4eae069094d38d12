# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The faults of a Puppet agent, one function each. To add one, write its rule and list it in RULES."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .._model import authority_rules as authority
from .._model import certificate_rules as certificates
from .._model.evidence import Offset
from .._model.findings import Finding, found, some
from .._model.pki import DAY, crl_of, iso, issuers_of
from .._model.settings import Policy
from . import agent_rules, identity_rules
from .evidence import PuppetNode

Findings = Iterator[Finding]


# A CRL that lives only for days never gets its warning by a share of its life.
_CRL_NOTICE = 14 * DAY


def configuration(config: Mapping[str, Any]) -> Finding:
    """For a configuration that was found and is not ok."""
    if config["state"] == "unreadable":
        return found("files_unreadable", f"{config['problem']}.", paths=[config["path"]])
    place = config["path"] + (f", line {config['line']}" if config["line"] else "")
    return found("config_invalid", f"{place}: {config['problem']}.", path=config["path"], line=config["line"])


def diagnose(node: PuppetNode, policy: Policy, offset: Offset) -> list[Finding]:
    closed = list(certificates.unreadable(node.key, node.cert_file, node.bundle_file, node.crl_file))
    if closed:
        return closed
    findings = [finding for each in node.handshakes for finding in authority.connection(each, offset)]
    for rule in RULES:
        findings += rule(node)
    for rule_with_policy in RULES_WITH_POLICY:
        findings += rule_with_policy(node, policy)
    if not any(finding.severity == "error" for finding in findings):
        findings += _unexplained_refusal(node)
    return agent_rules.by_the_agents_word(node, findings)


def certificate_dates(node: PuppetNode, policy: Policy) -> Findings:
    cert = node.effective_cert
    if not cert:
        return
    what = node.cert_file.path if node.cert else f"The CA's certificate for {node.name}"
    notice = {"within_days": policy.renew_within, "warn_within": policy.warn_within}
    for finding in certificates.dates(cert, what, node.now, **notice):
        if finding.code != "cert_expiring" or not identity_rules.renews_itself(node, cert):
            yield finding


def ca_answer_unusable(node: PuppetNode) -> Findings:
    if node.ca and node.record_problem:
        yield found("ca_answer_unusable", f"{node.ca.address} is no use as a CA: {node.record_problem}.")


def server_name_mismatch(node: PuppetNode) -> Findings:
    for handshake in node.handshakes:
        yield from authority.server_name(handshake, handshake.host)


def authority_lifetimes(node: PuppetNode, policy: Policy) -> Findings:
    trusted, now, notice = node.served_bundle or node.bundle, node.now, policy.warn_within
    leaves = [each.leaf for each in node.handshakes if each.leaf]
    for leaf in leaves:
        yield from authority.expiries(leaf, issuers_of(leaf, trusted, node.links) or (), now, notice)
    if not leaves and node.cert:
        yield from authority.expiries(None, issuers_of(node.cert, trusted) or (), now, notice)
    for issuer in node.served_bundle:
        crl = node.record and crl_of(issuer, node.record.crls)
        if crl and crl.next_update:
            what = f"The CRL of {issuer.subject}"
            yield from authority.lifetime("ca_crl", what, crl.this_update, crl.next_update, now, notice)


def server_cert_revoked(node: PuppetNode) -> Findings:
    if node.settings["certificate_revocation"] == "false":
        return
    for handshake in node.handshakes:
        leaf = handshake.leaf
        if leaf and node.is_on_crl(leaf):
            message = f"The certificate of {handshake.address}, serial {leaf.serial}, is on the CRL."
            if node.works:
                message += " An agent with an older copy of the CRL works until it gets a new one."
            severity = "warning" if node.works else "error"
            yield found("server_cert_revoked", message, severity=severity, server_certificate=leaf.describe())


def ca_pin_mismatch(node: PuppetNode) -> Findings:
    """The agent checks the pin whenever it has to download the bundle, and so would a repair have to."""
    pin = node.settings["ca_fingerprint"].lower()
    has_bundle = node.has_sound_bundle and node.servers_verify_against(node.bundle)
    if not pin or has_bundle or not node.served_bundle or pin == node.served_digest:
        return
    message = f"ca_fingerprint is {pin}, but the bundle that the CA serves has the SHA-256 digest {node.served_digest}."
    if pin.replace(":", "") == node.served_digest:
        message += " The agent takes the digits only without colons."
    yield found("ca_pin_mismatch", message, pinned=pin, served=node.served_digest)


def ca_bundle_damaged(node: PuppetNode) -> Findings:
    path = node.bundle_file.path
    if node.bundle_problem:
        yield found("ca_bundle_damaged", f"{node.bundle_problem}.", path=path)
    elif node.cert and node.bundle_file.state == "missing":
        message = f"{path} does not exist, so the agent will trust whichever CA it meets first."
        yield found("ca_bundle_damaged", message, severity="warning", path=path)


def ca_changed(node: PuppetNode) -> Findings:
    for handshake in node.handshakes if node.has_sound_bundle else ():
        if handshake.leaf and not issuers_of(handshake.leaf, node.bundle, node.links):
            yield authority.ca_changed(handshake, handshake.leaf, node.bundle_file.path)
            return


def ca_bundle_outdated(node: PuppetNode) -> Findings:
    yield from authority.bundle_outdated(node.bundle, node.served_bundle, node.bundle_file.path, node.now)


def crl_unusable(node: PuppetNode) -> Findings:
    file, trusted = node.crl_file, node.bundle if node.has_sound_bundle else node.authority_bundle
    if node.settings["certificate_revocation"] == "false":
        return
    if node.needs_more_crls_than_it_reads:
        message = f"Puppet {node.config['version']} reads only the first CRL of {file.path}, and this CA has two tiers."
        advice = "Set certificate_revocation to leaf (before Puppet 5.3, to false). Re-enrolling would not help."
        yield found("crl_unusable", message, advice=advice, path=file.path)
    elif file.state == "damaged":
        yield found("crl_unusable", f"{file.problem}.", path=file.path)
    elif file.is_present and (problem := node.crl_problem(node.crls, trusted)):
        yield found("crl_unusable", f"{file.path} {problem}.", path=file.path)


def crl_expiring(node: PuppetNode, policy: Policy) -> Findings:
    for issuer in node.crl_issuers(node.bundle):
        own = crl_of(issuer, node.crls)
        if not own or not own.next_update or own.has_expired(node.now):
            continue
        is_near = certificates.ends_soon(own.this_update, own.next_update, node.now, policy.warn_within)
        # Agents refresh their CRL daily from Puppet 8 on.
        is_neglected = policy.warn_within is None and node.release < (8,) and own.next_update - node.now < _CRL_NOTICE
        if is_near or is_neglected:
            advice = None
            if not has_fresher_crl(node):
                advice = "The CA's own CRL ends no later. Have the CA sign it anew, and then run the repair playbook."
            message = f"In {node.crl_file.path}, the CRL of {issuer.subject} ends on {iso(own.next_update)}."
            yield found("crl_expiring", message, advice=advice, path=node.crl_file.path, not_after=iso(own.next_update))
            return


def has_fresher_crl(node: PuppetNode) -> bool:
    """Whether the CA's CRLs would last the agent longer than its own."""
    ends = []
    for crls in (node.crls, node.record.crls if node.record else ()):
        used = [crl_of(issuer, crls) for issuer in node.crl_issuers(node.bundle)]
        ends.append(min(((crl.next_update or float("inf")) if crl else 0 for crl in used), default=0))
    return ends[1] > ends[0]


def local_pair(node: PuppetNode) -> Findings:
    yield from certificates.wrong_name(node.cert_file, node.name)
    yield from certificates.pair(node.cert_file, node.key)


def cert_wrong_issuer(node: PuppetNode) -> Findings:
    if node.cert and node.has_sound_bundle and not issuers_of(node.cert, node.bundle, node.links):
        yield certificates.wrong_issuer(node.cert, node.cert_file.path, node.bundle_file.path)


def cert_revoked(node: PuppetNode) -> Findings:
    cert = node.effective_cert
    if cert and node.is_revoked(cert):
        successor = node.is_good(node.held_cert)
        advice = f"If the node should come back, run the repair playbook with -e nodecert_reenrol_revoked={node.name}"
        if successor:
            advice = "Run the repair playbook, which fetches its valid successor."
        elif node.quarantine["tickets"]:
            advice = "If a repair that was cut short revoked it, run the repair playbook again, which finishes the job."
        message = f"The certificate of {node.name}, serial {cert.serial}, is on the CA's CRL."
        if not node.is_on_crl(cert):
            message = (
                f"The CA refuses the certificate of {node.name}, serial {cert.serial}, as revoked. The CRL that it "
                "serves does not list it, as is usual with enable-infra-crl."
            )
        yield found("cert_revoked", message, advice=advice, certificate=cert.describe())


def ca_holds_other_key(node: PuppetNode) -> Findings:
    held = node.held_cert
    if not held or node.key.fits(held) or (node.key.is_present and node.key.sha256 is None):
        return
    if held.key_sha256 in node.quarantine["staged_keys"] and node.is_in_force(held):
        return  # An unfinished repair has its key.
    if not node.key.is_present and held == node.cert:
        return  # The key is lost, and there is no other.
    own = f"the node's is {node.key.sha256[:16]}" if node.key.sha256 else "the node has no usable key"
    state = "a revoked certificate" if node.is_revoked(held) else "a certificate"
    works = node.is_good(node.cert)
    yield found(
        "ca_holds_other_key",
        f"The CA holds {state} for {node.name} (serial {held.serial}) with the key {held.key_sha256[:16]}, but {own}.",
        severity="warning" if works else "error",
        advice="This node still works with an older certificate. Find out who holds the other key." if works else None,
        certificate=held.describe(),
        verified=node.record_is_verified,
    )


def pending_request(node: PuppetNode) -> Findings:
    request = node.pending
    if not request or (node.key.is_present and node.key.sha256 is None) or node.is_good(node.held_cert):
        return
    if request["key_sha256"] in node.quarantine["staged_keys"]:
        return  # An unfinished repair has made it.
    severity = "warning" if node.is_good(node.cert) else "error"
    facts = {"key_sha256": request["key_sha256"], "fingerprint": request["fingerprint"]}
    if request["key_sha256"] == node.key.sha256:
        message = f"The request of {node.name} waits at the CA, and carries the key that is on the node."
        yield found("csr_pending", message, severity=severity, verified=node.record_is_verified, **facts)
    else:
        message = f"The request that waits for {node.name} has the key {request['key_sha256'][:16]}, not the node's."
        yield found("csr_key_mismatch", message, severity=severity, verified=node.record_is_verified, **facts)


def not_enrolled(node: PuppetNode) -> Findings:
    if node.record and node.cert_file.state == "missing" and not node.held_cert and not node.pending:
        message = f"{node.cert_file.path} does not exist, and the CA has no record of {node.name}."
        yield found("not_enrolled", message)


def repair_unfinished(node: PuppetNode) -> Findings:
    folder = node.quarantine["unfinished"]
    if folder:
        # Without a pair of its own, the agent cannot run until the repair is finished.
        severity = "warning" if node.is_good(node.effective_cert) else "error"
        message = f"A repair of {node.name} was cut short. Its files are in {folder}."
        yield found("repair_unfinished", message, severity=severity, path=folder)


def cert_not_fetched(node: PuppetNode) -> Findings:
    if node.cert_file.state == "missing" and node.is_good(node.held_cert):
        yield found("cert_not_fetched", f"The CA has signed the key of {node.name}, but {node.cert_file.problem}.")


def cert_unknown_to_ca(node: PuppetNode) -> Findings:
    is_being_renewed = node.quarantine["unfinished"] is not None
    if node.cert and node.record and not node.held_cert and node.is_good(node.cert) and not is_being_renewed:
        message = f"The certificate of {node.name}, serial {node.cert.serial}, works, but the CA has no record of it."
        yield found("cert_unknown_to_ca", message, certificate=node.cert.describe())


def remarks(node: PuppetNode) -> Findings:
    strays = node.config["stray_ssldirs"]
    if strays:
        yield found(
            "stray_ssldir", f"Besides {node.settings['ssldir']}, there are keys in {some(strays)}.", paths=strays
        )
    if node.disabled is not None:
        yield found("agent_disabled", f"The agent is disabled: {node.disabled}", reason=node.disabled)
    if node.settings["certificate_revocation"] == "false":
        yield found("revocation_check_off", "certificate_revocation is false.")


def _unexplained_refusal(node: PuppetNode) -> Findings:
    for handshake in node.handshakes:
        if handshake.client_certificate == "not_loaded" and node.key.fits(node.cert):
            yield found("key_unusable", f"{node.key.path} fits the certificate, but OpenSSL cannot load the pair.")
            return
        if handshake.client_certificate == "refused" and node.record and not node.record.crls:
            message = f"{handshake.address} refuses the node's certificate, and shows its CRL only to good clients."
            yield found("evidence_incomplete", message, advice="Give the CA credential, so that the CRL can be read.")
        elif handshake.client_certificate == "refused":
            yield authority.refused_client(handshake)


RULES: tuple[Callable[[PuppetNode], Findings], ...] = (
    ca_answer_unusable,
    server_name_mismatch,
    server_cert_revoked,
    ca_pin_mismatch,
    ca_bundle_damaged,
    ca_changed,
    ca_bundle_outdated,
    crl_unusable,
    local_pair,
    cert_wrong_issuer,
    cert_revoked,
    ca_holds_other_key,
    pending_request,
    not_enrolled,
    cert_not_fetched,
    cert_unknown_to_ca,
    repair_unfinished,
    remarks,
    agent_rules.cert_too_weak,
    agent_rules.request_attributes_invalid,
    agent_rules.agent_silent,
)
RULES_WITH_POLICY: tuple[Callable[[PuppetNode, Policy], Findings], ...] = (
    authority_lifetimes,
    certificate_dates,
    crl_expiring,
    identity_rules.identity_drift,
    identity_rules.identity_renamed,
)
