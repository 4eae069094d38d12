# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Faults of a kubelet's login, its requests and its way to the API server."""

from __future__ import annotations

import json
import os

from cryptography import x509

from ..playbooks import ROOT
from ..processes import free_port, wait_until

# The last two add their recipes.
from . import pki, serving_faults, setup_faults  # noqa: F401  # pylint: disable=unused-import
from .cluster import embedded, encoded
from .nodes import CA_FILE, CLIENT_LINK, OPENSHIFT, SERVING_LINK, Node
from .recipe import (
    APPROVE,
    EXPIRED,
    FOLLOWS_LINK,
    MEND,
    MEND_AND_SERVE,
    NO_BOOTSTRAP,
    RECIPES,
    REENROL,
    REENROL_AND_SERVE,
    WORKS,
    break_and_start,
    provide_serving_pair,
    recipe,
    trusting,
)

__all__ = ["RECIPES", "break_and_start"]


@recipe(WORKS, status="healthy")
def healthy(node: Node) -> None:
    """Its bootstrap file is gone, as after every `kubeadm join`."""


@recipe(WORKS, status="healthy", serving_requests=False)
def self_signed_serving(node: Node) -> None:
    """Without serverTLSBootstrap, the kubelet signs its own serving certificate."""


@recipe(None, explains="does not run")
def stopped(node: Node) -> None:
    """Nothing is wrong with its files."""


def log_in_by_plugin(node: Node, script: str) -> None:
    node.write("/bin/login", f"#!/bin/sh\n{script}\n", mode=0o755)
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "/usr/local/bin/login"}
    node.write_kubeconfig({"exec": plugin})
    node.configure(rotateCertificates=False)
    node.set_flags(bootstrap_kubeconfig=None)
    node.remove(CLIENT_LINK)


@recipe(WORKS, status="healthy")
def logs_in_by_exec_plugin(node: Node) -> None:
    pair = node.client_pair()
    status = {"clientCertificateData": pair.certificate_pem, "clientKeyData": pki.key_pem(pair.key)}
    credential = {"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": status}
    node.write("/etc/login.json", json.dumps(credential))
    log_in_by_plugin(node, "cat /etc/login.json")


@recipe("getting credentials", "agent_refuses", explains="exec plugin")
def exec_plugin_fails(node: Node) -> None:
    log_in_by_plugin(node, "exit 1")


@recipe("forbidden", "identity_rejected")
def certificate_lacks_the_nodes_group(node: Node) -> None:
    node.store(CLIENT_LINK, node.client_pair(organisations=[]).pem)


@recipe("unable to load client CA file", explains="There is /etc/kubernetes/ssl/ca.crt")
def client_ca_is_elsewhere(node: Node) -> None:
    node.write("/etc/kubernetes/ssl/ca.crt", node.read(CA_FILE))
    node.path(CA_FILE).unlink()


@recipe("proxyconnect", "ca_unreachable", explains="through the proxy 127.0.0.1:1")
def proxy_refuses(node: Node) -> None:
    """Go never takes a proxy to loopback, so the server gets the node's own address."""
    node.write_kubeconfig(FOLLOWS_LINK, {"server": f"https://{node.address}:6443", **trusting(node.cluster.authority)})
    node.set_environment(HTTPS_PROXY="http://127.0.0.1:1")


@recipe(
    WORKS, "cert_expiring", "rotation_off", status="warning", explains="RotateCertificates, which the kubelet ignores"
)
def rotation_misspelt(node: Node) -> None:
    node.configure(rotateCertificates=None, RotateCertificates=True)
    node.store(CLIENT_LINK, node.client_pair(days=(-362, 3)).pem)


@recipe(WORKS, "cert_expiring", "rotation_off", steps=REENROL, status="warning")
def rotation_off_and_due(node: Node) -> None:
    node.configure(rotateCertificates=False)
    node.store(CLIENT_LINK, node.client_pair(days=(-362, 3)).pem)
    node.variables["nodecert_renew_within"] = 30


@recipe(WORKS, steps=REENROL_AND_SERVE, status="healthy")
def key_has_leaked(node: Node) -> None:
    node.variables["nodecert_force_reenrol"] = True


@recipe(WORKS, status="healthy")
def drop_ins_mend_the_configuration(node: Node) -> None:
    """The later one lies in a subfolder, and the last sets another part of the same key."""
    head = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nauthentication:\n"
    # The kubelet's merge would turn the lab's empty list into the default.
    node.configure(
        authentication={"x509": {"clientCAFile": "/etc/kubernetes/none.crt"}}, enforceNodeAllocatable=["none"]
    )
    node.write("/etc/kubernetes/conf.d/10.conf", head + "  x509: {clientCAFile: /etc/kubernetes/wrong.crt}\n")
    node.write("/etc/kubernetes/conf.d/20/ca.conf", head + f"  x509: {{clientCAFile: {CA_FILE}}}\n")
    node.write("/etc/kubernetes/conf.d/30.conf", head + "  anonymous: {enabled: false}\n")
    node.set_flags(config_dir="/etc/kubernetes/conf.d")


