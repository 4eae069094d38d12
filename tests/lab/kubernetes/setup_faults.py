# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Faults of a kubelet's name, its settings, its machine, and its API server's certificate."""

from __future__ import annotations

from collections.abc import Callable

from ..processes import wait_until
from . import pki
from .cluster import embedded
from .nodes import CA_FILE, CLIENT_LINK, PKI, Node
from .recipe import EXPIRED, FOLLOWS_LINK, NO_BOOTSTRAP, REENROL, WORKS, recipe, trusting

Later = Callable[[], object]


@recipe(WORKS, "config_invalid", status="warning", explains="the host's new name, other")
def host_renamed_while_running(node: Node) -> Later:
    node.variables["nodecert_name"] = ["other"]
    return lambda: node.run_shell("hostname other")


@recipe(WORKS, "config_invalid", status="warning", explains="would not start again")
def forced_after_host_was_renamed(node: Node) -> Later:
    node.variables["nodecert_force_reenrol"] = True
    return lambda: node.run_shell("hostname another")


@recipe("Unauthorized", "cert_wrong_name", "cert_damaged", "bootstrap_missing", hold="name_not_vouched")
def inventory_has_only_puppets_name(node: Node) -> None:
    """No certificate is signed for that name, which the kubelet would not take."""
    node.variables["nodecert_name"] = [f"{node.name}.example.test"]
    node.store(CLIENT_LINK, pki.issue(node.cluster.authority, "stray", alt_names=["stray"]).pem)


@recipe(WORKS, "cert_wrong_name", status="warning", serving_requests=False, explains="works with it")
def one_login_for_all_kubelets(node: Node) -> None:
    node.store(CLIENT_LINK, pki.issue(node.cluster.authority, "kubelet", organisations=["system:masters"]).pem)
    node.configure(rotateCertificates=False)


@recipe("Invalid value", "config_invalid", serving_requests=False, explains="cannot register")
def name_has_an_underscore(node: Node) -> None:
    node.set_flags(hostname_override="web_1")
    node.store(CLIENT_LINK, pki.issue(node.cluster.authority, "system:node:web_1").pem)


@recipe(WORKS, "agent_refuses", explains="there is no Node")
def node_was_deleted(node: Node) -> Later:
    def later() -> None:
        # A kubelet exits if its Node goes before it has made its CSINode.
        csi_node = f"/apis/storage.k8s.io/v1/csinodes/{node.name}"
        wait_until(lambda: node.cluster.exchange("GET", csi_node, None)[0] == 200, what="its CSINode")
        node.cluster.call("DELETE", f"/api/v1/nodes/{node.name}")

    return later


@recipe(None, "cert_expired", "bootstrap_missing")
def stopped_on_purpose(node: Node) -> None:
    node.store(CLIENT_LINK, node.client_pair(days=EXPIRED).pem)
    node.variables["nodecert_ignore"] = ["kubelet_down"]


@recipe(None, "cert_expired", "bootstrap_missing", steps=REENROL)
def stopped_for_longer_than_accepted(node: Node) -> None:
    node.store(CLIENT_LINK, node.client_pair(days=EXPIRED).pem)
    node.variables["nodecert_ignore"] = [{"code": "kubelet_down", "until": "2020-01-01"}]


@recipe("Unauthorized", "cert_damaged", "bootstrap_missing", steps=REENROL, explains="lacks clientAuth")
def client_certificate_is_a_servers(node: Node) -> None:
    node.store(CLIENT_LINK, node.serving_pair().pem)


@recipe(NO_BOOTSTRAP, "cert_expired", "bootstrap_missing", steps=REENROL)
def folder_above_is_a_link(node: Node) -> None:
    node.store(CLIENT_LINK, node.client_pair(days=EXPIRED).pem)
    node.move_behind_link("/var/lib/kubelet")


@recipe(WORKS, "agent_cannot_write", status="warning", explains="read-only")
def certificate_folder_is_read_only(node: Node) -> Later:
    return lambda: node.run_shell(f"mount --bind -o ro {PKI} {PKI}")


