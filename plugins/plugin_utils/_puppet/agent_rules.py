# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the agent itself and its server say. Where that differs from our reading, they are right."""

from __future__ import annotations

import re
from dataclasses import replace

from .._model.findings import Finding, Findings, has_error, status_of
from .._model.pki import iso
from . import server_rules
from .catalogue import found
from .evidence import PuppetNode

# OpenSSL's words when it will not send the node's own certificate.
_OWN_TOO_WEAK = re.compile(r"ee key too small|ca md too weak")
# None of these can be wrong with an agent that has just connected.
_DISPROVED = {
    "evidence_incomplete",
    "server_name_mismatch",
    "ca_bundle_damaged",
    "ca_changed",
    "ca_pin_mismatch",
    "crl_unusable",
    "cert_wrong_name",
    "key_unusable",
    "cert_damaged",
    "cert_key_mismatch",
    "cert_wrong_issuer",
}
_ABOUT_THE_CA_SERVICE = {"ca_unreachable", "handshake_failed", "ca_answer_unusable"}
_MISSED_RUNS = 4
_SHORTEST_INTERVAL = 600


def reconcile(node: PuppetNode, findings: list[Finding]) -> list[Finding]:
    """Correct the rules' findings by what the agent and the server say."""
    agent = node.agent
    state = agent.get("state")
    if state == "no_answer":
        return [no_answer(agent["message"], findings)]
    if state == "works":
        return [*_for_a_working_agent(node, findings), *_crl_not_to_be_had(node)]
    if has_error(findings):
        return findings
    if node.proof in (401, 403):
        return [*_without_ca_answer(findings), _identity_rejected(node)]
    if agent.get("status") in (401, 403):
        return [*_without_ca_answer(findings), _request_denied(node)]
    if state == "fails":
        return [*findings, _cause_of_failure(node)]
    if node.works:
        return _without_ca_answer(findings)
    fetches_a_file_first = any(finding.code in ("cert_not_fetched", "ca_bundle_damaged") for finding in findings)
    if node.handshakes and not fetches_a_file_first and status_of(findings) != "unknown":
        message = "The server has not confirmed that it accepts the node."
        return [*findings, found("evidence_incomplete", message)]
    return findings


def no_answer(problem: str, suspicions: list[Finding]) -> Finding:
    message = f"The agent's library could not be asked. {problem}"
    codes = [finding.code for finding in suspicions if finding.severity == "error"]
    if codes:
        message += f" Its files suggest {', '.join(codes)}."
    advice = "Run `puppet agent --test --noop` on the node."
    return found("evidence_incomplete", message, advice=advice)


def cert_too_weak(node: PuppetNode) -> Findings:
    fails = node.agent.get("state") == "fails"
    agent_says_so = _OWN_TOO_WEAK.search(server_rules.local_failure(node))
    # A server also refuses a certificate that is revoked, however strong it is.
    is_revoked = node.cert is not None and node.is_revoked(node.cert)
    server_refuses = fails and node.is_refused and not is_revoked
    weakness = node.own_cert.weakness if node.own_cert else None
    if not weakness:
        if agent_says_so:
            message = f"At its security level, the agent's OpenSSL refuses {node.cert_file.path}: {agent_says_so[0]}."
            advice = f"Set keylength to 4096, and run the repair playbook with -e nodecert_force_reenrol={node.name}"
            yield found("cert_too_weak", message, advice=advice)
    elif agent_says_so or server_refuses:
        yield found("cert_too_weak", f"The agent cannot use {node.cert_file.path}: {weakness}.")
    else:
        yield found(
            "cert_too_weak",
            f"A newer OpenSSL will refuse {node.cert_file.path}: {weakness}.",
            severity="warning",
            advice=f"Run the repair playbook with -e nodecert_force_reenrol={node.name}",
        )


def agent_cannot_write(node: PuppetNode) -> Findings:
    if node.unwritable:
        causes = "; ".join(f"{each['path']} {each['reason']}" for each in node.unwritable)
        paths = [each["path"] for each in node.unwritable]
        advice = None
        if any(each["reason"].startswith(("is a link", "is a folder")) for each in node.unwritable):
            advice = "Mount the volume that is missing, or remove what is in the way. Re-enrolling would not help."
        yield found(
            "agent_cannot_write", f"Every run must write on the node, but {causes}.", advice=advice, paths=paths
        )


def prerun_fails(node: PuppetNode) -> Findings:
    """A diagnosis does not run that command, so only the next run can tell whether it still fails."""
    if node.works and node.agent.get("prerun_failed"):
        message = "The agent's last run got a catalog and did not apply it, because its prerun_command failed."
        advice = "Mend that command. Run `puppet agent --test --noop` on the node to see that it works."
        yield found("agent_refuses", message, severity="warning", advice=advice)


def daemon_outdated(node: PuppetNode) -> Findings:
    """Our proof, like `puppet agent --test`, reads the files anew, and so says nothing of such a daemon."""
    daemon = node.old_daemon
    if not daemon or not daemon["changed"]:
        return
    paths = " and ".join(node.settings[name] for name in daemon["changed"])
    message = (
        f"The agent's service (process {daemon['pid']}) has run since before {paths} changed, "
        f"and Puppet {node.config['version']} loads its SSL files only when it starts."
    )
    has_old_cert = "hostcert" in daemon["changed"] and not daemon["is_detached"]
    severity = "error" if has_old_cert else "warning"
    advice = "Restart the agent's service, or run the repair playbook, which does that and revokes nothing."
    yield found("serves_old_cert", message, severity=severity, advice=advice, pid=daemon["pid"])