@recipe(WORKS, status="healthy")
def serves_its_file_and_may_ask(node: Node) -> None:
    """With both tlsCertFile and serverTLSBootstrap."""
    node.remove(SERVING_LINK)
    provide_serving_pair(node, pki.issue(pki.new_authority("company"), node.name, alt_names=[node.name, node.address]))


@recipe(WORKS, "cert_lacks_address", status="warning", serving_requests=False)
def provided_serving_lacks_address(node: Node) -> None:
    provide_serving_pair(node, pki.issue(node.cluster.authority, node.name, alt_names=[node.name]))


@recipe(WORKS, "cert_lacks_address", "csr_pending", steps=APPROVE, asks=True)
def serving_lacks_address(node: Node) -> None:
    node.store(SERVING_LINK, pki.issue(node.cluster.authority, node.user, alt_names=[node.name]).pem)


@recipe(WORKS, "node_has_no_address")
def cloud_controller_is_missing(node: Node) -> None:
    node.remove(SERVING_LINK)
    node.set_flags(cloud_provider="external", node_ip=None)


@recipe("cannot create resource", "bootstrap_missing", steps=REENROL, explains="system:node-bootstrapper")
def bootstrap_user_may_not_ask(node: Node) -> None:
    node.remove(CLIENT_LINK)
    login = embedded(pki.issue(node.cluster.authority, "kubelet-bootstrap", organisations=[]))
    node.write(node.layout.bootstrap, node.cluster.kubeconfig_text(login), mode=0o600)


@recipe(NO_BOOTSTRAP, "kubeconfig_stale", steps=MEND, explains="kubelet.conf is empty")
def kubeconfig_empty(node: Node) -> None:
    node.write(node.layout.kubeconfig, "", mode=0o600)


@recipe(WORKS, "control_plane_cert_expired", "control_plane_cert_expiring", explains="scheduler.conf")
def control_plane_certificates_end(node: Node) -> None:
    authority = node.cluster.authority
    node.write("/etc/kubernetes/pki/etcd/server.crt", pki.issue(authority, "etcd", days=(-355, 10)).certificate_pem)
    scheduler = embedded(pki.issue(authority, "system:kube-scheduler", days=EXPIRED))
    node.write("/etc/kubernetes/scheduler.conf", node.cluster.kubeconfig_text(scheduler), mode=0o600)


@recipe(WORKS, "csr_pending", steps=APPROVE, status="warning", asks=True)
def renewal_waits(node: Node) -> None:
    """A kubelet whose kubeconfig embeds a valid pair asks at once for one that it can rotate."""
    node.write_kubeconfig(embedded(node.client_pair()))
    node.remove(CLIENT_LINK)


@recipe(WORKS, "cert_expiring", "csr_pending", steps=APPROVE, status="warning", asks=True)
def expiring(node: Node) -> None:
    node.store(CLIENT_LINK, node.client_pair(days=(-355, 10)).pem)


@recipe(NO_BOOTSTRAP, "cert_expired", "bootstrap_missing", steps=REENROL)
def expired(node: Node) -> None:
    """Its client certificate ran out, and the bootstrap file is long gone."""
    node.store(CLIENT_LINK, node.client_pair(days=EXPIRED).pem)


@recipe(NO_BOOTSTRAP, "cert_expired", "bootstrap_missing", steps=REENROL_AND_SERVE, layout=OPENSHIFT)
def both_expired(node: Node) -> None:
    """It was switched off for longer than either certificate lasted."""
    expired(node)
    node.store(SERVING_LINK, node.serving_pair(days=EXPIRED).pem)


@recipe(None, "cert_expired", "bootstrap_missing", steps=REENROL)
def expired_with_oldest_python(node: Node) -> None:
    expired(node)
    node.write_interpreter(python=str(ROOT / ".tools" / "python-3.8" / "bin" / "python"))


@recipe("Unauthorized", "cert_expired", "bootstrap_missing", steps=REENROL)
def expired_with_dead_token(node: Node) -> None:
    expired(node)
    node.write_bootstrap("abcdef.0123456789abcdef")


@recipe("Unauthorized", "cert_not_yet_valid", "bootstrap_missing", steps=REENROL)
def not_yet_valid(node: Node) -> None:
    node.store(CLIENT_LINK, node.client_pair(days=(1, 365)).pem)


@recipe("private key does not match public key", "cert_key_mismatch", steps=REENROL)
def key_mismatch(node: Node) -> None:
    node.store(CLIENT_LINK, node.client_pair().certificate_pem + pki.key_pem(pki.new_key()))
    node.write_bootstrap(node.cluster.bootstrap_token)


