# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The faults of a Puppet agent, one function each. To add one, write its rule and list it in RULES.

The rules here are about the node's key and certificate, and the CA's record of them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ...module_utils._puppet.evidence import Config
from .._model import authority_rules as authority
from .._model import certificate_rules as certificates
from .._model.evidence import Handshake, Offset
from .._model.findings import Finding, Findings, has_error, some
from .._model.pki import iso, shown_serial
from . import agent_rules, identity_rules, server_rules, trust_rules
from .catalogue import found
from .evidence import PuppetNode
from .settings import PuppetPolicy


def configuration(config: Config) -> Finding:
    """Report a configuration that was found and is not ok."""
    path, problem = config["path"], config["problem"]
    if config["state"] == "unreadable":
        return found("files_unreadable", f"{problem}.", paths=[path])
    place = f"{path}, line {config['line']}" if config["line"] else path
    return found("config_invalid", f"{place}: {problem}.", path=path, line=config["line"])


def diagnose(node: PuppetNode, policy: PuppetPolicy, offset: Offset) -> list[Finding]:
    return unreadable(node) or agent_rules.reconcile(node, by_the_rules(node, policy, offset))


def unreadable(node: PuppetNode) -> list[Finding]:
    files = [node.key, node.cert_file, node.bundle_file, *([node.crl_file] if node.checks_revocation else [])]
    findings = list(certificates.unreadable(*files))
    # The agent may read what this login may not, or what is too large for us. But it cannot read a folder either.
    if node.agent.get("state") == "fails" and any(file.state == "not_a_file" for file in files):
        return [replace(finding, severity="error") for finding in findings]
    return findings


def by_the_rules(node: PuppetNode, policy: PuppetPolicy, offset: Offset) -> list[Finding]:
    """Return what the files and the CA's record show, whatever the agent says."""
    findings: list[Finding] = []
    for handshake in node.handshakes:
        findings += _connection(node, handshake, offset)
    for rule in RULES:
        findings += rule(node)
    for rule_with_policy in RULES_WITH_POLICY:
        findings += rule_with_policy(node, policy)
    if not has_error(findings):
        findings += _unexplained_refusal(node)
    return list(trust_rules.with_advice_for_servers(node, findings))


def certificate_dates(node: PuppetNode, policy: PuppetPolicy) -> Findings:
    cert = node.effective_cert
    if not cert:
        return
    what = node.cert_file.path if node.cert else f"The CA's certificate for {node.name}"
    findings = certificates.dates(
        cert,
        what,
        node.now,
        within_days=policy.renew_within,
        warn_within=policy.warn_within,
    )
    for finding in findings:
        if finding.code == "cert_expiring" and identity_rules.renews_itself(node, cert):
            continue
        yield finding


def local_pair(node: PuppetNode) -> Findings:
    yield from certificates.wrong_name(node.cert_file, node.name)
    yield from certificates.pair(node.cert_file, node.key)


def cert_wrong_issuer(node: PuppetNode) -> Findings:
    if not node.cert or not node.has_sound_bundle:
        return
    if node.is_from_a_second_ca:
        message = f"{node.cert_file.path} is from {node.cert.issuer}, which the server trusts beside its own CA."
        advice = (
            f"To move the node to the server's CA, run the repair playbook with -e nodecert_force_reenrol={node.name}"
        )
        yield found("cert_wrong_issuer", message, severity="info", advice=advice, certificate=node.cert.describe())
    elif not node.chain_of(node.cert, node.bundle):
        yield certificates.wrong_issuer(node.cert, node.cert_file.path, node.bundle_file.path)


