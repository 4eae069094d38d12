# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Three control plane nodes with stacked etcd. The tests share them, and go in order."""

from __future__ import annotations

import contextlib
import http.client
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from lab.kubernetes.cluster import BIN
from lab.kubernetes.plane import COMPONENTS, ENDING, EXPIRED, installed_plane, profile_of

pytestmark = pytest.mark.thorough

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
TWO_YEARS = (-720, 10)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with installed_plane(tmp_path_factory.mktemp("three"), 3, encryptionAlgorithm="RSA-2048") as (plane, fleet):
        for node in plane.nodes:
            node.age(TWO_YEARS)
        plane.start()
        yield plane, fleet


def write_until(plane, stop):
    """Each write is tried again until a server has it. Returns the names, and the longest that one took."""
    names, longest = [], 0.0
    for number in itertools.count():
        began, status = time.monotonic(), 0
        while status not in (201, 409):
            assert time.monotonic() - began < 120, "The cluster takes no writes."
            with contextlib.suppress(OSError, http.client.HTTPException):
                status = plane.exchange("POST", CONFIG_MAPS, {"metadata": {"name": f"write-{number}"}})[0]
            time.sleep(0.2)
        names.append(f"write-{number}")
        longest = max(longest, time.monotonic() - began)
        if stop.is_set():
            return names, longest


def watch_until(plane, stop, old):
    """Return the most nodes that were seen in the midst of their restarts at one time."""
    most = 0
    while not stop.wait(2):
        renewed = [
            sum(node.processes().get(name) != old[node][name] for name in COMPONENTS[:2]) for node in plane.nodes
        ]
        most = max(most, renewed.count(1))
    return most


def test_nodes_are_renewed_one_by_one_while_a_client_writes_without_a_loss(lab):
    plane, fleet = lab
    certificates = {node: node.certificates() for node in plane.nodes}
    processes = {node: node.processes() for node in plane.nodes}
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        writer, watcher = pool.submit(write_until, plane, stop), pool.submit(watch_until, plane, stop, processes)
        try:
            outcome = fleet.run("renew_authority")
        finally:
            stop.set()
    assert outcome.returncode == 0, outcome.output
    names, longest = writer.result()
    print(f"{len(names)} writes, of which the slowest took {longest:.1f} s")
    assert len(names) > 20
    assert set(names) <= {each["metadata"]["name"] for each in plane.call("GET", CONFIG_MAPS)["items"]}
    assert watcher.result() == 1
    for node in plane.nodes:
        assert outcome.codes(node.name) == []
        assert all(node.processes()[name] != processes[node][name] for name in COMPONENTS)
        for path, certificate in node.certificates().items():
            assert profile_of(certificate) == profile_of(certificates[node][path])
            assert abs(certificate.not_valid_after_utc - datetime.now(UTC) - timedelta(days=730)) < timedelta(hours=1)


@pytest.mark.parametrize("in_first_step", [False, True], ids=["when it is examined", "in its first step"])
def test_no_working_node_is_begun_after_another_was_refused(lab, in_first_step):
    """Any node may come first, so where kubeadm fails to sign, it does on all."""
    plane, fleet = lab
    plane.nodes[0].use_kubeadm(None)
    for node in plane.nodes:
        node.age(ENDING, "admin.conf")
        if in_first_step:
            node.write("/bin/kubeadm", f'#!/bin/sh\n[ "$1" = version ] && exec {BIN}/kubeadm "$@"\n', mode=0o755)
    before = [node.certificates() for node in plane.nodes]
    outcome = fleet.run("renew_authority")
    for node in plane.nodes:
        node.use_kubeadm(BIN / "kubeadm")
    holds = sorted(outcome.holds(node.name) for node in plane.nodes)
    assert holds == [[], ["earlier_batch_failed"], ["earlier_batch_failed"]], outcome.output
    assert (outcome.failed, [node.certificates() for node in plane.nodes]) == ({"cp1", "cp2", "cp3"}, before)


def test_cluster_whose_certificates_ended_while_it_ran_comes_back_and_keeps_its_quorum(lab):
    """etcd's members stay connected, since a certificate is checked only in a handshake."""
    plane, fleet = lab
    before = [node.processes() for node in plane.nodes]
    for node in plane.nodes:
        plane.expire_kubelet(node)
        node.systemctl("restart")
        node.age(EXPIRED)
    outcome = fleet.run("renew_authority")
    assert (outcome.returncode, [outcome.codes(node.name) for node in plane.nodes]) == (0, [[]] * 3), outcome.output
    for node, old in zip(plane.nodes, before, strict=True):
        assert [name for name in COMPONENTS if node.processes()[name] == old[name]] == ["etcd"]
        assert node.kubectl("get", "--raw=/readyz") == "ok"


def test_no_member_is_restarted_while_another_is_down(lab):
    plane, fleet = lab
    *others, last = plane.nodes
    last.shut_down()
    for node in others:
        node.age(ENDING)
    before = [(node.certificates(), node.processes()["etcd"]) for node in others]
    outcome = fleet.run("renew_authority", "--limit=cp1,cp2")
    assert [outcome.holds(node.name) for node in others] == [["quorum_at_risk"]] * 2, outcome.output
    assert "Not healthy: cp3" in outcome.output
    assert [(node.certificates(), node.processes()["etcd"]) for node in others] == before


def test_cluster_that_was_off_until_all_had_ended_comes_back_with_its_data_with_one_fork_and_no_crictl(lab):
    plane, fleet = lab
    for node in plane.nodes:
        node.shut_down()
        node.age(EXPIRED)
        plane.expire_kubelet(node)
        node.path("/bin/crictl").unlink()
        node.power_on()
        node.systemctl("start")
    outcome = fleet.run("renew_authority", "--forks=1", variables={"nodecert_batch": 1})
    assert (outcome.returncode, [outcome.codes(node.name) for node in plane.nodes]) == (0, [[]] * 3), outcome.output
    plane.await_working()
    assert plane.call("GET", f"{CONFIG_MAPS}/write-0")
