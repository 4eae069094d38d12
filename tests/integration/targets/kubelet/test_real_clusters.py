# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a real cluster has beyond a signer: its own static pods, a second CA, a cleaner, and nodes that join."""

from __future__ import annotations

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from lab.kubernetes import faults, pki
from lab.kubernetes.cluster import REQUESTS, embedded, encoded
from lab.kubernetes.front import in_front_of
from lab.kubernetes.nodes import CLIENT_LINK, SERVING_LINK
from lab.processes import free_port, wait_until
from lab.puppet.proxy import Relay


def way_through(node, port):
    trust = encoded(node.cluster.authority.certificate_pem)
    return {"server": f"https://127.0.0.1:{port}", "certificate-authority-data": trust}


def rebooted(fleet, name, pod):
    """Its way to the API server is a port on which its own static pod would listen."""
    node, port = fleet.add(name), free_port()
    node.write_kubeconfig(faults.FOLLOWS_LINK, way_through(node, port))
    node.write(f"/etc/kubernetes/manifests/{pod}.yaml", "")
    faults.expired(node)
    node.systemctl("start")
    node.await_log(faults.NO_BOOTSTRAP)
    return node, port


def start_pod_with_the_kubelet(node, port):
    wait_until(lambda: node.starts > 1, what="the kubelet's restart", timeout=300)
    return Relay(node.cluster.port, port=port)


def test_node_behind_its_own_static_pod_is_repaired_through_the_delegate(fleet):
    worker, worker_port = rebooted(fleet, "worker", "nginx-proxy")
    master, master_port = rebooted(fleet, "master", "kube-apiserver")
    master.write_kubeconfig(embedded(master.client_pair(days=faults.EXPIRED)), way_through(master, master_port))
    master.variables["nodecert_kubeconfig"] = fleet.folder / "none"
    with ThreadPoolExecutor() as pool:
        pod = pool.submit(start_pod_with_the_kubelet, worker, worker_port)
        outcome = fleet.run("repair")
        with pod.result():
            worker.await_registered()
    assert (outcome.report["hosts"]["worker"]["status"], outcome.failed) == ("healthy", {"master"}), outcome.output

    [advice] = [
        each["advice"] for each in outcome.report["hosts"]["master"]["findings"] if each["code"] == "ca_unreachable"
    ]
    assert "Where another control plane node answers" in advice


@pytest.fixture
def serving_ca(cluster):
    authority = pki.new_authority("kubelets")
    flags = cluster.signing_files(authority, "kubelet_serving")
    for signer in ("kubelet_client", "kube_apiserver_client", "legacy_unknown"):
        flags.update(cluster.signing_files(signer=signer))
    cluster.stop_signer()
    cluster.start_signer(**flags)
    yield flags["cluster_signing_kubelet_serving_cert_file"]
    cluster.stop_signer()
    cluster.start_signer()


@pytest.mark.thorough
def test_serving_certificate_of_another_ca_is_replaced_only_where_the_bundle_shows_it_wrong(fleet, serving_ca):
    nodes = [fleet.add(name) for name in ("unchecked", "checked", "wrong")]
    for node in nodes[:2]:
        node.remove(SERVING_LINK)
        fleet.cluster.issue(node.start().await_request())
        wait_until(node.path(SERVING_LINK).is_symlink, what="its serving certificate")
    nodes[2].start()
    for node in nodes[1:]:
        node.variables["nodecert_kubelet_serving_bundle"] = serving_ca
    outcome = fleet.run("repair")
    assert [outcome.steps(node.name) for node in nodes] == [[], [], list(faults.MEND_AND_SERVE)]
    assert outcome.report["summary"]["healthy"] == 3, outcome.output
    subprocess.run(
        ["openssl", "verify", "-CAfile", serving_ca], input=nodes[2].read(SERVING_LINK), text=True, check=True
    )


@pytest.mark.thorough
def test_denial_holds_after_the_cleaner_until_the_operator_lifts_it(fleet):
    cluster, node = fleet.cluster, fleet.add("denied")
    faults.enrolment_denied(node)
    assert fleet.run("diagnose").holds("denied") == ["revoked_on_purpose"]
    cluster.call("DELETE", REQUESTS)  # The cleaner would take an hour.
    assert fleet.run("repair").holds("denied") == ["revoked_on_purpose"]
    assert fleet.run("repair", "-e", "nodecert_reenrol_revoked=denied").returncode == 0
    node.await_registered()
    assert list((fleet.folder / "state").glob("nodecert/denials-*/*")) == []


def test_joining_nodes_are_admitted_by_name_or_machine_and_a_prefix_vouches_for_the_address(fleet, approve_csrs):
    cluster, node = fleet.cluster, fleet.add("joins", address="10.0.8.5")
    faults.new_and_waiting(node)
    node.systemctl("start")
    wait_until(lambda: cluster.call("GET", REQUESTS)["items"], what="its request")
    cluster.set_machine("by-machine", ["by-machine"], has_joined=False)
    status = {"addresses": [{"type": "InternalIP", "address": "10.0.8.6"}]}
    cluster.call("POST", "/api/v1/nodes", {"metadata": {"name": "exists"}, "status": status})
    asked = [cluster.ask_with_token(name) for name in ("by-machine", "exists", "unnamed")]
    variables = {"nodecert_new_nodes": "joins, exists, machines", "nodecert_addresses": "10.0.8.0/24"}
    approve_csrs({"joins": {}, "thief": {}}, **variables)
    assert [cluster.state(name) for name in asked] == ["Issued", "Pending", "Pending"]

    node.await_request()
    theft = cluster.ask_as_node("thief", "thief", "10.0.8.6")
    outcome = approve_csrs({"joins": {}, "thief": {}}, **variables)
    node.await_served()
    assert (cluster.state(theft), "since exists has it too" in outcome.output) == ("Pending", True)


@pytest.mark.thorough
def test_repair_in_batches_lists_the_requests_once(fleet):
    with in_front_of(fleet.cluster) as front:
        for name in ("one", "two"):
            node = fleet.add(name)
            faults.serving_expired(node)
            node.variables["nodecert_kubeconfig"] = front.kubeconfig
            node.start().await_request()
        outcome = fleet.run("repair", "-e", "nodecert_batch=1")
    assert outcome.report["summary"]["healthy"] == 2, outcome.output
    listings = [call for call in front.calls if re.fullmatch(rf"{REQUESTS}\?limit=\d+", call.path)]
    assert len(listings) == 1


@pytest.mark.thorough
def test_kubelet_that_runs_on_a_dead_login_is_not_healthy(fleet):
    node = fleet.add("stale")
    good = node.read(CLIENT_LINK)
    faults.other_issuer(node)
    node.systemctl("start")
    node.await_log("Unauthorized")
    node.store(CLIENT_LINK, good)
    assert fleet.run("diagnose").codes("stale") == ["agent_refuses"]
