# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The faults of a kubelet as a server, which `kubectl logs`, `kubectl exec` and metrics depend on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .._model import certificate_rules as certificates
from .._model.findings import Finding, some
from .._model.pki import iso
from .catalogue import found
from .cluster import chain_of
from .evidence import KubeletNode
from .pair_rules import damage_and_dates, with_kind
from .pairs import has_alt_name, is_made_by_kubelet
from .startup import discard_self_signed_advice

Findings = Iterator[Finding]

_RESTART = "Then run `systemctl restart kubelet`."


def provided_serving_pair(node: KubeletNode) -> Findings:
    """Whoever gave the kubelet tlsCertFile chose its name and its CA, so neither is checked."""
    pair = node.own_serving
    if not pair:
        return
    if pair.exists:
        findings = damage_and_dates(node, pair, "serving")
    else:
        findings = [found("cert_damaged", f"{pair.cert_file.problem}.")]
    advice = f"Have the issuer of {pair.cert_file.path} replace it and its key, as a repair does not. {_RESTART}"
    for finding in findings:
        yield with_kind(replace(finding, advice=advice), "serving")


def self_signed_ends(node: KubeletNode) -> Findings:
    """The kubelet never renews it. Most clients do not verify it, so its end is no error."""
    cert = node.self_signed.cert
    if not cert or node.own_serving or "serving" in node.kinds:
        return
    what = f"The kubelet's own serving certificate in {node.self_signed.cert_file.path}"
    advice = f"{discard_self_signed_advice(node)} {_RESTART} With serverTLSBootstrap: true, it would renew itself."
    if not is_made_by_kubelet(cert):
        advice = "Have its issuer replace it, and restart the kubelet."
    for finding in certificates.dates(cert, what, node.now, warn_within=node.policy.warn_within):
        severity = "info" if finding.code == "cert_expiring" else "warning"
        yield with_kind(replace(finding, severity=severity, advice=advice), "serving")


def serves_old_cert(node: KubeletNode) -> Findings:
    pair = node.pair_served_by_address
    if node.served is None or not pair or pair.cert in node.served:
        return
    is_made_anew = pair == node.self_signed and not pair.exists
    if not is_made_anew and (pair.problem or not pair.cert or not pair.cert.is_valid_at(node.now)):
        return  # A restart would not help, and the files have findings of their own.
    path, advice = pair.cert_file.path, "Run the repair playbook, or `systemctl restart kubelet`."
    if not node.served:
        message = f"The kubelet presents no certificate, although {path} holds one."
        yield found("serves_old_cert", message, advice=advice, kind="serving", path=path)
        return
    [old] = node.served
    ends = "expired" if old.not_after < node.now else "ends"
    yield found(
        "serves_old_cert",
        f"The kubelet still presents a certificate that {ends} on {iso(old.not_after)}, and is no longer in {path}.",
        severity="warning" if old.is_valid_at(node.now) or node.serves_self_signed else "error",
        advice=advice,
        kind="serving",
        path=path,
        certificate=old.describe(),
    )


def node_has_no_address(node: KubeletNode) -> Findings:
    needs_serving = "serving" in node.kinds and not node.good_pair("serving")
    if needs_serving and node.has_no_address:
        message = f"The Node {node.name} lists no IP address, so its kubelet does not ask for a serving certificate."
        yield found("node_has_no_address", message, kind="serving")


def cert_lacks_address(node: KubeletNode) -> Findings:
    severity, advice = None, None
    if node.serves_own_file and node.own_serving:
        file = node.own_serving.cert_file
        advice = f"Reissue {file.path} with that address, and restart the kubelet."
    elif "serving" not in node.kinds:
        # Kubernetes' default is a self-signed certificate. Only a client that verifies it minds.
        file, severity = node.self_signed.cert_file, "info"
        advice = "The kubelet signed it itself. If a client must verify it, set serverTLSBootstrap: true."
    else:
        good = node.good_pair("serving")
        if not good:
            return
        file = good.cert_file
    if not file.first:
        return
    lacking = [address for address in node.ip_addresses if not has_alt_name(file.first, address)]
    if lacking:
        yield found(
            "cert_lacks_address",
            f"The Node has the address {some(lacking)}, which {file.path} lacks.",
            severity=severity,
            advice=advice,
            kind="serving",
            addresses=lacking,
        )


def refuses_api_server(node: KubeletNode) -> Findings:
    """A node cannot see the certificate with which the API server calls it, so this stays a warning."""
    problem = _client_ca_problem(node) if node.works else None
    if problem:
        message = f"{problem} It will refuse the API server's calls, and `kubectl logs` will ask for credentials."
        advice = f"Let clientCAFile hold the CA that signs the API server's --kubelet-client-certificate. {_RESTART}"
        yield found("config_invalid", message, severity="warning", advice=advice, kind="serving")


def _client_ca_problem(node: KubeletNode) -> str | None:
    if node.config["refuses_clients"]:
        return "The kubelet has no clientCAFile."
    if not node.client_ca_file or not node.client_ca or node.manages_itself:
        return None
    path = node.client_ca_file.path
    if all(ca.not_after < node.now for ca in node.client_ca):
        return f"The kubelet's clientCAFile, {path}, has expired."
    # A CA of its own may sign the API server's client certificate. One that only has the cluster CA's name does not.
    namesakes = [ca for ca in node.client_ca if any(ca.subject == issuer.subject for issuer in node.issuers)]
    signed = (node.leaf, node.pair("client").cert)
    if len(namesakes) == len(node.client_ca) and not any(chain_of(cert, namesakes, node.links) for cert in signed):
        return f"The kubelet's clientCAFile, {path}, holds a CA with the name of the cluster's, but another key."
    return None


RULES = (
    provided_serving_pair,
    self_signed_ends,
    serves_old_cert,
    node_has_no_address,
    cert_lacks_address,
    refuses_api_server,
)
