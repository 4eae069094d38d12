# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Repairs of whole fleets, repairs that must not begin, and repairs that are cut short."""

from __future__ import annotations

import shlex

import pytest
from lab.kubernetes import faults, pki
from lab.kubernetes.cluster import REQUESTS, encoded, running_cluster
from lab.kubernetes.front import in_front_of
from lab.kubernetes.nodes import CLIENT_LINK, PKI, SERVING_LINK
from lab.playbooks import ROOT
from lab.puppet.node import Node as PuppetNode
from lab.puppet.stand_in import StandInCa


def expired(fleet, name, **variables):
    node = fleet.add(name)
    faults.expired(node)
    node.variables.update(variables)
    return node


def state(fleet):
    requests = fleet.cluster.call("GET", REQUESTS)["items"]
    return requests, {name: (node.files(), node.starts) for name, node in fleet.nodes.items()}


@pytest.mark.thorough
def test_morning_after_every_kubelet_has_expired(fleet):
    nodes = [fleet.add(name) for name in ("master-1", "master-2", "worker-1", "worker-2")]
    for node in nodes:
        faults.both_expired(node)
        node.systemctl("start")
        node.await_log(faults.NO_BOOTSTRAP)
    for node in nodes[:2]:
        node.write("/etc/kubernetes/manifests/kube-apiserver.yaml", "")
    before = state(fleet)

    capped = fleet.run("repair", "-e", "nodecert_max_reenrol=3")
    assert all(capped.holds(node.name) == ["too_many_reenrolments"] for node in nodes)
    checked = fleet.run("repair", "--check")
    assert all(checked.steps(node.name, "plan") == list(faults.REENROL_AND_SERVE) for node in nodes)
    assert state(fleet) == before

    repaired = fleet.run("repair")
    assert (repaired.returncode, repaired.report["summary"]["healthy"]) == (0, 4), repaired.output
    for node in nodes:
        node.await_registered()
        node.await_served()
    batches = [line.rpartition(" for ")[2] for line in repaired.output.splitlines() if "tasks/batch.yml for" in line]
    workers, *masters = (each.partition(" =>")[0] for each in batches)
    assert (set(workers.split(", ")), sorted(masters)) == ({"worker-1", "worker-2"}, ["master-1", "master-2"])


def test_holds_stop_a_repair_before_its_first_change(fleet, tmp_path):
    cluster = fleet.cluster
    reader = [{"apiGroups": ["certificates.k8s.io"], "resources": ["certificatesigningrequests"], "verbs": ["list"]}]
    insecure = cluster.write_kubeconfig("skips", {"token": cluster.bootstrap_token}, {"insecure-skip-tls-verify": True})
    with running_cluster(tmp_path / "other") as other:
        expired(fleet, "elsewhere", nodecert_kubeconfig=other.kubeconfig)
        expired(fleet, "no-access", nodecert_kubeconfig=tmp_path / "none")
        expired(fleet, "read-only", nodecert_kubeconfig=cluster.login_with("reader", reader))
        expired(fleet, "unverified", nodecert_kubeconfig=insecure)
        for twin in ("twin-1", "twin-2"):
            expired(fleet, twin, nodecert_name="twin").set_flags(hostname_override="twin")
        expired(fleet, "lagging").clock.offset = -5 * 86400
        before = state(fleet)
        outcome = fleet.run("repair")
    assert {name: outcome.holds(name) for name in fleet.nodes} == {
        "elsewhere": ["wrong_authority"],
        **{name: ["ca_access_missing"] for name in ("no-access", "read-only", "unverified")},
        **{name: ["duplicate_name"] for name in ("twin-1", "twin-2")},
        "lagging": ["fix_clock_first"],
    }
    assert "create on certificatesigningrequests" in outcome.report["hosts"]["read-only"]["held"][0]["message"]
    assert state(fleet) == before