@recipe(WORKS, status="healthy")
def flags_have_relative_paths(node: Node) -> None:
    node.set_flags(config=node.layout.config.lstrip("/"), kubeconfig=node.layout.kubeconfig.lstrip("/"))


@recipe("Failed to listen and serve", explains="address already in use")
def logs_as_json_and_its_port_is_taken(node: Node) -> None:
    node.configure(logging={"format": "json"}, port=node.cluster.port)


@recipe("cannot unmarshal string", "config_invalid", explains="without quotes")
def switch_is_quoted(node: Node) -> None:
    node.configure(rotateCertificates="true")


@recipe("Failed to listen and serve", "config_invalid", serving_requests=False, explains="has only one")
def serving_file_without_its_key(node: Node) -> None:
    node.write("/etc/kubernetes/own.pem", node.serving_pair().pem)
    node.configure(tlsCertFile="/etc/kubernetes/own.pem")


@recipe("RotateKubeletServerCertificate", "config_invalid", explains="RotateKubeletServerCertificate")
def serving_requests_without_their_gate(node: Node) -> None:
    node.set_flags(feature_gates="RotateKubeletServerCertificate=false")


@recipe("insecure flag", "config_invalid", explains="insecure-skip-tls-verify")
def ca_beside_skipped_verification(node: Node) -> None:
    node.write_kubeconfig(FOLLOWS_LINK, {**trusting(node.cluster.authority), "insecure-skip-tls-verify": True})


@recipe("both specified", "config_invalid", explains="certificate-authority-data")
def ca_as_file_and_as_data(node: Node) -> None:
    node.write_kubeconfig(FOLLOWS_LINK, {**trusting(node.cluster.authority), "certificate-authority": CA_FILE})


@recipe("both specified", "config_invalid", explains="client-certificate-data")
def login_as_file_and_as_data(node: Node) -> None:
    node.write_kubeconfig({**FOLLOWS_LINK, **embedded(node.client_pair())})


@recipe("Unable to register node", "config_invalid", explains="speaks TLS")
def server_without_tls_scheme(node: Node) -> None:
    node.set_flags(bootstrap_kubeconfig=None)
    node.write_kubeconfig(FOLLOWS_LINK, {"server": node.cluster.url.replace("https", "http")})


@recipe(NO_BOOTSTRAP, "config_invalid", explains="does not begin with https://")
def server_without_any_scheme(node: Node) -> None:
    server = node.cluster.url.removeprefix("https://")
    node.write_kubeconfig(FOLLOWS_LINK, {"server": server, **trusting(node.cluster.authority)})


@recipe("Unable to register node", "config_invalid", explains="ends in a path")
def server_ends_in_a_path(node: Node) -> None:
    node.write_kubeconfig(FOLLOWS_LINK, {"server": f"{node.cluster.url}/api", **trusting(node.cluster.authority)})


@recipe(WORKS, "ca_changed", hold="rehearsal_failed")
def ca_and_settings_spoilt_while_running(node: Node) -> Later:
    def later() -> None:
        node.write_kubeconfig(FOLLOWS_LINK, trusting(pki.new_authority()))
        node.configure(maxPods="many")

    return later


def ask_for_server(node: Node, name: str) -> None:
    """The API server has a certificate for each name in ODD_SERVER_NAMES."""
    node.write_kubeconfig(FOLLOWS_LINK, {"tls-server-name": name, **trusting(node.cluster.authority)})


@recipe("legacy Common Name", "server_name_mismatch", explains="common name")
def server_has_only_a_common_name(node: Node) -> None:
    ask_for_server(node, "no-alt-name")


@recipe("incompatible key usage", "handshake_failed", explains="lacks serverAuth")
def server_has_a_clients_certificate(node: Node) -> None:
    ask_for_server(node, "client-only")


@recipe("insecure algorithm", "handshake_failed", explains="SHA-1")
def server_is_signed_with_sha1(node: Node) -> None:
    ask_for_server(node, "sha1")
