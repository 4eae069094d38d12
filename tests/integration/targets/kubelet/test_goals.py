# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Repairs that must leave a kubelet, its name or its control plane as they are, and goals that outlive their run."""

from __future__ import annotations

import http.client
import ssl
from contextlib import closing
from types import SimpleNamespace

import pytest
from lab.kubernetes import faults, pki
from lab.kubernetes.cluster import REQUESTS
from lab.kubernetes.front import in_front_of
from lab.kubernetes.nodes import CA_FILE, CLIENT_LINK, PKI, SERVING_LINK, running_fleet
from lab.playbooks import prepare
from lab.processes import wait_until

CA_KEY = "/etc/kubernetes/pki/ca.key"
HELD = ("read-only", "full", "mounted-kubeconfig")


def key_behind(node, link):
    return node.read(link).partition("PRIVATE KEY")[2]


def add_control_planes(fleet):
    """Each is of a cluster with another CA than the one that now answers."""
    for name, path in (("has-key", CA_KEY), ("has-manifest", "/etc/kubernetes/manifests/kube-apiserver.yaml")):
        node = fleet.add(name)
        faults.ca_replaced(node)
        node.write(path, "")


def add_clone(fleet):
    """Its original runs, and renews the Lease that the clone's login reads."""
    original, clone = fleet.add("original").start(), fleet.add("clone", serving_requests=False)
    clone.store(CLIENT_LINK, original.read(CLIENT_LINK))
    clone.systemctl("start")
    clone.await_log("forbidden")
    return fleet.nodes.pop("original")


def add_obstacles(fleet):
    nodes = {name: fleet.add(name, serving_requests=False) for name in HELD}
    kubeconfig = nodes["mounted-kubeconfig"].layout.kubeconfig
    nodes["mounted-kubeconfig"].write_kubeconfig(
        {"client-certificate": "/etc/kubernetes/own.pem", "client-key": "/etc/kubernetes/own.pem"}
    )
    nodes["mounted-kubeconfig"].write("/etc/kubernetes/own.pem", nodes["mounted-kubeconfig"].read(CLIENT_LINK))
    for node in nodes.values():
        node.start().variables["nodecert_force_reenrol"] = True
    nodes["read-only"].run_shell(f"mount --bind -o ro {PKI} {PKI}")
    nodes["mounted-kubeconfig"].run_shell(f"mount --bind {kubeconfig} {kubeconfig}")
    nodes["full"].run_shell(
        f"cp -a {PKI} /run/pki; mount -t tmpfs -o size=32k none {PKI}; cp -a /run/pki/. {PKI}; "
        f"cat /dev/zero >{PKI}/filler 2>/dev/null || true"
    )


@pytest.fixture(scope="module")
def story(control_plane, tmp_path_factory):
    control_plane.forget()
    with running_fleet(control_plane, tmp_path_factory.mktemp("fleet")) as fleet:
        add_control_planes(fleet)
        add_obstacles(fleet)
        original = add_clone(fleet)
        try:
            before = {name: (node.files(), node.starts, node.read(CA_FILE)) for name, node in fleet.nodes.items()}
            yield SimpleNamespace(nodes=fleet.nodes, before=before, repair=fleet.run("repair"))
        finally:
            original.shut_down()


@pytest.mark.parametrize("name", ["has-key", "has-manifest"])
def test_control_plane_keeps_its_ca_file_while_its_kubelet_is_repaired(story, name):
    node = story.nodes[name]
    assert story.repair.steps(name) == list(faults.REENROL_AND_SERVE), story.repair.output
    assert node.read(CA_FILE) == story.before[name][2]
    assert story.repair.codes(name) == ["config_invalid"]
    node.await_registered()


def test_new_certificates_are_in_the_record_of_changes(story):
    [identity] = story.repair.report["hosts"]["has-key"]["identities"]
    [signed] = [line for line in story.repair.recorded("sign") if line["host"] == "has-key"]
    assert (signed["goal"], signed["new"]["fingerprint"]) == ("enrol", identity["certificate"]["fingerprint"])
    assert [line["details"]["usage"] for line in story.repair.recorded("approve") if line["host"] == "has-key"] == [
        "serving"
    ]


def test_clone_is_not_taken_for_its_running_original(story):
    entry = story.repair.report["hosts"]["clone"]
    assert (entry["status_before"], entry["goal"], entry["status"]) == ("broken", "enrol", "healthy"), entry
    story.nodes["clone"].await_registered()


@pytest.mark.parametrize("name", HELD)
def test_reissue_that_cannot_write_is_held_before_anything_is_signed(story, control_plane, name):
    node = story.nodes[name]
    assert story.repair.holds(name) == ["rehearsal_failed"], story.repair.report["hosts"][name]
    assert name in story.repair.failed
    assert (node.files(), node.starts, node.runs) == (*story.before[name][:2], True)
    assert list(node.path("/var/lib/kubelet/nodecert-quarantine").glob("2*")) == []
    signed = [each for each in control_plane.call("GET", REQUESTS)["items"] if each["spec"]["username"] == "admin"]
    assert len(signed) == len(story.nodes) - len(HELD)


