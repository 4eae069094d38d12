# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One node on the real containerd, with crictl and then without. The tests share it, and go in order."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from lab.kubernetes.containerd import ContainerdNode
from lab.kubernetes.plane import COMPONENTS, ENDING, EXPIRED, HOME, installed_plane
from lab.playbooks import prepare
from lab.processes import wait_until

pytestmark = pytest.mark.thorough

ANNOTATION = "nodecert.enrolment/restarted-at"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with installed_plane(tmp_path_factory.mktemp("containerd"), 1, ContainerdNode) as (plane, fleet):
        plane.start()
        yield plane, fleet


def pods_of(node):
    """All that is among the manifests, without the annotation."""
    pods = {path.name: yaml.safe_load(path.read_text()) for path in node.path(f"{HOME}/manifests").iterdir()}
    for pod in pods.values():
        pod["metadata"].setdefault("annotations", {}).pop(ANNOTATION, None)
    return pods


def test_containers_are_stopped_through_the_runtime_and_the_manifests_stay_as_they_are(lab):
    plane, fleet = lab
    [node] = plane.nodes
    node.age(ENDING)
    manifests, before = [node.read(node.manifest(name)) for name in COMPONENTS], node.processes()
    outcome = fleet.run("renew_authority")
    assert (outcome.returncode, outcome.codes("cp1")) == (0, []), outcome.output
    assert all(node.processes()[name] != before[name] for name in COMPONENTS)
    assert [node.read(node.manifest(name)) for name in COMPONENTS] == manifests


def test_run_that_is_killed_when_etcds_manifest_has_changed_is_finished_by_the_next(lab):
    plane, fleet = lab
    [node] = plane.nodes
    node.path("/bin/crictl").unlink()
    node.age(ENDING)
    pods, before = pods_of(node), node.processes()
    run = prepare("renew_authority", fleet.inventory(), scratch=fleet.folder)
    with ThreadPoolExecutor() as pool:
        pool.submit(run.run)
        wait_until(lambda: ANNOTATION in node.read(node.manifest("etcd")), what="etcd's restart", timeout=300)
        run.kill()
    outcome = fleet.run("renew_authority")
    assert (outcome.returncode, outcome.codes("cp1")) == (0, []), outcome.output
    assert all(node.processes()[name] != before[name] for name in COMPONENTS)
    assert pods_of(node) == pods
    plane.await_working()


def test_plane_whose_certificates_ended_while_it_ran_comes_back(lab):
    """The new kubelet has never reached the API server, so it would stop no pod for a changed manifest."""
    plane, fleet = lab
    [node] = plane.nodes
    pods, before = pods_of(node), node.processes()
    plane.expire_kubelet(node)
    node.systemctl("restart")
    node.age(EXPIRED)
    outcome = fleet.run("renew_authority")
    assert (outcome.returncode, outcome.codes("cp1")) == (0, []), outcome.output
    assert all(node.processes()[name] != before[name] for name in COMPONENTS)
    assert pods_of(node) == pods
    plane.await_working()


def test_kubelet_that_does_not_reach_its_api_server_is_not_counted_on_to_read_a_manifest(lab):
    plane, fleet = lab
    [node] = plane.nodes
    node.path("/bin/crictl").unlink(missing_ok=True)
    node.write(node.layout.kubeconfig, node.read(node.layout.kubeconfig).replace(plane.url, "https://127.0.0.1:1"))
    node.systemctl("restart")
    node.age(ENDING)
    files = node.files()
    outcome = fleet.run("renew_authority")
    assert (outcome.holds("cp1"), node.files()) == (["rehearsal_failed"], files), outcome.output
    assert "There is no crictl on this node" in outcome.output