@pytest.mark.thorough
def test_troubled_repairs_end_in_the_truth_and_the_next_run_finishes_them(fleet):
    cut = expired(fleet, "cut", nodecert_kubelet_restart_command="echo no such unit >&2; exit 5")
    moved = expired(fleet, "moved", nodecert_addresses=[])
    moved.store(SERVING_LINK, moved.serving_pair(days=faults.EXPIRED).pem)
    stays_down = expired(fleet, "stays-down", nodecert_kubelet_restart_command="true")
    slow = fleet.add("slow").start()
    slow.clock.offset, slow.variables["nodecert_fix_clock"] = -900, True
    untouched = slow.files()

    first = fleet.run("repair", bin_dir=ROOT / ".tools" / "core-latest" / "bin")
    assert (first.steps("cut"), set(first.codes("cut"))) == (
        ["quarantine", "sign", "install"],
        {"repair_failed", "kubelet_down"},
    )
    assert (first.failed, first.steps("stays-down")[-1]) == ({"cut", "moved", "stays-down"}, "restart")
    assert "The step prove failed. The kubelet does not run." in first.output
    assert "status 5: no such unit" in first.output
    assert (first.steps("moved"), first.codes("moved")[-1]) == (list(faults.REENROL_AND_SERVE), "csr_unknown_address")
    assert (first.steps("slow"), first.codes("slow"), slow.files()) == (["set_clock"], [], untouched)

    installed = cut.read(CLIENT_LINK)
    for node in (cut, stays_down):
        del node.variables["nodecert_kubelet_restart_command"]
    moved.variables["nodecert_addresses"] = [moved.address]
    second = fleet.run("repair")
    assert second.returncode == 0, second.output
    assert (second.steps("cut"), cut.read(CLIENT_LINK)) == (["quarantine", "restart", "prove"], installed)
    assert second.steps("moved") == list(faults.APPROVE)
    cut.await_registered()
    moved.await_served()


@pytest.mark.thorough
def test_forced_reenrolment_replaces_the_key_behind_a_broken_link(fleet):
    old_keys = {}
    for name, fault in (("dangles", faults.link_dangles_beside_good_pair), ("file", faults.link_became_a_file)):
        node = fleet.add(name, serving_requests=False)
        old_keys[name] = node.read(CLIENT_LINK).partition("PRIVATE KEY")[2]
        fault(node)
        node.variables["nodecert_force_reenrol"] = True
    outcome = fleet.run("repair")
    assert outcome.returncode == 0, outcome.output
    for name, node in fleet.nodes.items():
        assert node.read(CLIENT_LINK).partition("PRIVATE KEY")[2] != old_keys[name]


@pytest.mark.thorough
def test_host_with_both_agents_has_both_repaired(fleet, tmp_path):
    node = expired(fleet, "both", nodecert_agents=[], nodecert_name=["both.example.test", "both"])
    node.run_shell("umount /usr/lib/ruby")
    with StandInCa(tmp_path / "ca") as ca:
        agent = PuppetNode(tmp_path, "both.example.test", ca)
        agent.enrol()
        agent.cert_file.write_bytes(b"")
        node.variables.update(ca.variables, nodecert_puppet_config=agent.variables["nodecert_puppet_config"])
        outcome = fleet.run("repair")
        entry = outcome.report["hosts"]["both"]
        done = [(each["agent"], each["step"]) for each in entry["done"]]
        assert {("puppet", "fetch"), ("kubelet", "sign")} <= set(done), entry
        assert [each["name"] for each in entry["identities"]] == ["both.example.test", "both"]
        assert (entry["status"], agent.run_agent().works) == ("healthy", True)
    node.await_registered()


@pytest.mark.thorough
def test_layouts_are_found_without_a_unit_and_k3s_is_told_to_restart(fleet):
    cluster, old = fleet.cluster, {"days": faults.EXPIRED}
    nodes = {name: fleet.add(name) for name in ("kubeadm", "eks", "k3s", "rke2", "none")}
    nodes["openshift"] = fleet.add("openshift", layout=faults.OPENSHIFT)
    for name, node in nodes.items():
        node.path("/etc/systemd/system/kubelet.service").unlink()
        if name in ("kubeadm", "openshift"):
            faults.expired(node)
        else:
            node.path(node.layout.kubeconfig).unlink()
    eks = nodes["eks"]
    eks.write("/var/lib/kubelet/kubeconfig", cluster.kubeconfig_text({"token": cluster.bootstrap_token}))
    eks.write("/etc/kubernetes/kubelet/config.json", '{"kind": "KubeletConfiguration", "serverTLSBootstrap": true}')
    eks.store(SERVING_LINK, eks.serving_pair(**old).pem)
    for name in ("k3s", "rke2"):
        node, folder = nodes[name], f"/var/lib/rancher/{name}/agent"
        node.remove(CLIENT_LINK)
        node.remove(SERVING_LINK)
        for stem, pair in (("client", node.client_pair(**old)), ("serving", node.serving_pair())):
            node.write(f"{folder}/{stem}-kubelet.crt", pair.certificate_pem)
            node.write(f"{folder}/{stem}-kubelet.key", pki.key_pem(pair.key))
        node.write(f"{folder}/client-ca.crt", cluster.authority.certificate_pem)
        user = {"client-certificate": "client-kubelet.crt", "client-key": "client-kubelet.key"}
        node.write(f"{folder}/kubelet.kubeconfig", cluster.kubeconfig_text(user))

    outcome = fleet.run("diagnose")
    assert {name: outcome.codes(name) for name in nodes} == {
        **{name: ["cert_expired", "bootstrap_missing"] for name in ("kubeadm", "openshift")},
        **{name: ["cert_expired"] for name in ("k3s", "rke2")},
        "eks": ["cert_expired", "identity_rejected"],
        "none": [],
    }
    assert outcome.report["hosts"]["none"]["status"] == "no_agent"
    for name in ("k3s", "rke2"):
        entry = outcome.report["hosts"][name]
        assert f"systemctl restart {name}-agent" in entry["findings"][-1]["advice"]
        assert entry["plan"] == []


