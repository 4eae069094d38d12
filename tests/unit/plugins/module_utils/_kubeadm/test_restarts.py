# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a restart changes in a manifest, and what it makes of crictl's output."""

from __future__ import annotations

import errno
import json
import os
import re
import time

import pytest
import yaml
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubeadm.components import Component
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubeadm.restarts import (
    ANNOTATION,
    ByManifest,
    ByRuntime,
    annotated,
    clear_leftovers,
)
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import folders, programs
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.folders import RepairError

PLAIN = "kind: Pod\nmetadata:\n  name: etcd\n  namespace: kube-system\nspec:\n  containers:\n  - name: etcd\n"
WITH_OTHERS = PLAIN.replace("  name: etcd\n", "  annotations:\n    url: https://a\n  name: etcd\n", 1)
FORMS = {
    "plain": PLAIN,
    "with other annotations": WITH_OTHERS,
    "with comments": "# Mine\n" + WITH_OTHERS.replace(":\n", ": # one\n\n# two\n"),
    "indented by four": PLAIN.replace("  ", "    ").replace("- ", "-   "),
    "saved on Windows": "\ufeff" + WITH_OTHERS.replace("\n", "\r\n"),
    "with the annotation in a comment": f"# {ANNOTATION}: is Ansible's\n{PLAIN}",
    "with the annotation in other quotes": WITH_OTHERS.replace("url: https://a", f"'{ANNOTATION}': 'earlier'"),
    **{
        f"annotations:{empty}": PLAIN.replace("metadata:\n", f"metadata:\n  annotations:{empty}\n")
        for empty in ("", " {}", " null", " ~ # none")
    },
    "metadata in braces": "metadata: {name: etcd}\n",
    "all in braces, with an octal mode": "{metadata: {name: etcd}, spec: {volumes: [{defaultMode: 0644}]}}\n",
    "JSON": json.dumps(yaml.safe_load(PLAIN)),
    "JSON with other annotations": json.dumps(yaml.safe_load(WITH_OTHERS), indent=4).replace("\n", "\r\n"),
    "JSON with empty annotations": '{"metadata":{"annotations":{ },"name":"etcd"}}',
    "JSON with null annotations": '{"metadata":{"annotations":null,"name":"etcd"}}',
}


@pytest.mark.parametrize("form", FORMS)
def test_manifest_gains_one_annotation_and_keeps_all_else(form):
    changed = annotated(annotated(FORMS[form].encode(), "first"), "second")
    wanted = yaml.safe_load(FORMS[form])
    wanted["metadata"]["annotations"] = {**(wanted["metadata"].get("annotations") or {}), ANNOTATION: "second"}
    assert yaml.safe_load(changed) == wanted
    assert not form.startswith("JSON") or json.loads(changed) == wanted
    lost = set(FORMS[form].encode().split(b"\n")) - set(changed.split(b"\n"))
    assert not [line for line in lost if not re.search(rb"annotations|metadata.*\{|earlier", line)]


@pytest.mark.parametrize("metadata", ["kind: Pod\n", "metadata:\n  uid: fixed\n", "metadata: {\n"])
def test_manifest_that_would_not_become_a_new_pod_is_refused(metadata):
    assert annotated(metadata.encode(), "now") is None


@pytest.fixture
def etcd(tmp_path, monkeypatch):
    (tmp_path / "etcd.yaml").write_text(PLAIN)
    monkeypatch.setattr(Component, "processes", lambda self: {"/proc/0"})
    return Component.read("etcd", f"{tmp_path}/etcd.yaml")


def test_manifest_is_put_back_if_the_kubelet_ignores_it_and_nothing_is_left_beside_it(etcd, tmp_path):
    (tmp_path / ".nodecert-manifest").write_text("from a run that was killed")
    with pytest.raises(RepairError, match="has not stopped etcd"):
        ByManifest(wait=0).restart([etcd])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"etcd.yaml": PLAIN}


def test_edit_that_is_made_during_the_wait_is_not_undone(etcd, tmp_path, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: (tmp_path / "etcd.yaml").write_text(WITH_OTHERS))
    with pytest.raises(RepairError, match="changed by somebody else"):
        ByManifest(wait=0.2).restart([etcd])
    assert (tmp_path / "etcd.yaml").read_text() == WITH_OTHERS


@pytest.mark.parametrize("name", ["etcd.yaml.bak", "etcd.yaml~", "a-copy"])
def test_second_manifest_of_the_same_pod_is_refused(etcd, tmp_path, name):
    (tmp_path / name).write_text(WITH_OTHERS)
    with pytest.raises(RepairError, match=f"is also in {tmp_path}/{name}") as refusal:
        ByManifest(wait=0).check([etcd])
    assert refusal.value.hold == "rehearsal_failed"


def test_rehearsal_passes_other_files_and_changes_none(etcd, tmp_path):
    others = {".etcd.yaml.swp": PLAIN, "events.yaml": PLAIN.replace("etcd", "etcd-events", 1), "notes": "a: {"}
    for name, content in others.items():
        (tmp_path / name).write_text(content)
    ByManifest(wait=0).check([etcd])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"etcd.yaml": PLAIN, **others}


def test_manifest_that_cannot_be_replaced_is_refused_beforehand(etcd, tmp_path, monkeypatch):
    def rename_onto_a_mount_point(*names, **places):
        raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))

    monkeypatch.setattr(os, "rename", rename_onto_a_mount_point)
    with pytest.raises(RepairError, match="mount point") as refusal:
        ByManifest(wait=0).check([etcd])
    assert (refusal.value.hold, os.listdir(tmp_path)) == ("rehearsal_failed", ["etcd.yaml"])


def test_linked_manifest_is_followed_only_if_root_or_the_login_made_the_link(etcd, tmp_path, monkeypatch):
    (tmp_path / ".kept").mkdir()
    (tmp_path / "etcd.yaml").symlink_to((tmp_path / "etcd.yaml").rename(tmp_path / ".kept/etcd.yaml"))
    ByManifest(wait=0).check([etcd])
    assert (tmp_path / "etcd.yaml").is_symlink()
    monkeypatch.setattr(folders, "_is_trusted", lambda link: False)
    with pytest.raises(RepairError, match="a link that another user made"):
        ByManifest(wait=0).check([etcd])


def test_staged_manifest_of_a_killed_run_is_cleared(etcd, tmp_path):
    (tmp_path / ".nodecert-manifest").write_text(PLAIN)
    clear_leftovers([etcd])
    assert os.listdir(tmp_path) == ["etcd.yaml"]


def test_only_the_container_of_the_static_pod_is_stopped_whatever_else_crictl_says(etcd, monkeypatch):
    calls, container = [], "0123456789abcdef" * 4
    said = f'time="now" level=warning msg="Config does not exist"\n{container}\n'
    monkeypatch.setattr(programs, "run", lambda *words, timeout: calls.append(words) or programs.Output(True, said))
    ByRuntime("unix:///run/cri.sock", "cp1", timeout=10).restart([etcd])
    listing, stop = calls
    assert "--label=io.kubernetes.pod.name=etcd-cp1" in listing
    assert stop[-3:] == ("stop", "--timeout=5", container)


def test_component_that_the_runtime_does_not_know_is_refused(etcd, monkeypatch):
    monkeypatch.setattr(programs, "run", lambda *words, timeout: programs.Output(True, ""))
    with pytest.raises(RepairError, match="no such container in the pod kube-system/etcd-cp1"):
        ByRuntime("unix:///run/cri.sock", "cp1", timeout=10).check([etcd])
