# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a restart changes in a manifest, and what it makes of crictl's output."""

from __future__ import annotations

import json

import pytest
import yaml
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubeadm.components import Component
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubeadm.restarts import (
    ANNOTATION,
    ByManifest,
    ByRuntime,
    annotated,
)
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import programs
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.folders import RepairError

PLAIN = "kind: Pod\nmetadata:\n  name: etcd\n  namespace: kube-system\nspec:\n  containers:\n  - name: etcd\n"
WITH_OTHERS = PLAIN.replace("  name: etcd\n", "  annotations:\n    url: https://a\n  name: etcd\n", 1)
FORMS = {
    "plain": PLAIN,
    "with other annotations": WITH_OTHERS,
    "with comments": "# Mine\n" + WITH_OTHERS.replace(":\n", ": # one\n\n# two\n"),
    "indented by four": PLAIN.replace("  ", "    ").replace("- ", "-   "),
    "saved on Windows": "\ufeff" + WITH_OTHERS.replace("\n", "\r\n"),
    "JSON": json.dumps(yaml.safe_load(WITH_OTHERS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_manifest_gains_one_annotation_and_keeps_all_else(form):
    changed = annotated(annotated(FORMS[form].encode(), "first"), "second")
    wanted = yaml.safe_load(FORMS[form])
    wanted["metadata"].setdefault("annotations", {})[ANNOTATION] = "second"
    assert yaml.safe_load(changed) == wanted
    assert form == "JSON" or set(FORMS[form].encode().split(b"\n")) <= set(changed.split(b"\n"))


@pytest.mark.parametrize("metadata", ["metadata: {name: etcd}\n", "metadata:\n  uid: fixed\n", "metadata: {\n"])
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
