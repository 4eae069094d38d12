# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What stands in the way of a renewal is named, and nothing is changed. No server runs, and one run meets all."""

from __future__ import annotations

import json
from types import SimpleNamespace

import pytest
from lab.breadth import THOROUGH
from lab.kubernetes import pki
from lab.kubernetes.cluster import BIN
from lab.kubernetes.plane import EXPIRED, HOME, installed_plane
from lab.playbooks import complaints

PKI = f"{HOME}/pki"


def wrap_kubeadm(node, before):
    node.write(
        "/bin/kubeadm", f'#!/bin/bash\nif [ "$1" = certs ]; then {before}; fi\nexec {BIN}/kubeadm "$@"\n', mode=0o755
    )


def cut_certificate(node):
    node.write(f"{PKI}/etcd/peer.crt", node.read(f"{PKI}/etcd/peer.crt")[:300])


def damaged_kubeconfig(node):
    node.write(f"{HOME}/scheduler.conf", "clusters: [\n")


def damaged_manifest(node):
    node.write(node.manifest("etcd"), "spec: {\n")


def manifest_moved_out(node):
    node.path(node.manifest("kube-apiserver")).rename(node.path(f"{HOME}/kube-apiserver.yaml"))


def etcds_manifest_moved_out(node):
    node.path(node.manifest("etcd")).rename(node.path(f"{HOME}/etcd.yaml"))


def runtime_is_gone(node):
    node.configure(containerRuntimeEndpoint="unix:///run/cri/gone.sock")


def no_crictl_and_a_fixed_uid(node):
    node.path("/bin/crictl").unlink()
    node.write(node.manifest("etcd"), node.read(node.manifest("etcd")).replace("metadata:", "metadata:\n  uid: a"))


def no_kubeadm(node):
    node.use_kubeadm(None)


def external_ca(node):
    node.path(f"{PKI}/ca.key").unlink()


def wrong_ca_key(node):
    node.write(f"{PKI}/etcd/ca.key", pki.key_pem(pki.new_key()))


def expired_ca(node):
    authority = pki.new_authority("etcd-ca", days=(-3651, -1), key=node.cluster.authorities["etcd/ca"].key)
    node.write(f"{PKI}/etcd/ca.crt", authority.certificate_pem)


def kubeadm_skips(node):
    wrap_kubeadm(node, "echo MISSING; exit 0")


def kubeadm_changes_key_type(node):
    wrap_kubeadm(node, 'sed -i s/ECDSA-P256/ECDSA-P384/ "${6#*=}"')


def kubeadm_changes_lifetime(node):
    wrap_kubeadm(node, 'sed -i s/31536000s/240h/ "${6#*=}"')


def file_is_a_mount_point(node):
    node.run_shell(f"mount --bind {HOME}/admin.conf {HOME}/admin.conf")


CASES = {
    cut_certificate: ("cert_damaged", f"{PKI}/etcd/peer.crt is unusable"),
    damaged_kubeconfig: ("cert_damaged", f"{HOME}/scheduler.conf"),
    damaged_manifest: ("config_invalid", "manifests/etcd.yaml"),
    manifest_moved_out: ("config_invalid", "has no manifest of kube-apiserver"),
    etcds_manifest_moved_out: ("config_invalid", "uses kubeadm's etcd on this node"),
    no_kubeadm: ("config_invalid", "kubeadm was not found"),
    external_ca: ("ca_key_missing", f"{PKI}/ca.key does not exist"),
    wrong_ca_key: ("key_unusable", f"{PKI}/etcd/ca.key is not the key"),
    expired_ca: ("control_plane_cert_expired", "kubeadm does not renew a CA"),
    kubeadm_skips: ("repair_failed", "it skipped the certificate (MISSING)"),
    kubeadm_changes_key_type: ("repair_failed", "from ECDSA-P256 to ECDSA-P384"),
    kubeadm_changes_lifetime: ("repair_failed", "10 days instead of 365"),
    file_is_a_mount_point: ("rehearsal_failed", f"{HOME}/admin.conf"),
}
if THOROUGH:
    CASES[runtime_is_gone] = ("rehearsal_failed", "`crictl ps` failed at unix:///run/cri/gone.sock")
    CASES[no_crictl_and_a_fixed_uid] = ("rehearsal_failed", "Install crictl")


def contents(node):
    paths = [*node.path(HOME).rglob("*"), *node.path("/var/lib/kubelet/pki").iterdir()]
    return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    with installed_plane(tmp_path_factory.mktemp("refusals"), len(CASES)) as (plane, fleet):
        nodes = dict(zip(CASES, plane.nodes, strict=True))
        for spoil, node in nodes.items():
            node.age(EXPIRED)
            plane.expire_kubelet(node)
            spoil(node)
        before = {spoil: contents(node) for spoil, node in nodes.items()}
        yield SimpleNamespace(nodes=nodes, before=before, outcome=fleet.run("renew_authority"))


@pytest.mark.parametrize("spoil", CASES, ids=lambda spoil: spoil.__name__)
def test_obstacle_is_named_and_nothing_is_changed(story, spoil):
    node, (code, words) = story.nodes[spoil], CASES[spoil]
    entry = story.outcome.report["hosts"][node.name]
    said = [each for each in (*entry["findings"], *entry["held"]) if each["code"] == code]
    assert words in json.dumps(said), entry
    assert (node.name in story.outcome.failed, entry["done"], complaints(story.outcome.output)) == (True, [], [])
    assert (contents(node), node.starts) == (story.before[spoil], 0)
    assert not list(node.path("/var/lib/kubelet").glob("nodecert-quarantine/*"))