@pytest.mark.thorough
def test_kubelet_in_a_container_is_repaired_from_outside_by_the_operators_paths(fleet):
    node = fleet.add("boxed")
    node.set_flags(hostname_override="boxed")
    node.store(CLIENT_LINK, pki.issue(pki.new_authority(), node.user).pem)
    node.systemctl("start")
    node.await_log("Unauthorized")
    node.variables.update(
        ansible_python_interpreter="/usr/bin/python3",
        nodecert_kubelet_kubeconfig=node.path(node.layout.kubeconfig),
        nodecert_kubelet_cert_dir=node.path(PKI),
        nodecert_kubelet_restart_command=shlex.join(node.systemctl_command("restart")),
    )
    outcome = fleet.run("repair")
    assert (outcome.returncode, outcome.steps("boxed")) == (0, list(faults.REENROL)), outcome.report
    node.await_registered()


def test_faults_of_the_cluster_and_of_an_image_show_across_nodes(fleet):
    ending = pki.new_authority(days=(-3600, 50))
    serving = pki.issue(ending, "kube-apiserver", alt_names=["127.0.0.1"], days=faults.EXPIRED)
    key = pki.new_key()
    with in_front_of(fleet.cluster, serving) as front:
        for node in (fleet.add(name, serving_requests=False) for name in ("one", "two")):
            trust = {"server": front.url, "certificate-authority-data": encoded(ending.certificate_pem)}
            node.write_kubeconfig(faults.FOLLOWS_LINK, trust)
            node.store(CLIENT_LINK, pki.issue(ending, node.user, key=key).pem)
            node.variables["nodecert_kubeconfig"] = fleet.folder / "none"
        outcome = fleet.run("diagnose")
    assert outcome.codes("one") == outcome.codes("two") == ["server_cert_expired", "kubelet_down", "shared_key"]
    assert [(each["code"], each["severity"], each["hosts"]) for each in outcome.report["fleet"]] == [
        ("server_cert_expired", "error", 2),
        ("ca_expiring", "warning", 2),
        ("ca_answer_unusable", "info", 0),
    ]


def test_single_aspect_modules_answer_for_a_kubelet(fleet, run_tasks):
    node = fleet.add("web")
    faults.expired(node)
    node.write_bootstrap(fleet.cluster.bootstrap_token)
    request = fleet.cluster.ask_with_token("web")
    names = ("enrolment_info", "csr_state_info", "key_match_info", "handshake_info", "clock_sync_info")
    ran = run_tasks({name: {f"nodecert.enrolment.{name}": {}} for name in names}, "-vvv", hosts=fleet.inventory())

    errors = [each["code"] for each in ran.enrolment_info["findings"] if each["severity"] == "error"]
    assert errors == ["cert_expired", "csr_pending", "kubelet_down"]
    record = ran.csr_state_info
    assert (record["state"], record["verified"], record["key_matches"]) == ("requested", True, None)
    assert [(each["name"], each["verdict"]) for each in record["requests"]] == [(request, "untied")]
    assert ran.key_match_info["match"] is True
    assert ran.handshake_info["stage"] == "client_certificate"
    assert ran.clock_sync_info["reference"] == "authority"
    assert fleet.cluster.bootstrap_token not in ran.output
