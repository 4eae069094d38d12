# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The faults of a kubelet, one function each. To add one, write its rule and list it in RULES."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._model import authority_rules as authority
from .._model import certificate_rules as certificates
from .._model.evidence import Offset
from .._model.findings import Finding, found, some
from .._model.pki import DAY, iso
from . import control_plane_rules, liveness_rules
from . import request_rules as requests
from .evidence import KubeletNode, Pair
from .verdicts import JudgedRequest

Findings = Iterator[Finding]

_ORDINARY_ANSWERS = (200, 201, 401, 403)
_ROTATION_POINT = 0.7
_FILE_FAULTS = ("cert_", "key_unusable", "not_enrolled", "kubeconfig_stale", "ca_bundle_", "kubelet_down")
_INSTALL_BUNDLE = "Run the repair playbook, which installs the CA of your own kubeconfig."
_RESTART = {
    "k3s": "Run `systemctl restart k3s-agent`, or k3s on a server. k3s renews its certificates when it starts.",
    "rke2": "Run `systemctl restart rke2-agent`, or rke2-server. RKE2 renews its certificates when it starts.",
}


def configuration(config: Mapping[str, Any]) -> Finding:
    """For a configuration that was found and is not ok."""
    message = f"{config['problem']}."
    if config["state"] in ("invalid", "missing"):
        return found("config_invalid", message)
    if config["state"] == "unknown":
        return found("evidence_incomplete", message, advice="Write the file as plain YAML or JSON, if you can.")
    advice = None if config["state"] == "unreadable" else "Put a regular file of a sane size in its place."
    return found("files_unreadable", message, advice=advice)


def diagnose(node: KubeletNode, judged: Sequence[JudgedRequest], offset: Offset) -> list[Finding]:
    closed = list(certificates.unreadable(*node.files))
    if closed:
        return closed
    findings = list(authority.connection(node.handshake, offset)) if node.handshake else []
    findings += (finding for rule in RULES for finding in rule(node))
    findings += _of_requests(node, judged)
    if not any(each.severity == "error" and each.evidence.get("kind", "client") == "client" for each in findings):
        findings += _unexplained_refusal(node)
    findings += liveness_rules.findings(node, findings)
    if node.starts_own_server:
        findings = control_plane_rules.explain_own_server(node, findings)
    findings += control_plane_rules.lifetimes(node)
    if node.manages_itself:
        advice = _RESTART[node.config["distribution"]]
        return [replace(each, advice=advice) if each.code.startswith(_FILE_FAULTS) else each for each in findings]
    return findings


def ca_answer_unusable(node: KubeletNode) -> Findings:
    if node.handshake and node.answer and node.answer["status"] not in _ORDINARY_ANSWERS:
        yield found("ca_answer_unusable", f"{node.handshake.address} answers with HTTP {node.answer['status']}.")


def server_name_mismatch(node: KubeletNode) -> Findings:
    if node.handshake and node.route and node.route["verifies"]:
        yield from authority.server_name(node.handshake, node.route["server_name"])


def authority_lifetimes(node: KubeletNode) -> Findings:
    yield from authority.expiries(node.leaf, node.issuers, node.now, node.policy.warn_within)


def ca_bundle(node: KubeletNode) -> Findings:
    file = node.bundle_file
    if file and not file.is_present:
        yield found("ca_bundle_damaged", f"{file.problem}.", advice=_INSTALL_BUNDLE, path=file.path)
    elif file and node.handshake and node.leaf and node.has_other_ca:
        changed = authority.ca_changed(node.handshake, node.leaf, file.path)
        yield replace(changed, advice=f"Make sure that the change is intended. {_INSTALL_BUNDLE}")
    elif file and node.cluster:
        outdated = authority.bundle_outdated(node.bundle, node.cluster.bundle, file.path, node.now)
        yield from (replace(each, advice=_INSTALL_BUNDLE) for each in outdated)


