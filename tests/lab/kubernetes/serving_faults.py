# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Faults of a kubelet as a server: its own pair, what it presents, and whom it lets in."""

from __future__ import annotations

from collections.abc import Callable

from ..processes import wait_until
from . import pki
from .nodes import CA_FILE, CLIENT_LINK, PKI, SERVING_LINK, Node
from .recipe import APPROVE, EXPIRED, MEND, RESTART, WORKS, provide_serving_pair, recipe

Later = Callable[[], object]


def _once_it_serves(node: Node, change: Later) -> Later:
    def later() -> None:
        wait_until(node.served_certificate, what=f"{node.name} to serve")
        change()

    return later


@recipe(WORKS, "serves_old_cert", steps=RESTART, serving_requests=False, explains="that expired on")
def expired_file_replaced_without_restart(node: Node) -> Later:
    provide_serving_pair(node, node.serving_pair(days=EXPIRED))
    return _once_it_serves(node, lambda: node.write("/etc/kubernetes/own.pem", node.serving_pair().pem))


@recipe(WORKS, "serves_old_cert", steps=RESTART, status="warning", explains="that ends on")
def stored_pair_replaced_without_restart(node: Node) -> Later:
    return _once_it_serves(node, lambda: node.store(SERVING_LINK, node.serving_pair().pem, date="2025-06-01-00-00-00"))


@recipe(WORKS, "serves_old_cert", status="warning", hold="rehearsal_failed")
def restart_would_load_a_bad_setting(node: Node) -> Later:
    replace_pair = stored_pair_replaced_without_restart(node)

    def later() -> None:
        replace_pair()
        node.configure(tlsMinVersion="1.2")

    return later


@recipe(WORKS, "serves_old_cert", status="warning", hold="rehearsal_failed")
def restart_would_meet_a_removed_flag(node: Node) -> Later:
    replace_pair = stored_pair_replaced_without_restart(node)

    def later() -> None:
        replace_pair()
        node.set_flags(network_plugin="cni")

    return later


@recipe(WORKS, "config_invalid", status="warning", explains="swap is on")
def forced_after_swap_was_turned_on(node: Node) -> Later:
    node.variables["nodecert_force_reenrol"] = True
    node.configure(failSwapOn=None)
    node.write("/etc/swaps", "Filename Type Size Used Priority\n")
    node.run_shell("mount --bind /etc/swaps /proc/swaps")
    return _once_it_serves(node, lambda: node.run_shell("echo '/swap.img file 1000 0 -2' >>/etc/swaps"))


@recipe(WORKS, "config_invalid", status="warning", explains="no container runtime listens")
def forced_after_runtimes_socket_was_lost(node: Node) -> Later:
    node.variables["nodecert_force_reenrol"] = True
    node.point("/etc/cri.sock", "/run/cri/cri.sock")
    node.configure(containerRuntimeEndpoint="unix:///etc/cri.sock")
    return _once_it_serves(node, node.path("/etc/cri.sock").unlink)


@recipe(WORKS, "serves_old_cert", status="healthy")
def old_certificate_is_accepted(node: Node) -> Later:
    node.variables["nodecert_ignore"] = ["serves_old_cert"]
    return stored_pair_replaced_without_restart(node)


@recipe(WORKS, "cert_expired", explains="own.pem")
def expired_file_beside_good_store(node: Node) -> None:
    """A client that dials its address gets the file."""
    provide_serving_pair(node, node.serving_pair(days=EXPIRED))


@recipe("Failed to listen and serve", "cert_damaged", explains="needs its tlsCertFile")
def lost_file_beside_good_store(node: Node) -> None:
    node.configure(tlsCertFile="/etc/kubernetes/own.pem", tlsPrivateKeyFile="/etc/kubernetes/own.pem")


@recipe(
    "unable to load bootstrap kubeconfig",
    *("ca_bundle_damaged", "cert_damaged", "key_unusable", "bootstrap_missing"),
    serving_requests=False,
    explains="needs its tlsCertFile",
)
def empty_pair_also_serves(node: Node) -> None:
    """Kubernetes issue 34956."""
    ca, cert, key = (f"/etc/kubernetes/ssl/{name}.pem" for name in ("ca", "worker", "worker-key"))
    for path in (ca, cert, key):
        node.write(path, "")
    node.remove(CLIENT_LINK)
    node.write_kubeconfig({"client-certificate": cert, "client-key": key}, {"certificate-authority": ca})
    node.configure(rotateCertificates=False, tlsCertFile=cert, tlsPrivateKeyFile=key)


def write_self_signed(node: Node, days: tuple[float, float] = (-1, 364)) -> None:
    authority = pki.new_authority(f"{node.name}-ca@1")
    pair = pki.issue(authority, f"{node.name}@1", organisations=[], alt_names=[node.name], days=days)
    node.write(f"{PKI}/kubelet.crt", pair.certificate_pem + authority.certificate_pem)
    node.write(f"{PKI}/kubelet.key", pki.key_pem(pair.key), mode=0o600)


@recipe(WORKS, "cert_expired", status="warning", serving_requests=False, explains="kubelet.crt")
def self_signed_expired(node: Node) -> None:
    write_self_signed(node, EXPIRED)


@recipe(WORKS, "cert_expired", serving_requests=False, explains="kubelet.crt")
def issued_pair_in_the_self_signed_place_expired(node: Node) -> None:
    """MicroK8s issue 5290. A self-signed one in its place would lack the address that the API server verifies."""
    pair = node.serving_pair(days=EXPIRED)
    node.write(f"{PKI}/kubelet.crt", pair.certificate_pem)
    node.write(f"{PKI}/kubelet.key", pki.key_pem(pair.key), mode=0o600)


@recipe("missing content for serving cert", steps=MEND, serving_requests=False, explains="self-signed pair")
def self_signed_empty(node: Node) -> None:
    write_self_signed(node)
    node.write(f"{PKI}/kubelet.crt", "")


@recipe("must be supplied as a pair", steps=MEND, serving_requests=False, explains="kubelet.key does not exist")
def self_signed_key_lost(node: Node) -> None:
    """Kubernetes issue 87558."""
    write_self_signed(node)
    node.path(f"{PKI}/kubelet.key").unlink()


@recipe(WORKS, "config_invalid", status="warning", serving_requests=False, explains="would not start again")
def forced_with_self_signed_emptied(node: Node) -> Later:
    node.variables["nodecert_force_reenrol"] = True
    return _once_it_serves(node, lambda: node.write(f"{PKI}/kubelet.key", ""))


@recipe(WORKS, "csr_pending", steps=APPROVE, asks=True)
def asks_without_an_ip_address(node: Node) -> None:
    node.remove(SERVING_LINK)
    node.set_flags(cloud_provider="external", node_ip=None, feature_gates="AllowDNSOnlyNodeCSR=true")
    node.alt_names = {node.name}


@recipe(WORKS, "config_invalid", status="warning", explains="but another key")
def client_ca_of_an_earlier_cluster(node: Node) -> None:
    node.write(CA_FILE, pki.new_authority().certificate_pem)


@recipe(WORKS, "config_invalid", status="warning", explains="has no clientCAFile")
def client_ca_not_set(node: Node) -> None:
    """Kubernetes issue 63128."""
    node.configure(authentication=None)
