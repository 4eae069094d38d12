# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The faults of a kubelet, one function each. To add one, write its rule and list it in RULES."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ...module_utils._kubelet.evidence import ConfigEvidence
from ...module_utils._kubernetes.items import NODE_PREFIX
from .._model import authority_rules as authority
from .._model import certificate_rules as certificates
from .._model.evidence import Offset
from .._model.findings import Finding
from .._model.pki import DAY, iso
from . import control_plane_rules, liveness_rules, serving_rules
from . import request_rules as requests
from .catalogue import found
from .evidence import KubeletNode
from .pair_rules import damage_and_dates, with_kind
from .pairs import Pair, has_alt_name, may_be_used_for
from .verdicts import JudgedRequest

Findings = Iterator[Finding]

_ORDINARY_ANSWERS = (200, 201, 401, 403)
# A kubelet that rotates asks for a new certificate from this share of the old one's life on.
_ROTATION_POINT = 0.7
# On k3s and RKE2, a restart cures the findings whose codes begin like this.
_CURED_BY_RESTART = (
    "cert_",
    "key_unusable",
    "not_enrolled",
    "kubeconfig_stale",
    "ca_bundle_",
    "kubelet_down",
    "serves_old_cert",
)
_ON_THE_SERVER = "The fault is on the server's side. Reissue the API server's certificate"
_INSTALL_BUNDLE = "Run the repair playbook, which installs the CA of your own kubeconfig."
_RESTART_ADVICE = {
    "k3s": "Run `systemctl restart k3s-agent`, or k3s on a server. k3s renews its certificates when it starts.",
    "rke2": "Run `systemctl restart rke2-agent`, or rke2-server. RKE2 renews its certificates when it starts.",
}


def configuration(config: ConfigEvidence) -> Finding:
    """Return the finding for a configuration that was found and is not ok."""
    message = f"{config['problem']}."
    if config["state"] in ("invalid", "missing"):
        return found("config_invalid", message)
    if config["state"] == "unknown":
        advice = "Write the file as plain YAML or JSON, if you can."
        return found("evidence_incomplete", message, advice=advice)
    if config["state"] == "unreadable":
        return found("files_unreadable", message)
    advice = "Put a regular file of a sane size in its place."
    return found("files_unreadable", message, advice=advice)


def diagnose(node: KubeletNode, judged: Sequence[JudgedRequest], offset: Offset) -> list[Finding]:
    unreadable = list(certificates.unreadable(*node.files))
    if unreadable:
        return unreadable
    findings: list[Finding] = []
    if node.handshake:
        findings += authority.connection(node.handshake, offset)
    for rule in RULES:
        findings += rule(node)
    findings += requests.findings(judged, node.awaited_kinds, node.good_certificates)
    findings += _not_enrolled(node, judged)
    if not any(map(_is_client_error, findings)):
        findings += _unexplained_refusal(node)
    findings += liveness_rules.findings(node, findings)
    if node.starts_own_server:
        findings = control_plane_rules.explain_own_server(node, findings)
    findings += control_plane_rules.findings(node)
    if node.manages_itself:
        return [_advise_restart(node, finding) for finding in findings]
    return findings


def ca_answer_unusable(node: KubeletNode) -> Findings:
    if not node.handshake or not node.answer:
        return
    status = node.answer["status"]
    if status not in _ORDINARY_ANSWERS:
        yield found("ca_answer_unusable", f"{node.handshake.address} answers with HTTP {status}.")


def server_certificate(node: KubeletNode) -> Findings:
    """What Go refuses in the API server's certificate, although its chain and its dates are good."""
    if not (node.handshake and node.leaf and node.kubeconfig_in_effect and node.kubeconfig_in_effect["verifies"]):
        return
    name, whose = node.kubeconfig_in_effect["server_name"], f"The certificate of {node.handshake.address}"
    if not node.leaf.serves(name):
        yield from authority.server_name(node.handshake, name)
    elif not has_alt_name(node.leaf, name):
        message = f"{whose} has {name} as its common name or as the wrong type of alt name, which the kubelet ignores."
        yield found("server_name_mismatch", message, advice=f"{_ON_THE_SERVER} with that alt name.", name=name)
    if not may_be_used_for(node.leaf, "serverAuth"):
        message = f"{whose} may not be used by a server: its extended key usage lacks serverAuth."
        yield found("handshake_failed", message, advice=f"{_ON_THE_SERVER} with that usage.")
    elif "insecure algorithm" in (node.process.last_refusal or ""):
        message = f"{whose}, or one above it, is signed with MD5 or SHA-1: {node.process.last_refusal}"
        yield found("handshake_failed", message, advice=f"{_ON_THE_SERVER} with SHA-256.")