def cert_link_broken(node: KubeletNode) -> Findings:
    for kind in filter(node.uses_store, node.kinds):
        store, facts = node.stores[kind], {"kind": kind, "path": node.stores[kind].link}
        spare = node.spare(kind)
        beside = f", although {spare.cert_file.path} is good" if spare else ""
        if store.form == "dangling":
            message = f"{store.link} leads to {store.current.cert_file.path}, which does not exist{beside}."
            yield found("cert_link_broken", message, **facts)
        elif store.form == "missing" and spare:
            yield found("cert_link_broken", f"{store.link} does not exist{beside}.", **facts)
        elif store.form == "file" and (kind == "serving" or node.config["rotates_client"]):
            message = f"{store.link} is a regular file, so the kubelet cannot store its next certificate."
            yield found("cert_link_broken", message, severity="warning" if node.good_pair(kind) else "error", **facts)


def kubeconfig_stale(node: KubeletNode) -> Findings:
    good, path = "client" in node.kinds and node.good_pair("client"), node.kubeconfig["path"]
    if not good:
        return
    if node.kubeconfig["state"] == "missing":
        yield found(
            "kubeconfig_stale", f"{node.kubeconfig['problem']}, although {good.cert_file.path} is good.", path=path
        )
    elif node.own_client and not node.is_good(node.own_client):
        message = f"The certificate of {path} is of no use, although {good.cert_file.path} is good."
        yield found("kubeconfig_stale", message, path=path)


def pairs(node: KubeletNode) -> Findings:
    for kind in node.kinds:
        if kind == "serving" and node.serves_own_file:
            continue
        pair = node.good_pair(kind) or node.pair(kind)
        faults = [*certificates.wrong_name(pair.cert_file, node.user), *_wear(node, pair, kind)]
        if pair.cert and node.trusted and not node.has_known_issuer(pair) and _can_tell_issuer(node):
            trust = "the cluster's CA" if node.cluster else (node.bundle_file or node.client_ca_file).path
            if kind == "serving" and node.cluster and node.cluster.serving_bundle:
                trust = node.policy.kubelet_serving_bundle
            faults.append(certificates.wrong_issuer(pair.cert, pair.cert_file.path, trust))
        yield from (replace(each, evidence={**each.evidence, "kind": kind}) for each in faults)


def provided_serving_pair(node: KubeletNode) -> Findings:
    """Whoever gave the kubelet tlsCertFile chose its name and its CA."""
    pair = node.own_serving
    if not pair or not node.serves_own_file:
        return
    faults = _wear(node, pair, "serving") if pair.exists else [found("cert_damaged", f"{pair.cert_file.problem}.")]
    advice = "Replace the files of tlsCertFile and tlsPrivateKeyFile. The cluster did not issue this certificate."
    yield from (replace(each, advice=advice, evidence={**each.evidence, "kind": "serving"}) for each in faults)


def rotation_off(node: KubeletNode) -> Findings:
    cert = node.good_certificates.get("client")
    if not cert or node.config["rotates_client"] or node.manages_itself:
        return
    message = f"The client certificate ends on {iso(cert.not_after)}, and rotateCertificates is not true."
    misspelt = [key for key in node.config["misspelt"] if key.lower() == "rotatecertificates"]
    if misspelt:
        message += f" The configuration has {misspelt[0]}, which the kubelet ignores for its letter case."
    # A kubelet that rotates would have begun by now.
    is_overdue = node.now > cert.not_before + _ROTATION_POINT * (cert.not_after - cert.not_before)
    is_near = cert.not_after - node.now < max(node.policy.renew_within or 0, node.policy.warn_within or 0) * DAY
    yield found("rotation_off", message, severity="warning" if misspelt or is_overdue or is_near else "info")


def node_has_no_address(node: KubeletNode) -> Findings:
    if "serving" in node.kinds and node.has_no_address and not node.good_pair("serving"):
        message = f"The Node {node.name} lists no IP address, so its kubelet does not ask for a serving certificate."
        yield found("node_has_no_address", message, kind="serving")