@recipe("PEM", "key_unusable", "bootstrap_missing", steps=REENROL)
def key_lost(node: Node) -> None:
    node.store(CLIENT_LINK, node.client_pair().certificate_pem)


@recipe("failed to find any PEM data", "cert_damaged", steps=REENROL)
def empty_pair(node: Node) -> None:
    node.store(CLIENT_LINK, "")
    node.write_bootstrap(node.cluster.bootstrap_token)


@recipe("Unauthorized", "cert_wrong_issuer", "bootstrap_missing", steps=REENROL)
def other_issuer(node: Node) -> None:
    node.store(CLIENT_LINK, pki.issue(pki.new_authority(), node.user).pem)


@recipe("node 'template' cannot read 'cloned'", "cert_wrong_name", "bootstrap_missing", steps=REENROL)
def cloned(node: Node) -> None:
    node.store(CLIENT_LINK, pki.issue(node.cluster.authority, "system:node:template").pem)


@recipe(NO_BOOTSTRAP, "cert_link_broken", steps=MEND)
def link_dangles_beside_good_pair(node: Node) -> None:
    node.point(CLIENT_LINK, CLIENT_LINK.replace("current", "2025-06-01-00-00-00"))


@recipe(NO_BOOTSTRAP, "cert_link_broken", "bootstrap_missing", steps=REENROL)
def link_dangles(node: Node) -> None:
    node.path(os.readlink(node.path(CLIENT_LINK))).unlink()


@recipe(WORKS, "cert_link_broken", steps=MEND, status="warning")
def link_became_a_file(node: Node) -> None:
    node.write(CLIENT_LINK, node.read(CLIENT_LINK), mode=0o600)


@recipe(NO_BOOTSTRAP, "kubeconfig_stale", steps=MEND)
def kubeconfig_embeds_expired_pair(node: Node) -> None:
    node.write_kubeconfig(embedded(node.client_pair(days=EXPIRED)))


@recipe(NO_BOOTSTRAP, "kubeconfig_stale", steps=MEND)
def kubeconfig_lost(node: Node) -> None:
    node.path(node.layout.kubeconfig).unlink()


@recipe("Attempting to register node", "csr_pending", steps=REENROL_AND_SERVE, asks=True)
def new_and_waiting(node: Node) -> None:
    """It asks with the bootstrap token, and nothing approves."""
    node.path(node.layout.kubeconfig).unlink()
    node.remove(CLIENT_LINK)
    node.remove(SERVING_LINK)
    node.write_bootstrap(node.cluster.bootstrap_token)


@recipe("unknown authority", "ca_changed", "cert_wrong_issuer", "bootstrap_missing", steps=REENROL_AND_SERVE)
def ca_replaced(node: Node) -> None:
    old = pki.new_authority()
    node.write_kubeconfig(FOLLOWS_LINK, trusting(old))
    node.write(CA_FILE, old.certificate_pem)
    node.store(CLIENT_LINK, pki.issue(old, node.user).pem)
    node.store(SERVING_LINK, pki.issue(old, node.user, alt_names=[node.name, node.address]).pem)


@recipe("unknown authority", "ca_changed", steps=MEND)
def trusts_other_ca(node: Node) -> None:
    node.write_kubeconfig(FOLLOWS_LINK, trusting(pki.new_authority()))


@recipe("certificate has expired", "ca_bundle_outdated", steps=MEND)
def ca_copy_expired(node: Node) -> None:
    """The CA was extended with its old key, and the node was not told."""
    node.write_kubeconfig(FOLLOWS_LINK, trusting(pki.new_authority(days=(-800, -2), key=node.cluster.authority.key)))


@recipe("unable to parse bytes as PEM", "ca_bundle_damaged", steps=MEND)
def bundle_cut(node: Node) -> None:
    cut = node.cluster.authority.certificate_pem[:200]
    node.write_kubeconfig(FOLLOWS_LINK, {"certificate-authority-data": encoded(cut)})


@recipe(WORKS, "cert_expired", "csr_pending", steps=APPROVE, asks=True)
def serving_expired(node: Node) -> None:
    node.store(SERVING_LINK, node.serving_pair(days=EXPIRED).pem)


@recipe("private key does not match public key", "cert_key_mismatch", steps=MEND_AND_SERVE)
def serving_key_mismatch(node: Node) -> None:
    node.store(SERVING_LINK, node.serving_pair().certificate_pem + pki.key_pem(pki.new_key()))


@recipe(WORKS, "cert_wrong_issuer", steps=MEND_AND_SERVE)
def serving_other_issuer(node: Node) -> None:
    """The cluster has just signed another node's with its own CA."""
    node.cluster.issue(node.cluster.ask_as_node("witness", "witness"))
    node.store(SERVING_LINK, pki.issue(pki.new_authority(), node.user, alt_names=[node.name, node.address]).pem)