def authority_lifetimes(node: KubeletNode) -> Findings:
    yield from authority.expiries(node.leaf, node.issuers, node.now, authority.ExpiryNotice.for_cluster(node.policy))


def ca_bundle(node: KubeletNode) -> Findings:
    file = node.bundle_file
    if not file:
        return
    if not file.is_present:
        yield found("ca_bundle_damaged", f"{file.problem}.", advice=_INSTALL_BUNDLE, path=file.path)
    elif node.handshake and node.leaf and node.has_other_ca:
        changed = authority.ca_changed(node.handshake, node.leaf, file.path)
        yield replace(changed, advice=f"Make sure that the change is intended. {_INSTALL_BUNDLE}")
    elif node.cluster:
        outdated = authority.bundle_outdated(node.bundle, node.cluster.bundle, file.path, node.now)
        for finding in outdated:
            yield replace(finding, advice=_INSTALL_BUNDLE)


def cert_link_broken(node: KubeletNode) -> Findings:
    for kind in filter(node.uses_store, node.kinds):
        store = node.stores[kind]
        spare = node.spare(kind)
        although = f", although {spare.cert_file.path} is good" if spare else ""
        rotates = kind == "serving" or node.config["rotates_client"]
        severity = None
        if store.form == "dangling":
            target = store.current.cert_file.path
            message = f"{store.link} leads to {target}, which does not exist{although}."
        elif store.form == "missing" and spare:
            message = f"{store.link} does not exist{although}."
        elif store.form == "file" and rotates:
            message = f"{store.link} is a regular file, so the kubelet cannot store its next certificate."
            severity = "warning" if node.good_pair(kind) else "error"
        else:
            continue
        yield found("cert_link_broken", message, severity=severity, kind=kind, path=store.link)


def kubeconfig_stale(node: KubeletNode) -> Findings:
    good = node.good_pair("client") if "client" in node.kinds else None
    if not good:
        return
    path = node.kubeconfig["path"]
    if node.kubeconfig["state"] == "missing":
        problem = node.kubeconfig["problem"]
    elif node.own_client and not node.is_good(node.own_client):
        problem = f"The certificate of {path} is of no use"
    else:
        return
    yield found("kubeconfig_stale", f"{problem}, although {good.cert_file.path} is good.", path=path)


def pairs(node: KubeletNode) -> Findings:
    for kind in node.kinds:
        if kind == "serving" and node.serves_own_file:
            continue
        pair = node.good_pair(kind) or node.pair(kind)
        findings = list(_wrong_name(node, pair, kind))
        findings += damage_and_dates(node, pair, kind)
        findings += _wrong_issuer(node, pair, kind)
        for finding in findings:
            yield with_kind(finding, kind)


def rotation_off(node: KubeletNode) -> Findings:
    if node.config["rotates_client"] or node.manages_itself:
        return
    cert = node.good_certificates.get("client")
    if not cert:
        return
    message = f"The client certificate ends on {iso(cert.not_after)}, and rotateCertificates is not true."
    misspelt = [key for key in node.config["misspelt"] if key.lower() == "rotatecertificates"]
    if misspelt:
        message += f" The configuration has {misspelt[0]}, which the kubelet ignores for its letter case."
    is_overdue = node.now > cert.not_before + _ROTATION_POINT * (cert.not_after - cert.not_before)
    days_of_notice = max(node.policy.renew_within or 0, node.policy.warn_within or 0)
    is_near = cert.not_after - node.now < days_of_notice * DAY
    needs_attention = misspelt or is_overdue or is_near
    yield found("rotation_off", message, severity="warning" if needs_attention else "info")


def agent_cannot_write(node: KubeletNode) -> Findings:
    stores_certificates = node.config["rotates_client"] or node.config["requests_serving"]
    if node.cannot_write and stores_certificates:
        folder = node.config["cert_dir"]
        message = f"{folder} {node.cannot_write}, so the kubelet cannot store its next certificate."
        yield found("agent_cannot_write", message, severity="warning", kind=None, path=folder)


def bootstrap_missing(node: KubeletNode) -> Findings:
    needs_client = "client" in node.kinds and not node.good_pair("client")
    if not needs_client or node.manages_itself:
        return
    problem = _bootstrap_problem(node)
    if problem:
        message = f"The kubelet needs a new client certificate, but {problem}."
        yield found("bootstrap_missing", message, kind="client")


