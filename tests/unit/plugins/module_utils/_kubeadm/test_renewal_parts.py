# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The arithmetic of the quorum, and what a new pair changes in a kubeconfig."""

from __future__ import annotations

import base64
from types import SimpleNamespace

import pytest
import yaml
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubeadm.etcd import Quorum
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubeadm.kubeadm import Pair
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubeadm.kubeconfigs import new_contents
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubeadm.layout import find_layout
from lab.kubernetes import pki
from lab.kubernetes.cluster import embedded, encoded

CA = pki.new_authority()
OLD, NEW = pki.issue(CA, "admin"), pki.issue(CA, "admin")


@pytest.mark.parametrize(
    ("size", "unhealthy", "is_at_risk"),
    [
        (1, 0, False),
        (2, 0, False),
        (3, 0, False),
        (3, 1, True),
        (4, 0, False),
        (4, 1, True),
        (5, 1, False),
        (5, 2, True),
    ],
)
def test_member_is_spared_only_if_a_majority_remains(size, unhealthy, is_at_risk):
    members = [f"cp{number}" for number in range(size)]
    assert bool(Quorum(members, members[:unhealthy]).risk) == is_at_risk


def layout_with(home, *components, user=None, bundle=CA.certificate_pem):
    (home / "manifests").mkdir()
    (home / "ssl").mkdir()
    (home / "ssl/ca.crt").write_text(CA.certificate_pem)
    for name in ("kube-apiserver", *components):
        command = [name, "--kubelet-client-certificate", f"{home}/ssl/apiserver-kubelet-client.crt"]
        pod = {"spec": {"containers": [{"name": name, "command": command}]}}
        (home / f"manifests/{name}.yaml").write_text(yaml.safe_dump(pod))
    kubeconfig = {
        "clusters": [{"name": "c", "cluster": {"server": "https://lb", "certificate-authority-data": encoded(bundle)}}],
        "users": [{"name": "u", "user": user or embedded(OLD)}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "x",
    }
    (home / "admin.conf").write_text(yaml.safe_dump(kubeconfig))
    return find_layout(SimpleNamespace(manifests=f"{home}/manifests"))


def renewed(layout):
    new = Pair(NEW.certificate_pem.encode(), pki.key_pem(NEW.key).encode())
    return new_contents(layout, layout.leaves["admin.conf"], new, [])


@pytest.mark.parametrize(("components", "count"), [((), 0), (("etcd",), 3)])
def test_certificates_of_an_external_etcd_are_left_out(tmp_path, components, count):
    leaves = layout_with(tmp_path, *components).leaves
    assert len([name for name in leaves if "etcd" in name]) == count
    assert leaves["apiserver"].path == f"{tmp_path}/ssl/apiserver.crt"


def test_kubeconfig_keeps_its_other_cas_and_takes_an_extended_one(tmp_path):
    other, short = pki.new_authority("other"), pki.new_authority(days=(-800, 5), key=CA.key)
    [text] = renewed(layout_with(tmp_path, bundle=short.certificate_pem + other.certificate_pem)).values()
    document = yaml.safe_load(text)
    assert document["users"][0]["user"] == embedded(NEW)
    bundle = base64.b64decode(document["clusters"][0]["cluster"]["certificate-authority-data"]).decode()
    assert bundle == CA.certificate_pem + other.certificate_pem


def test_kubeconfig_that_names_a_file_has_that_renewed(tmp_path):
    (tmp_path / "admin.pem").write_text(OLD.pem)
    layout = layout_with(tmp_path, user={"client-certificate": "admin.pem", "client-key": "admin.pem"})
    assert renewed(layout) == {f"{tmp_path}/admin.pem": NEW.pem.encode()}