def cert_revoked(node: PuppetNode) -> Findings:
    cert = node.effective_cert
    if not cert or not node.is_revoked(cert):
        return
    crl = node.crl_that_lists(cert)
    revoked_at = iso(crl.revoked_at[cert.serial]) if crl and cert.serial in crl.revoked_at else None
    if crl:
        date = f", which dates its revocation {revoked_at}" if revoked_at else ""
        message = f"The certificate of {node.name}, serial {shown_serial(cert.serial)}, is on the CA's CRL{date}."
    else:
        message = (
            f"The CA refuses the certificate of {node.name}, serial {shown_serial(cert.serial)}, as revoked. "
            "The CRL that it serves does not list it, as is usual with enable-infra-crl."
        )
    if node.is_good(node.cert_at_ca):
        advice = "Run the repair playbook, which fetches its valid successor."
    elif node.quarantine["tickets"]:
        advice = "If a repair that was cut short revoked it, run the repair playbook again, which finishes the job."
    else:
        advice = f"If the node should come back, run the repair playbook with -e nodecert_reenrol_revoked={node.name}"
    yield found("cert_revoked", message, advice=advice, certificate=cert.describe(), revoked_at=revoked_at)


def ca_holds_other_key(node: PuppetNode) -> Findings:
    at_ca = node.cert_at_ca
    if not at_ca or node.key.fits(at_ca):
        return
    if _cannot_compare_key(node):
        return
    if at_ca.key_sha256 in node.staged_keys and node.is_in_force(at_ca):
        return  # An unfinished repair has its key.
    if not node.key.is_present and at_ca == node.cert:
        return  # The key is lost, and there is no other.
    what = "a revoked certificate" if node.is_revoked(at_ca) else "a certificate"
    own_key = "the node has no usable key"
    if node.key.sha256:
        own_key = f"the node's is {node.key.sha256[:16]}"
    severity, advice = "error", None
    if node.is_good(node.cert):
        severity = "warning"
        advice = "This node still works with an older certificate. Find out who holds the other key."
    yield found(
        "ca_holds_other_key",
        f"The CA holds {what} for {node.name} (serial {shown_serial(at_ca.serial)}) "
        f"with the key {at_ca.key_sha256[:16]}, but {own_key}.",
        severity=severity,
        advice=advice,
        certificate=at_ca.describe(),
        verified=node.record_is_verified,
    )


def pending_request(node: PuppetNode) -> Findings:
    request = node.request_at_ca
    if not request or node.is_good(node.cert_at_ca):
        return
    if _cannot_compare_key(node):
        return
    key = request["key_sha256"]
    if key in node.staged_keys:
        return  # An unfinished repair has made the request.
    if key == node.key.sha256:
        code = "csr_pending"
        message = f"The request of {node.name} waits at the CA, and carries the key that is on the node."
    else:
        code = "csr_key_mismatch"
        message = f"The request that waits for {node.name} has the key {key[:16]}, not the node's."
    yield found(
        code,
        message,
        severity="warning" if node.is_good(node.cert) else "error",
        verified=node.record_is_verified,
        key_sha256=key,
        fingerprint=request["fingerprint"],
    )


def not_enrolled(node: PuppetNode) -> Findings:
    if not node.record or node.cert_file.state != "missing":
        return
    if not node.cert_at_ca and not node.request_at_ca:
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
    if node.cert_file.state == "missing" and node.is_good(node.cert_at_ca):
        message = f"The CA has signed the key of {node.name}, but {node.cert_file.problem}."
        yield found("cert_not_fetched", message)


def cert_to_fetch_unusable(node: PuppetNode) -> Findings:
    """The CA serves whatever lies in its signed folder, such as a record that has outlived a replaced CA."""
    cert = node.effective_cert
    if node.cert or not cert:
        return
    what = f"The certificate that the agent would fetch for {node.name}"
    if cert.name != node.name:
        message = f"{what} is that of {cert.name or cert.subject}."
        yield found("cert_wrong_name", message, name=node.name, certificate=cert.describe())
    elif not node.chain_of(cert, node.authority_bundle + node.bundle):
        message = f"{what}, issued by {cert.issuer}, does not verify against the CA's bundle."
        yield found("cert_wrong_issuer", message, certificate=cert.describe())