def repair_cut_short(node: KubeletNode) -> Findings:
    """The files may be right by now, but a kubelet reads them only when it starts."""
    folder = node.quarantine["unfinished"]
    if folder:
        message = f"A repair of the kubelet was not finished. Its files are in {folder}."
        yield found("repair_failed", message, kind=None)


def _is_client_error(finding: Finding) -> bool:
    return finding.severity == "error" and liveness_rules.is_about_client(finding)


def _advise_restart(node: KubeletNode, finding: Finding) -> Finding:
    if finding.code.startswith(_CURED_BY_RESTART):
        return replace(finding, advice=_RESTART_ADVICE[str(node.config["distribution"])])
    return finding


def _wrong_name(node: KubeletNode, pair: Pair, kind: str) -> Findings:
    for finding in certificates.wrong_name(pair.cert_file, node.user):
        certified = (pair.cert.name or "") if pair.cert else ""
        if node.is_good(pair):
            message = f"{finding.message} The kubelet works with it, but would not under the Node authorizer alone."
            advice = "If the node should have a certificate of its own, repair it with nodecert_force_reenrol."
            yield replace(finding, severity="warning", message=message, advice=advice)
        elif kind == "client" and certified.startswith(NODE_PREFIX):
            other = certified.removeprefix(NODE_PREFIX)
            keep = f"If the host is to stay the Node {other}, give its kubelet --hostname-override={other} instead."
            yield replace(finding, advice=f"{finding.advice} {keep}")
        else:
            yield finding


def _wrong_issuer(node: KubeletNode, pair: Pair, kind: str) -> Findings:
    if not pair.cert or not node.trusted:
        return
    if node.has_known_issuer(pair):
        return
    if node.cluster:
        trust = "the cluster's CA"
        if kind == "serving" and node.cluster.serving_bundle:
            trust = str(node.policy.kubelet_serving_bundle)
    elif (file := node.bundle_file or node.client_ca_file) and file.is_present:
        trust = file.path
    else:
        return  # With its bundle damaged, the node cannot tell which CA is right.
    yield certificates.wrong_issuer(pair.cert, pair.cert_file.path, trust)


def _bootstrap_problem(node: KubeletNode) -> str | None:
    if not node.bootstrap:
        return "it has no --bootstrap-kubeconfig"
    if node.bootstrap["problem"]:
        return node.bootstrap["problem"]
    if node.bootstrap["login"] == "none":
        return f"{node.bootstrap['path']} holds no credential"
    if node.bootstrap_answer and node.bootstrap_answer["status"] == 401:
        return f"the API server refuses the credential in {node.bootstrap['path']}"
    if node.bootstrap_answer and not node.bootstrap_answer["may_ask"]:
        return (
            f"{node.bootstrap_answer['user']}, of {node.bootstrap['path']}, may not create requests: no "
            "ClusterRoleBinding gives it the ClusterRole system:node-bootstrapper. kubeadm calls that binding "
            "kubeadm:kubelet-bootstrap"
        )
    return None


def _not_enrolled(node: KubeletNode, judged: Sequence[JudgedRequest]) -> Findings:
    lacking = [kind for kind in node.kinds if kind not in node.good_certificates]
    if not lacking:
        return
    # A kubelet needs its client certificate to ask for the other, so only the first kind counts.
    kind = lacking[0]
    if node.pair(kind).exists or node.stores[kind].form != "missing":
        return
    if _cannot_ask(node, kind):
        return  # bootstrap_missing or node_has_no_address says so.
    asked = requests.latest(judged, kind)
    if asked and asked.verdict != "issued":
        return
    waits = "no request of it waits" if node.records else "the cluster's requests were not read"
    yield found("not_enrolled", f"The kubelet has no {kind} certificate, and {waits}.", kind=kind)


def _cannot_ask(node: KubeletNode, kind: str) -> bool:
    if kind == "serving":
        return node.has_no_address
    return bool(_bootstrap_problem(node)) and not node.manages_itself


def _unexplained_refusal(node: KubeletNode) -> Findings:
    if node.handshake and node.handshake.client_certificate == "refused":
        yield authority.refused_client(node.handshake)
    elif node.handshake and node.handshake.client_certificate == "not_loaded":
        message = f"{node.pair('client').key.path} fits the certificate, but OpenSSL cannot load the pair."
        yield found("key_unusable", message, kind="client")


RULES: tuple[Callable[[KubeletNode], Findings], ...] = (
    ca_answer_unusable,
    server_certificate,
    authority_lifetimes,
    ca_bundle,
    cert_link_broken,
    kubeconfig_stale,
    pairs,
    *serving_rules.RULES,
    rotation_off,
    agent_cannot_write,
    bootstrap_missing,
    repair_cut_short,
)
