# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The agent's own word, and the server's. Where they differ from our reading of the files, they win."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from .._model.findings import Finding, found, status_of
from .._model.pki import iso
from .evidence import PuppetNode

Findings = Iterator[Finding]

_TOO_WEAK = re.compile(r"key too (small|weak)|too weak|digest algorithm too")
# What cannot be wrong with an agent that has just connected.
_DISPROVED = {
    *("evidence_incomplete", "server_name_mismatch", "ca_bundle_damaged", "ca_changed", "ca_pin_mismatch"),
    *("crl_unusable", "cert_wrong_name", "key_unusable", "cert_damaged", "cert_key_mismatch", "cert_wrong_issuer"),
}
_ABOUT_THE_CA_SERVICE = {"ca_unreachable", "handshake_failed", "ca_answer_unusable"}
_MISSED_RUNS = 4


def by_the_agents_word(node: PuppetNode, findings: list[Finding]) -> list[Finding]:
    state = node.agent["state"] if node.agent else None
    if node.agent and state == "no_answer":
        return [no_answer(node.agent["message"], findings)]
    if state == "works":
        return [kept for finding in findings for kept in _of_a_working_agent(node, finding)]
    if any(finding.severity == "error" for finding in findings):
        return findings
    if node.proof in (401, 403):
        return [*_without_ca_answer(findings), _identity_rejected(node)]
    if node.agent and state == "fails":
        return [*findings, found("agent_refuses", f"The agent says: {node.agent['message']}")]
    if node.works:
        return _without_ca_answer(findings)
    if node.handshakes and status_of(findings) != "unknown" and node.cert and node.bundle_file.is_present:
        return [*findings, found("evidence_incomplete", "The server has not confirmed that it accepts the node.")]
    return findings


def no_answer(problem: str, suspicions: list[Finding]) -> Finding:
    message = f"The agent's library could not be asked. {problem}"
    if codes := [finding.code for finding in suspicions if finding.severity == "error"]:
        message += f" Its files suggest {', '.join(codes)}."
    return found("evidence_incomplete", message, advice="Run `puppet agent --test --noop` on the node.")


def cert_too_weak(node: PuppetNode) -> Findings:
    weakness = node.own_cert and node.own_cert.weakness
    fails = node.agent is not None and node.agent["state"] == "fails"
    is_refused = node.agent is not None and fails and _TOO_WEAK.search(node.agent["message"])
    if weakness and (is_refused or (fails and node.is_refused)):
        yield found("cert_too_weak", f"The agent cannot use {node.cert_file.path}: {weakness}.")
    elif weakness:
        yield found(
            "cert_too_weak",
            f"A newer OpenSSL will refuse {node.cert_file.path}: {weakness}.",
            severity="warning",
            advice=f"Run the repair playbook with -e nodecert_force_reenrol={node.name}",
        )
    elif node.agent and is_refused:
        advice = "The CA's or the server's certificate is too weak, and must be replaced. Re-enrolling would not help."
        yield found("cert_too_weak", f"The agent says: {node.agent['message']}", advice=advice)


def request_attributes_invalid(node: PuppetNode) -> Findings:
    """The agent reads csr_attributes.yaml only when it has to make a request."""
    file = node.extension_requests
    if file["state"] == "invalid" and node.cert_file.state == "missing" and not node.held_cert:
        yield found("config_invalid", f"{file['problem']}.", path=node.settings["csr_attributes"], line=None)


def agent_silent(node: PuppetNode) -> Findings:
    last_run = node.last_run
    if not last_run or node.disabled is not None:
        return
    if last_run.age > _MISSED_RUNS * max(node.settings["runinterval"], 600):
        is_running = node.config["is_running"]
        message = f"The agent's last run ended on {iso(node.now - last_run.age)}"
        message += ", although its service is running." if is_running else "."
        yield found("agent_silent", message, severity="warning" if is_running else "info")


def _of_a_working_agent(node: PuppetNode, finding: Finding) -> Findings:
    if finding.code == "ca_answer_unusable" and node.ca and node.ca.leaf and not node.served_bundle:
        return  # Certificates may come from an outside CA, and then no server has the CA service.
    if finding.code in _ABOUT_THE_CA_SERVICE:
        message = f"{finding.message} The agent works, but needs its CA for a new certificate or CRL."
        yield replace(finding, message=message, severity="info" if finding.code == "ca_answer_unusable" else "warning")
    elif finding.code not in _DISPROVED or status_of([finding]) == "warning":
        yield finding


def _without_ca_answer(findings: list[Finding]) -> list[Finding]:
    """The server has said what it makes of the node, so the CA's record is not needed for a verdict."""
    return [finding for finding in findings if finding.code != "ca_answer_unusable"]


def _identity_rejected(node: PuppetNode) -> Finding:
    address = node.server.address if node.server else "The server"
    message = (
        f"{address} completes the handshake, but answers HTTP {node.proof} when {node.name} asks for its own record."
    )
    advice = (
        "The certificate is sound, so re-enrolling would not help. Look for a load balancer that ends TLS and passes "
        "no identity on (allow-header-cert-info), and at the server's auth.conf."
    )
    if node.name.endswith("."):
        message += " The certname ends in a dot, which the server's auth.conf never matches."
        if "certname" not in node.settings["explicit"]:
            message += " Facter made it so, from `search .` in /etc/resolv.conf."
        advice = (
            f"Run `puppet config set certname {node.name.rstrip('.')} --section main`, and then the repair playbook."
        )
    elif node.settings["node_name"] != node.name:
        message += f" The agent asks as {node.settings['node_name']}."
        advice = "Remove node_name_value from puppet.conf, or allow it in auth.conf. Re-enrolling would not help."
    return found("identity_rejected", message, advice=advice, status=node.proof)
