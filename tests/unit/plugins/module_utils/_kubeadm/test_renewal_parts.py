# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The arithmetic of the quorum, and what a new pair changes in a kubeconfig."""

from __future__ import annotations

import base64
import os
import time
from types import SimpleNamespace

import pytest
import yaml
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubeadm.components import Component, Endpoint
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubeadm.etcd import Etcd, Quorum
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubeadm.health import Health, keeps_exiting
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubeadm.kubeadm import Pair
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubeadm.kubeconfigs import copies_of, new_contents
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
        pod = {"metadata": {"name": name}, "spec": {"containers": [{"name": name, "command": command}]}}
        (home / f"manifests/{name}.yaml").write_text(yaml.safe_dump(pod))
    kubeconfig = {
        "clusters": [{"name": "c", "cluster": {"server": "https://lb", "certificate-authority-data": encoded(bundle)}}],
        "users": [{"name": "u", "user": user or embedded(OLD)}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "x",
    }
    (home / "admin.conf").write_text(yaml.safe_dump(kubeconfig))
    return find_layout(SimpleNamespace(manifests=f"{home}/manifests"))


def renewed(layout, copies=()):
    new = Pair(NEW.certificate_pem.encode(), pki.key_pem(NEW.key).encode())
    return new_contents(layout, layout.leaves["admin.conf"], new, list(copies))


@pytest.mark.parametrize(("components", "count"), [((), 0), (("etcd",), 3)])
def test_certificates_of_an_external_etcd_are_left_out(tmp_path, components, count):
    leaves = layout_with(tmp_path, *components).leaves
    assert len([name for name in leaves if "etcd" in name]) == count
    assert leaves["apiserver"].path == f"{tmp_path}/ssl/apiserver.crt"


@pytest.mark.parametrize(
    ("server", "is_service", "is_missed"),
    [("127.0.0.1", False, True), ("127.0.0.1", True, False), ("etcd.example.test", False, False)],
    ids=["moved out", "a service of this host", "on other hosts"],
)
def test_etcd_without_a_manifest_is_external_only_if_it_runs_elsewhere(
    tmp_path, monkeypatch, server, is_service, is_missed
):
    layout_with(tmp_path)
    with (tmp_path / "manifests/kube-apiserver.yaml").open("r+") as manifest:
        pod = yaml.safe_load(manifest)
        pod["spec"]["containers"][0]["command"].append(f"--etcd-servers=https://{server}:2379")
        manifest.seek(0)
        yaml.safe_dump(pod, manifest)
    (tmp_path / "ssl/etcd").mkdir()
    (tmp_path / "ssl/etcd/peer.crt").touch()
    monkeypatch.setattr(f"{find_layout.__module__}.etcd_runs_outside_pods", lambda: is_service)
    layout = find_layout(SimpleNamespace(manifests=f"{tmp_path}/manifests"))
    assert (bool(layout.problems), "etcd/peer" in layout.leaves) == (is_missed, is_missed)


def test_kubeconfig_keeps_its_other_cas_and_takes_an_extended_one(tmp_path):
    other, short = pki.new_authority("other"), pki.new_authority(days=(-800, 5), key=CA.key)
    [text] = list(renewed(layout_with(tmp_path, bundle=short.certificate_pem + other.certificate_pem)).values())
    document = yaml.safe_load(text)
    assert document["users"][0]["user"] == embedded(NEW)
    bundle = base64.b64decode(document["clusters"][0]["cluster"]["certificate-authority-data"]).decode()
    assert bundle == CA.certificate_pem + other.certificate_pem


def test_kubeconfig_that_names_a_file_has_that_renewed(tmp_path):
    (tmp_path / "admin.pem").write_text(OLD.pem)
    layout = layout_with(tmp_path, user={"client-certificate": "admin.pem", "client-key": "admin.pem"})
    assert renewed(layout) == {f"{tmp_path}/admin.pem": NEW.pem.encode()}


@pytest.mark.parametrize(("file", "is_read"), [("etcd.yml", True), ("10-store", True), (".etcd.yaml", False)])
def test_manifest_counts_under_any_name_that_the_kubelet_reads(tmp_path, file, is_read):
    layout_with(tmp_path, "etcd")
    (tmp_path / "manifests/etcd.yaml").rename(tmp_path / "manifests" / file)
    (tmp_path / "manifests/notes").write_text("spec: {")
    layout = find_layout(SimpleNamespace(manifests=f"{tmp_path}/manifests"))
    assert ("etcd/server" in layout.leaves, layout.problems) == (is_read, [])


def test_admin_conf_that_was_switched_to_another_context_is_renewed(tmp_path):
    layout = layout_with(tmp_path)
    document = yaml.safe_load((tmp_path / "admin.conf").read_text())
    document["contexts"][0]["name"] = "kubernetes-admin@c"
    document["contexts"].append({"name": "x", "context": {"cluster": "c", "user": "me"}})
    document["users"].append({"name": "me", "user": {"token": "mine"}})
    (tmp_path / "admin.conf").write_text(yaml.safe_dump(document))
    assert layout.leaves["admin.conf"].describe()
    [text] = list(renewed(layout).values())
    document["users"][0]["user"] = embedded(NEW)
    assert yaml.safe_load(text) == document


def test_copy_in_a_subfolder_follows_unless_it_has_changed_since_the_plan(tmp_path, monkeypatch):
    layout = layout_with(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SUDO_USER", raising=False)
    monkeypatch.setattr("pwd.getpwall", list)
    kept, changed, removed = paths = [tmp_path / ".kube/configs" / name for name in "abc"]
    kept.parent.mkdir(parents=True)
    for path in paths:
        path.write_text((tmp_path / "admin.conf").read_text())
    copies = copies_of(layout.leaves["admin.conf"])
    assert copies == list(map(str, paths))
    changed.write_text("another cluster")
    removed.unlink()
    assert list(renewed(layout, copies)) == [str(kept), f"{tmp_path}/admin.conf"]


@pytest.mark.parametrize(("issuer", "is_refused"), [(CA, True), (pki.new_authority("other"), False)])
def test_api_server_need_not_accept_an_administrator_from_another_ca(tmp_path, monkeypatch, issuer, is_refused):
    layout = layout_with(tmp_path, user=embedded(pki.issue(issuer, "admin")))
    (tmp_path / "ssl/apiserver-kubelet-client.crt").write_text(OLD.certificate_pem)
    session = SimpleNamespace(chain=[""], open=list, close=list, request=lambda *_: SimpleNamespace(status=401))
    monkeypatch.setattr(Endpoint, "session", lambda *_: session)
    problem = Health(layout, 1).malfunction("kube-apiserver")
    assert problem == (f"does not accept {tmp_path}/admin.conf" if is_refused else None)


@pytest.mark.parametrize(("health", "is_at_risk"), [("true", True), ("false", False)])
def test_working_member_is_not_stopped_while_the_others_are_unknown(tmp_path, monkeypatch, health, is_at_risk):
    answers = {"/health": f'{{"health": "{health}"}}', "/v3/cluster/member/list": '{"error": "timed out"}'}
    monkeypatch.setattr(Etcd, "_send", lambda _self, _endpoint, _method, path, _body=b"": answers[path])
    assert bool(Etcd(layout_with(tmp_path, "etcd"), 1).risk_of_stopping()) == is_at_risk


@pytest.mark.parametrize(
    ("ends", "is_crash_looping"),
    [
        pytest.param({"a/etcd/7.log": 0, "a/etcd/8.log": 300}, True, id="ended twice within minutes"),
        pytest.param({"a/etcd/7.log": 0, "a/etcd/8.log": 86400}, False, id="stopped after a day"),
        pytest.param({"a/etcd/7.log": 0, "b/etcd/0.log": 5}, False, id="replaced by a new pod"),
        pytest.param({}, False, id="no logs"),
    ],
)
def test_logs_tell_a_container_that_keeps_exiting(tmp_path, monkeypatch, ends, is_crash_looping):
    monkeypatch.setattr(f"{Health.__module__}._POD_LOGS", str(tmp_path))
    for name, end in ends.items():
        path = tmp_path / f"kube-system_etcd-cp1_{name}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        os.utime(path, (end, end))
    assert keeps_exiting("etcd") == is_crash_looping


def test_files_that_a_component_reads_at_its_start_are_sought_on_the_host(tmp_path):
    flags = {
        "client-ca-file": "/pki/ca.crt",
        "service-account-key-file": "/pki/sa.pub",
        "audit-policy-file": "/policy.yaml",
        "audit-log-path": "/pki/audit.log",
        "log-file": "/pki/log",
        "oidc-ca-file": "/pki-of-the-image/ca.crt",
        "encryption-provider-config": "/pki/made/by-an-init-container.yaml",
    }
    mounts = [
        {"name": "host", "mountPath": "/pki/"},
        {"name": "host", "mountPath": "/policy.yaml", "subPath": "empty.yaml"},
        {"name": "scratch", "mountPath": "/pki/made"},
    ]
    container = {"name": "api", "args": [f"--{name}={path}" for name, path in flags.items()], "volumeMounts": mounts}
    volumes = [{"name": "host", "hostPath": {"path": str(tmp_path)}}, {"name": "scratch", "emptyDir": {}}]
    (tmp_path / "api.yaml").write_text(yaml.safe_dump({"spec": {"containers": [container], "volumes": volumes}}))
    (tmp_path / "ca.crt").write_text(CA.certificate_pem)
    (tmp_path / "empty.yaml").touch()
    lost = Component.read("api", f"{tmp_path}/api.yaml").lost_inputs()
    assert lost == [f"{tmp_path}/empty.yaml", f"{tmp_path}/sa.pub"]


@pytest.mark.parametrize(("age", "untried"), [(60, ["policy"]), (-60, []), (None, [])])
def test_settings_that_are_newer_than_the_process_are_untried(tmp_path, monkeypatch, age, untried):
    flags = {"audit-policy-file": "/etc/policy", "kubeconfig": "/etc/login", "authentication-kubeconfig": "/etc/login"}
    for name in ("policy", "login"):
        (tmp_path / name).touch()
    monkeypatch.setattr(Component, "started", lambda self: age and time.time() - age)
    component = Component("api", "api.yaml", flags, "api", "kube-system", {"/etc": str(tmp_path)})
    assert component.untried_settings() == [f"{tmp_path}/{name}" for name in untried]