def request_attributes_invalid(node: PuppetNode) -> Findings:
    """The agent reads csr_attributes.yaml only when it has to make a request."""
    file = node.extension_requests
    must_request = node.cert_file.state == "missing" and not node.cert_at_ca
    if file["state"] == "invalid" and must_request:
        path = node.settings["csr_attributes"]
        yield found("config_invalid", f"{file['problem']}.", path=path, line=None)


def values_refused(node: PuppetNode) -> Findings:
    """Puppet checks a value only when it reads it, and `puppet agent --test` does not read these."""
    path = node.config["path"]
    for value in node.settings.get("refused_values", ()):
        place = f"{path}, line {value['line']}" if value["line"] else "The agent's command line"
        message = (
            f"{place}: Puppet refuses the value of {value['name']}. A single run works, but the "
            "agent's service or another Puppet command fails when it reads that setting."
        )
        yield found("config_invalid", message, severity="warning", path=path, line=value["line"])


def agent_silent(node: PuppetNode) -> Findings:
    age = node.last_run_age
    if age is None or node.disabled is not None:
        return
    if age <= _MISSED_RUNS * max(node.settings["runinterval"], _SHORTEST_INTERVAL):
        return
    message = f"The agent's last run ended on {iso(node.now - age)}"
    if node.config["is_running"]:
        message += ", although its service is running."
        yield found("agent_silent", message, severity="warning")
    else:
        yield found("agent_silent", f"{message}.", severity="info")


def _for_a_working_agent(node: PuppetNode, findings: list[Finding]) -> Findings:
    # Certificates may come from an outside CA, and then no server has the CA service.
    has_no_ca_service = node.ca_server_cert is not None and not node.served_bundle
    for finding in findings:
        if finding.code == "ca_answer_unusable" and has_no_ca_service:
            continue
        if finding.code in _ABOUT_THE_CA_SERVICE:
            note = "The agent needs its CA only for a new certificate or CRL."
            severity = "info" if finding.code == "ca_answer_unusable" else "warning"
            yield replace(finding, message=f"{finding.message} {note}", severity=severity)
        elif finding.code not in _DISPROVED or status_of([finding]) in ("warning", "healthy"):
            yield finding


def _crl_not_to_be_had(node: PuppetNode) -> Findings:
    """The library was asked without the missing CRL, which a real run would have to download first."""
    if not node.checks_revocation or node.crl_file.state != "missing":
        return
    path = node.crl_file.path
    problem = node.crl_problem(node.crls_at_ca, node.bundle)
    if problem:
        cause = f"the one that the CA serves {problem}" if node.crls_at_ca else "no CA gives it one"
        advice = "Make the CA serve a CRL for each of its certificates, or copy one there. Re-enrolling would not help."
        yield found("crl_unusable", f"{path} does not exist, and {cause}.", advice=advice, path=path, side="server")


def _cause_of_failure(node: PuppetNode) -> Finding:
    """Explain a failure of the agent for which the node's files and the CA's record show no cause."""
    message, setting = node.agent["message"], node.agent.get("setting")
    if setting:
        path, line = node.config["path"], node.settings["lines"].get(setting)
        place = f"{path}, line {line}" if line else path
        return found(
            "config_invalid", f"{place}: the server refuses the setting {setting}. {message}", path=path, line=line
        )
    causes = [*server_rules.tls_refused(node), *server_rules.server_fails(node)]
    return causes[0] if causes else found("agent_refuses", f"The agent says: {message}")


def _without_ca_answer(findings: list[Finding]) -> list[Finding]:
    """The server has accepted or rejected the node, so the CA's record is not needed."""
    return [finding for finding in findings if finding.code != "ca_answer_unusable"]


def _request_denied(node: PuppetNode) -> Finding:
    message = f"The server knows {node.name}, but denies what every run asks for. {node.agent['message']}"
    advice = (
        "The certificate is sound, so re-enrolling would not help. "
        "Look at the rule for /puppet/v3/catalog in the server's auth.conf, and at any load balancer before it."
    )
    return found("identity_rejected", message, advice=advice, status=node.agent["status"])


def _identity_rejected(node: PuppetNode) -> Finding:
    message = (
        f"{node.server_address} completes the handshake, "
        f"but answers HTTP {node.proof} when {node.name} asks for its own record."
    )
    if node.name.endswith("."):
        message += " The certname ends in a dot, which the server's auth.conf never matches."
        if "certname" not in node.settings["explicit"]:
            message += " Facter made it so, from `search .` in /etc/resolv.conf."
        command = f"puppet config set certname {node.name.rstrip('.')} --section main"
        advice = f"Run `{command}`, and then the repair playbook."
    elif node.settings["node_name"] != node.name:
        message += f" The agent asks as {node.settings['node_name']}."
        setting = "node_name_fact" if "node_name_fact" in node.settings.get("lines", ()) else "node_name_value"
        advice = f"Remove {setting} from puppet.conf, or allow it in auth.conf. Re-enrolling would not help."
    else:
        advice = (
            "The certificate is sound, so re-enrolling would not help. "
            "Look for a load balancer that ends TLS and passes no identity on "
            "(allow-header-cert-info), and at the server's auth.conf."
        )
    return found("identity_rejected", message, advice=advice, status=node.proof)