def cert_unknown_to_ca(node: PuppetNode) -> Findings:
    if not node.record or node.cert_at_ca or node.is_from_a_second_ca:
        return
    if node.quarantine["unfinished"] is not None:
        return  # An unfinished renewal has deleted the record.
    cert = node.cert
    if cert and node.is_good(cert):
        yield found(
            "cert_unknown_to_ca",
            f"The certificate of {node.name}, serial {shown_serial(cert.serial)}, works, "
            "but the CA has no record of it.",
            certificate=cert.describe(),
        )


def remarks(node: PuppetNode) -> Findings:
    strays = node.config["stray_ssldirs"]
    if strays:
        message = f"Besides {node.settings['ssldir']}, there are keys in {some(strays)}."
        yield found("stray_ssldir", message, paths=strays)
    if node.disabled is not None:
        message = f"The agent is disabled: {node.disabled}"
        yield found("agent_disabled", message, reason=node.disabled)
    if not node.checks_revocation:
        yield found("revocation_check_off", "certificate_revocation is false.")


def _connection(node: PuppetNode, handshake: Handshake, offset: Offset) -> Findings:
    setting = node.setting_of(handshake)
    for finding in authority.connection(handshake, offset):
        if setting and finding.code == "ca_unreachable":
            yield replace(finding, message=f"{finding.message} The agent has that name from its setting {setting}.")
        else:
            yield finding


def _cannot_compare_key(node: PuppetNode) -> bool:
    return node.key.is_present and node.key.sha256 is None


def _unexplained_refusal(node: PuppetNode) -> Findings:
    for handshake in node.handshakes:
        if handshake.client_certificate == "not_loaded" and node.key.fits(node.cert):
            message = f"{node.key.path} fits the certificate, but OpenSSL cannot load the pair."
            yield found("key_unusable", message)
            return
        if handshake.client_certificate != "refused":
            continue
        if node.cert and not node.cert.is_for_clients:
            message = f"{handshake.address} refuses {node.cert_file.path}, whose extended key usage lacks clientAuth."
            advice = "Have it issued again, as a certificate for a TLS client."
            yield found("handshake_failed", message, advice=advice, stage="client_certificate")
        elif node.record and not node.record.crls:
            yield found(
                "evidence_incomplete",
                f"{handshake.address} refuses the node's certificate, and shows its CRL only to good clients.",
                advice="Give the CA credential, so that the CRL can be read.",
            )
        else:
            yield authority.refused_client(handshake)


RULES: tuple[Callable[[PuppetNode], Findings], ...] = (
    trust_rules.ca_answer_unusable,
    trust_rules.server_name_mismatch,
    trust_rules.server_cert_revoked,
    server_rules.certificate_not_yet_valid,
    server_rules.certificate_too_weak,
    server_rules.classifier_fails,
    server_rules.no_catalog,
    trust_rules.ca_pin_mismatch,
    trust_rules.ca_bundle_damaged,
    trust_rules.ca_changed,
    trust_rules.ca_bundle_outdated,
    trust_rules.crl_unusable,
    local_pair,
    cert_wrong_issuer,
    cert_revoked,
    ca_holds_other_key,
    pending_request,
    not_enrolled,
    cert_not_fetched,
    cert_to_fetch_unusable,
    cert_unknown_to_ca,
    repair_unfinished,
    remarks,
    agent_rules.cert_too_weak,
    agent_rules.agent_cannot_write,
    agent_rules.prerun_fails,
    agent_rules.daemon_outdated,
    agent_rules.request_attributes_invalid,
    agent_rules.values_refused,
    agent_rules.agent_silent,
)
RULES_WITH_POLICY: tuple[Callable[[PuppetNode, PuppetPolicy], Findings], ...] = (
    trust_rules.authority_lifetimes,
    certificate_dates,
    trust_rules.crl_expiring,
    identity_rules.identity_drift,
    identity_rules.identity_renamed,
)