def kill_at_signing(fleet, **variables):
    with in_front_of(fleet.cluster) as front:
        hosts = {name: {**own, "nodecert_kubeconfig": front.kubeconfig} for name, own in fleet.inventory().items()}
        invocation = prepare("repair", hosts, scratch=fleet.folder, variables=variables)
        front.intercept = lambda call: invocation.kill() if call.method == "PUT" else None
        assert invocation.run().returncode < 0


@pytest.mark.thorough
@pytest.mark.parametrize("goal", ["reissue", pytest.param("renew", marks=pytest.mark.thorough)])
def test_goal_that_is_cut_short_twice_is_finished_without_its_variable(fleet, goal):
    node = fleet.add("web")
    node.configure(rotateCertificates=False)
    node.store(CLIENT_LINK, node.client_pair(days=(-200, 165)).pem)
    old = [key_behind(node.start(), CLIENT_LINK), key_behind(node, SERVING_LINK)]
    asked = {"reissue": {"nodecert_force_reenrol": True}, "renew": {"nodecert_renew_within": 200}}
    kill_at_signing(fleet, **asked[goal])
    assert (key_behind(node, CLIENT_LINK), node.starts) == (old[0], 1)

    second = fleet.run("repair", variables={"nodecert_kubelet_restart_command": "false"})
    assert (second.report["hosts"]["web"]["goal"], second.steps("web")[-1:]) == (goal, ["install"]), second.output
    installed = key_behind(node, CLIENT_LINK)
    assert installed != old[0]

    third = fleet.run("repair")
    assert (third.returncode, third.report["hosts"]["web"]["goal"]) == (0, goal), third.output
    assert "sign" not in third.steps("web")
    assert key_behind(node, CLIENT_LINK) == installed
    assert (key_behind(node, SERVING_LINK) != old[1]) == (goal == "reissue")
    assert ("old_key_still_valid" in third.codes("web", "info")) == (goal == "reissue")
    node.await_registered()
    node.await_served()


@pytest.mark.thorough
def test_advice_for_an_empty_pair_that_also_serves_leads_to_a_cure(fleet):
    faults.break_and_start(fleet, "empty-pair-also-serves")
    node = fleet.nodes["empty-pair-also-serves"]
    node.configure(tlsCertFile=None, tlsPrivateKeyFile=None)
    outcome = fleet.run("repair")
    assert (outcome.returncode, outcome.steps(node.name)) == (0, list(faults.REENROL)), outcome.output
    node.await_registered()


@pytest.mark.thorough
def test_k3s_node_goes_by_its_node_name_whether_it_works_or_not(fleet):
    """The real kubelet runs on k3s's files under another command name, so its flags are as hidden as in k3s."""
    folder = "/var/lib/rancher/k3s/agent"
    for host, days in (("works", (-1, 364)), ("expired", faults.EXPIRED)):
        node = fleet.add(host, serving_requests=False)
        name = f"{host}-by-flag"
        node.remove(CLIENT_LINK)
        client = pki.issue(fleet.cluster.authority, f"system:node:{name}", days=days)
        for stem, pair in (("client", client), ("serving", node.serving_pair())):
            node.write(f"{folder}/{stem}-kubelet.crt", pair.certificate_pem)
            node.write(f"{folder}/{stem}-kubelet.key", pki.key_pem(pair.key))
        node.write(f"{folder}/client-ca.crt", fleet.cluster.authority.certificate_pem)
        user = {"client-certificate": "client-kubelet.crt", "client-key": "client-kubelet.key"}
        node.write(f"{folder}/kubelet.kubeconfig", fleet.cluster.kubeconfig_text(user))
        node.configure(rotateCertificates=False)
        node.set_flags(hostname_override=name, kubeconfig=f"{folder}/kubelet.kubeconfig", bootstrap_kubeconfig=None)
        node.path("/etc/systemd/system/kubelet.service").unlink()
        node.path("/bin/k3s").symlink_to("kubelet")
        node.write("/etc/kubelet.argv", node.read("/etc/kubelet.argv").replace("bin/kubelet", "bin/k3s"))
    fleet.nodes["works"].start()
    outcome = fleet.run("diagnose")
    assert (outcome.codes("works"), outcome.codes("expired")) == ([], ["cert_expired"]), outcome.output
    names = [outcome.report["hosts"][host]["identities"][0]["name"] for host in fleet.nodes]
    assert names == ["works-by-flag", "expired-by-flag"]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "status"), [("healthy", 200), ("client-ca-of-an-earlier-cluster", 401), ("client-ca-not-set", 401)]
)
def test_kubelet_refuses_the_clusters_clients_where_the_warning_says_so(fleet, name, status):
    faults.break_and_start(fleet, name)
    node = fleet.nodes[name]
    wait_until(node.served_certificate, what="the kubelet's port")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.load_cert_chain(fleet.cluster.folder / "admin.pem")
    with closing(http.client.HTTPSConnection("127.0.0.1", node.port, context=context)) as connection:
        connection.request("GET", "/pods")
        assert connection.getresponse().status == status