@recipe(None, "cert_link_broken", steps=MEND)
def serving_link_dangles(node: Node) -> None:
    node.point(SERVING_LINK, SERVING_LINK.replace("current", "2025-06-01-00-00-00"))


@recipe(None, "not_enrolled", steps=("quarantine", "restart", "approve", "prove"))
def never_asked_to_serve(node: Node) -> None:
    node.remove(SERVING_LINK)


@recipe(None, "cert_expired", serving_requests=False)
def provided_serving_expired(node: Node) -> None:
    node.write("/etc/kubernetes/own.pem", node.serving_pair(days=EXPIRED).pem)
    node.set_flags(tls_cert_file="/etc/kubernetes/own.pem", tls_private_key_file="/etc/kubernetes/own.pem")


@recipe(WORKS, "csr_unknown_address", asks=True)
def address_not_vouched(node: Node) -> None:
    node.remove(SERVING_LINK)
    node.variables["nodecert_addresses"] = []


@recipe(None, "csr_denied")
def request_denied(node: Node) -> None:
    node.remove(SERVING_LINK)
    node.cluster.decide(node.cluster.ask_as_node(node.name, node.name, node.address), "Denied")


@recipe(None, "csr_not_issued")
def signer_failed_request(node: Node) -> None:
    node.remove(SERVING_LINK)
    request = node.cluster.ask_as_node(node.name, x509.RFC822Name("kubelet@example.test"))
    node.cluster.decide(request)
    wait_until(lambda: node.cluster.state(request) == "Failed", what="the signer")


@recipe(WORKS, "csr_refused", status="warning")
def stranger_asks_in_its_name(node: Node) -> None:
    request = pki.request_pem(node.user, alt_names=[node.name])
    node.cluster.submit(request, user="system:bootstrap:abcdef", group="system:bootstrappers")


@recipe(None, "cert_expired", "bootstrap_missing", hold="name_not_vouched")
def claims_other_name(node: Node) -> None:
    node.set_flags(hostname_override="control-plane-1")
    node.store(CLIENT_LINK, pki.issue(node.cluster.authority, "system:node:control-plane-1", days=EXPIRED).pem)
    node.store(SERVING_LINK, pki.issue(node.cluster.authority, "system:node:control-plane-1", alt_names=["c"]).pem)


@recipe(None, "cert_expired", "csr_denied", hold="revoked_on_purpose")
def enrolment_denied(node: Node) -> None:
    expired(node)
    node.write_bootstrap(node.cluster.bootstrap_token)
    node.cluster.decide(node.cluster.ask_with_token(node.name), "Denied")


@recipe(None, "ca_unreachable", "cert_expired", "bootstrap_missing")
def server_gone(node: Node) -> None:
    expired(node)
    server = {"server": f"https://127.0.0.1:{free_port()}"}
    node.write_kubeconfig(FOLLOWS_LINK, {**server, **trusting(node.cluster.authority)})


@recipe(None, "handshake_failed")
def server_speaks_no_tls(node: Node) -> None:
    server = {"server": f"https://127.0.0.1:{node.cluster.etcd_port}"}
    node.write_kubeconfig(FOLLOWS_LINK, {**server, **trusting(node.cluster.authority)})


@recipe("is valid for kubernetes, not api.example.test", "server_name_mismatch")
def other_server_name(node: Node) -> None:
    node.write_kubeconfig(FOLLOWS_LINK, {"tls-server-name": "api.example.test", **trusting(node.cluster.authority)})


@recipe("error loading config file", "config_invalid")
def kubeconfig_garbled(node: Node) -> None:
    node.write(node.layout.kubeconfig, "apiVersion: v1\nkind: Config\nclusters: [\n")


@recipe(None, "files_unreadable", status="unknown")
def pair_is_a_fifo(node: Node) -> None:
    node.remove(CLIENT_LINK)
    os.mkfifo(node.path(CLIENT_LINK))


@recipe(None, "files_unreadable", status="unknown")
def kubeconfig_is_huge(node: Node) -> None:
    os.truncate(node.path(node.layout.kubeconfig), 2**31)


@recipe(None, "files_unreadable", status="unknown")
def login_is_not_root(node: Node) -> None:
    node.write_interpreter("setpriv", "--reuid=1", "--regid=1", "--clear-groups", "env", "HOME=/tmp")
    node.variables["ansible_remote_tmp"] = "/run/ansible"


@recipe(WORKS, "clock_skew", status="warning")
def clock_behind(node: Node) -> None:
    node.clock.offset = -900


@recipe(None, "clock_skew")
def clock_years_ahead(node: Node) -> None:
    """Its certificate only seems to have expired."""
    node.clock.offset = 500 * 86400