def cert_lacks_address(node: KubeletNode) -> Findings:
    severity, advice = None, None
    if node.serves_own_file and node.own_serving:
        file = node.own_serving.cert_file
        advice = "Reissue the certificate in tlsCertFile with that address, and restart the kubelet."
    elif "serving" not in node.kinds:
        # It is Kubernetes' default, and only a client that verifies kubelets minds.
        file, severity = node.self_signed, "info"
        advice = "The kubelet signed it itself. If a client must verify it, set serverTLSBootstrap: true."
    elif good := node.good_pair("serving"):
        file = good.cert_file
    else:
        return
    lacking = [address for address in node.ip_addresses if file.first and not file.first.serves(address)]
    if lacking:
        message = f"The Node has the address {some(lacking)}, which {file.path} lacks."
        yield found("cert_lacks_address", message, severity=severity, advice=advice, kind="serving", addresses=lacking)


def bootstrap_missing(node: KubeletNode) -> Findings:
    if "client" not in node.kinds or node.good_pair("client") or node.manages_itself:
        return
    problem = _bootstrap_problem(node)
    if problem:
        yield found("bootstrap_missing", f"The kubelet needs a new client certificate, but {problem}.", kind="client")


def repair_cut_short(node: KubeletNode) -> Findings:
    """The files may be right by now, but a kubelet reads them only when it starts."""
    folder = node.quarantine["unfinished"]
    if folder:
        yield found("repair_failed", f"A repair of the kubelet was not finished. Its files are in {folder}.", kind=None)


def _wear(node: KubeletNode, pair: Pair, kind: str) -> list[Finding]:
    faults = list(certificates.pair(pair.cert_file, pair.key))
    if pair.cert_file.state == pair.key.state == "damaged" and pair.cert_file.path == pair.key.path:
        faults = [each for each in faults if each.code == "cert_damaged"]
    if pair.cert:
        what = f"The {kind} certificate in {pair.cert_file.path}"
        faults += certificates.dates(pair.cert, what, node.now, warn_within=node.policy.warn_within)
    return faults


def _can_tell_issuer(node: KubeletNode) -> bool:
    return bool(node.cluster) or not node.bundle_file or node.bundle_file.is_present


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


def _of_requests(node: KubeletNode, judged: Sequence[JudgedRequest]) -> Findings:
    held = node.good_certificates
    yield from requests.findings(judged, node.awaited_kinds, held)
    # Without a client certificate the kubelet cannot ask for the other, so only the first that is lacking counts.
    kind = next((kind for kind in node.kinds if kind not in held), None)
    if kind and not node.pair(kind).exists and node.stores[kind].form == "missing":
        asked = requests.latest(judged, kind)
        cannot_ask = kind == "client" and _bootstrap_problem(node) and not node.manages_itself
        cannot_ask = cannot_ask or (kind == "serving" and node.has_no_address)
        if not cannot_ask and (not asked or asked.verdict == "issued"):
            waits = "no request of it waits" if node.records else "the cluster's requests were not read"
            yield found("not_enrolled", f"The kubelet has no {kind} certificate, and {waits}.", kind=kind)


def _unexplained_refusal(node: KubeletNode) -> Findings:
    if node.handshake and node.handshake.client_certificate == "refused":
        yield authority.refused_client(node.handshake)
    elif node.handshake and node.handshake.client_certificate == "not_loaded":
        message = f"{node.pair('client').key.path} fits the certificate, but OpenSSL cannot load the pair."
        yield found("key_unusable", message, kind="client")


RULES: tuple[Callable[[KubeletNode], Findings], ...] = (
    ca_answer_unusable,
    server_name_mismatch,
    authority_lifetimes,
    ca_bundle,
    cert_link_broken,
    kubeconfig_stale,
    pairs,
    provided_serving_pair,
    rotation_off,
    node_has_no_address,
    cert_lacks_address,
    bootstrap_missing,
    repair_cut_short,
)
