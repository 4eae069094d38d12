# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One control plane node, from the morning on which all had ended to a renewal by hand.

The tests share the plane and go in order: each begins with what the one before has left.
"""

from __future__ import annotations

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from lab.kubernetes.cluster import BIN, embedded
from lab.kubernetes.nodes import CLIENT_LINK
from lab.kubernetes.plane import COMPONENTS, ENDING, EXPIRED, HOME, OLD_KUBEADM, installed_plane, profile_of
from lab.playbooks import complaints, prepare
from lab.processes import wait_until

ADMIN = f"{HOME}/admin.conf"
ROOTS, ALICES, OTHER = (
    f"/var/lib/home/{each}" for each in ("root/.kube/config", "alice/.kube/lab", "alice/.kube/config")
)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with installed_plane(tmp_path_factory.mktemp("one")) as (plane, fleet):
        yield plane, fleet


def findings(outcome, code):
    return [each for each in outcome.report["hosts"]["cp1"]["findings"] if each["code"] == code]


def test_cluster_whose_certificates_all_ended_comes_back_without_a_kubeconfig(lab):
    plane, fleet = lab
    [node] = plane.nodes
    worker = fleet.add("worker", serving_requests=False)
    for each in (node, worker):
        plane.expire_kubelet(each)
        each.systemctl("start")
    node.age(EXPIRED)
    old, manifests = node.certificates(), {name: node.read(node.manifest(name)) for name in COMPONENTS}
    node.write(ROOTS, node.read(ADMIN), mode=0o600)
    node.write(
        ALICES, "# Mine\r\n" + node.read(ADMIN).replace("kubernetes-admin", "me").replace("\n", "\r\n"), mode=0o640
    )
    node.write(OTHER, re.sub("client-key-data: .*", "token: hers", node.read(ADMIN)))
    other = node.read(OTHER)

    hosts = fleet.inventory()
    hosts["cp1"]["nodecert_kubeconfig"] = fleet.folder / "none"
    outcome = prepare("renew_authority", hosts, "-vvv", "--forks=1", scratch=fleet.folder).run()

    assert (outcome.returncode, complaints(outcome.output)) == (0, []), outcome.output
    assert outcome.report["hosts"]["cp1"]["status"] == "healthy"
    plane.await_working()
    new = node.certificates()
    assert len(new) == 11
    for path, certificate in new.items():
        assert profile_of(certificate) == profile_of(old[path])
        assert abs(certificate.not_valid_after_utc - datetime.now(UTC) - timedelta(days=365)) < timedelta(hours=1)
    for copy in (ADMIN, ROOTS, ALICES):
        assert "kubernetes-admin" in node.kubectl("auth", "whoami", kubeconfig=copy)
    assert node.path(ALICES).read_bytes().startswith(b"# Mine\r\n")
    assert (node.path(ALICES).stat().st_mode & 0o777, node.read(OTHER)) == (0o640, other)
    assert sorted(path.stem for path in node.path(f"{HOME}/manifests").iterdir()) == sorted(COMPONENTS)
    assert {name: node.read(node.manifest(name)) for name in COMPONENTS} == manifests
    key = re.search("client-key-data: (.*)", node.read(ADMIN))[1]
    for secret in (key[60:120], "PRIVATE KEY--"):
        assert secret not in outcome.output + json.dumps(outcome.report)

    plane.bind_admins()
    plane.kubeconfig.write_text(node.read(ADMIN))
    repair = fleet.run("repair")
    assert repair.returncode == 0, repair.output
    assert (repair.steps("cp1"), repair.report["hosts"]["worker"]["status"]) == ([], "healthy")
    worker.await_registered()
    worker.shut_down()
    del fleet.nodes["worker"]


def test_second_run_changes_nothing_even_if_the_part_is_named(lab):
    plane, fleet = lab
    [node] = plane.nodes
    files, before = node.files(), node.processes()
    outcome = fleet.run("renew_authority", variables={"nodecert_renew_authority": "control_plane"})
    assert (outcome.returncode, outcome.steps("cp1"), node.files()) == (0, [], files), outcome.output
    # On a busy machine, the other two may lose their leases and exit by themselves.
    assert all(node.processes()[name] == before[name] for name in ("etcd", "kube-apiserver"))


@pytest.mark.thorough
def test_plane_that_was_renewed_by_hand_is_found_and_restarted(lab):
    plane, fleet = lab
    [node] = plane.nodes
    node.output_of("kubeadm", "certs", "renew", "scheduler.conf", "--config=/etc/kubeadm.yaml")
    node.path(f"{HOME}/controller-manager.conf").write_text(node.read(f"{HOME}/controller-manager.conf"))
    certificates, before = node.certificates(), node.processes()
    stale = findings(fleet.run("diagnose"), "serves_old_cert")
    assert ("kube-scheduler", "warning") in [(each["evidence"]["component"], each["severity"]) for each in stale]
    assert all("renew_authority" in each["advice"] for each in stale)

    outcome = fleet.run("renew_authority")
    assert (outcome.returncode, outcome.codes("cp1")) == (0, []), outcome.output
    after = node.processes()
    assert after["kube-scheduler"] != before["kube-scheduler"]
    assert (after["etcd"], after["kube-apiserver"]) == (before["etcd"], before["kube-apiserver"])
    assert node.certificates() == certificates


@pytest.mark.thorough
def test_run_that_is_killed_between_two_restarts_is_finished_by_the_next(lab):
    plane, fleet = lab
    [node] = plane.nodes
    node.age(ENDING)
    plane.kubeconfig.write_text(node.read(ADMIN))
    files, before = node.files(), node.processes()
    check = fleet.run("renew_authority", "--check", "--diff")
    old_end, new_end = (f"{datetime.now(UTC) + timedelta(days=days):%F}" for days in (10, 365))
    assert f"(ends {old_end}, then {new_end})" in check.output
    assert node.files() == files

    run = prepare("renew_authority", fleet.inventory(), scratch=fleet.folder)
    with ThreadPoolExecutor() as pool:
        pool.submit(run.run)
        wait_until(lambda: node.processes().get("kube-scheduler") != before["kube-scheduler"], what="a restart")
        run.kill()
    installed = node.certificates()
    assert node.processes()["kube-apiserver"] == before["kube-apiserver"]

    outcome = fleet.run("renew_authority")
    assert (outcome.returncode, outcome.codes("cp1")) == (0, []), outcome.output
    assert node.certificates() == installed
    assert all(node.processes()[name] != before[name] for name in COMPONENTS)
    plane.await_working()


@pytest.mark.thorough
def test_component_is_not_stopped_if_a_file_that_it_needs_is_gone(lab):
    plane, fleet = lab
    [node] = plane.nodes
    node.age(ENDING)
    key_file = node.path(f"{HOME}/pki/sa.pub")
    aside = key_file.rename(node.path("/etc/sa.pub"))
    files, before = node.files(), node.processes()
    outcome = fleet.run("renew_authority")
    assert (outcome.holds("cp1"), node.files()) == (["rehearsal_failed"], files), outcome.output
    assert f"kube-apiserver would not start again: it needs {HOME}/pki/sa.pub" in outcome.output
    assert node.processes()["kube-apiserver"] == before["kube-apiserver"]
    aside.rename(key_file)


@pytest.mark.thorough
def test_old_files_are_back_if_a_component_fails_with_the_new_ones(lab):
    """The new key is spoilt on its way, as a stand-in for whatever else a component may refuse."""
    plane, fleet = lab
    [node] = plane.nodes
    node.start()  # A kubelet that has restarted a container before would pause for longer than a proof waits.
    node.age(ENDING)
    old, key_file = node.certificates(), node.path(f"{HOME}/pki/apiserver.key")
    key, before = key_file.read_text(), node.processes()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(fleet.run, "renew_authority")
        wait_until(lambda: node.processes().get("kube-scheduler") != before["kube-scheduler"], what="a restart")
        key_file.write_text("spoilt")
    outcome = run.result()
    [failure] = findings(outcome, "repair_failed")
    assert re.search("kube-apiserver keeps exiting.*PEM.*The old files are back", failure["message"]), outcome.output
    assert (outcome.failed, node.certificates(), key_file.read_text()) == ({"cp1"}, old, key)
    assert node.kubectl("get", "--raw=/readyz") == "ok"


@pytest.mark.thorough
def test_restart_command_gets_each_name_and_the_delegate_is_told_that_its_kubeconfig_is_an_old_copy(lab):
    plane, fleet = lab
    [node] = plane.nodes
    node.age(ENDING)
    plane.kubeconfig.write_text(node.read(ADMIN))
    command = 'echo "$1" >>/var/log/restarts; kill -KILL $(ps -eo pid,args | sed -n "s/^ *\\([0-9]*\\) $1 .*/\\1/p")'
    node.write(node.manifest("kube-vip"), f"# Mounts {ADMIN}\n")
    node.write("/bin/restart", f"#!/bin/sh\n{command}\n", mode=0o755)
    outcome = fleet.run("renew_authority", variables={"nodecert_control_plane_restart_command": "restart"})
    assert sorted(node.read("/var/log/restarts").split()) == sorted(COMPONENTS), outcome.output
    assert outcome.returncode == 0, outcome.output
    node.path(node.manifest("kube-vip")).unlink()
    assert ["kube-vip.yaml" in each["message"] for each in findings(outcome, "serves_old_cert")] == [True]
    [finding] = findings(outcome, "control_plane_cert_expiring")
    assert f"{plane.kubeconfig} on localhost is a copy of the old {ADMIN}" in finding["message"]


@pytest.mark.thorough
def test_old_kubeadm_renews_too_and_a_kubelet_with_an_embedded_certificate_comes_back(lab):
    plane, fleet = lab
    [node] = plane.nodes
    node.use_kubeadm(OLD_KUBEADM)
    node.age(ENDING)
    node.remove(CLIENT_LINK)
    node.write_kubeconfig(embedded(node.client_pair(days=EXPIRED)))
    node.systemctl("restart")
    old = node.certificates()
    outcome = fleet.run("renew_authority")
    node.use_kubeadm(BIN / "kubeadm")
    assert (outcome.returncode, outcome.codes("cp1")) == (0, []), outcome.output
    for path, certificate in node.certificates().items():
        assert profile_of(certificate) == profile_of(old[path])
        assert certificate.not_valid_after_utc > datetime.now(UTC) + timedelta(days=364)
    node.await_registered()
    plane.await_working()


@pytest.mark.thorough
def test_component_that_runs_on_a_certificate_that_has_ended_is_an_error(lab):
    """A scheduler that is not the leader never exits for it."""
    plane, fleet = lab
    [node] = plane.nodes
    node.age((-365, 40 / 86400), "scheduler.conf")
    manifest = node.manifest("kube-scheduler")
    node.write(manifest, node.read(manifest).replace("--leader-elect=true", "--leader-elect=false"))
    end = node.certificates()[f"{HOME}/scheduler.conf"].not_valid_after_utc.timestamp()
    time.sleep(max(end + 1 - time.time(), 0))
    node.output_of("kubeadm", "certs", "renew", "scheduler.conf", "--config=/etc/kubeadm.yaml")
    assert [each["severity"] for each in findings(fleet.run("diagnose"), "serves_old_cert")] == ["error"]
    assert fleet.run("renew_authority").codes("cp1") == []
