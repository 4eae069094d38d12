# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""approve_csrs and the two modules, against the real API server and signer."""

from __future__ import annotations

import json
import re
import sys

import pytest
import yaml
from ansible_collections.nodecert.enrolment.plugins.modules import kubelet_csr_approval, kubelet_csr_info
from lab.kubernetes import pki
from lab.kubernetes.cluster import CLIENT, CLUSTER_API, OPENSHIFT, REQUESTS
from lab.kubernetes.front import in_front_of
from lab.kubernetes.second_interface import FIRST, NAME, SECOND, add_interface, enrolled_worker
from lab.playbooks import ROOT, run_playbook
from lab.reports import validate

INFO, APPROVAL = "nodecert.enrolment.kubelet_csr_info", "nodecert.enrolment.kubelet_csr_approval"


def test_second_interface_is_explained_and_approved_once_the_machine_lists_it(fleet, approve_csrs, run_tasks):
    cluster, node = fleet.cluster, enrolled_worker(fleet)
    request = add_interface(node)

    held = approve_csrs({})
    [finding] = held.report["hosts"][NAME]["findings"]
    assert (finding["code"], finding["evidence"]["unknown_addresses"]) == ("csr_unknown_address", [SECOND])
    assert f"names {SECOND}, which nothing vouches for" in held.output
    assert f"its current certificate holds {NAME}, {FIRST}; the Machine {NAME} holds {FIRST}" in held.output
    assert (held.returncode, cluster.state(request)) == (2, "Pending")

    seen = run_tasks({"record": {"nodecert.enrolment.csr_state_info": {}}}, hosts=fleet.inventory()).record
    assert (seen["agent"], seen["state"], seen["request"]["name"]) == ("kubelet", "requested", request)
    assert [each["code"] for each in seen["findings"]] == ["csr_pending"]
    assert SECOND in seen["findings"][0]["message"]

    with in_front_of(cluster) as front:
        # The Machine catches up only after the playbook has seen it lag.
        def catch_up(call):
            if sum("/machines" in each.path for each in front.calls) > 1:
                cluster.set_machine(NAME, [FIRST, SECOND, NAME])

        front.intercept = catch_up
        approved = approve_csrs({}, nodecert_kubeconfig=front.kubeconfig, nodecert_machine_wait="120")
    assert (approved.returncode, approved.steps(NAME), cluster.state(request)) == (0, ["approve"], "Issued")
    node.await_served(SECOND)
    validate(held.report)
    validate(approved.report)


def test_only_what_is_vouched_for_is_approved_and_nothing_is_denied(cluster, approve_csrs):
    ask, token = cluster.ask_as_node, {"user": "system:bootstrap:abcdef", "group": "system:bootstrappers"}
    cluster.issue(ask("renews", "renews", "10.0.2.1"))
    cluster.set_machine("by-machine", ["10.0.2.2", "By-Machine."])
    cluster.set_machine("by-cluster-api", ["fd00:0::3"], group=CLUSTER_API)
    cluster.set_machine("other-namespace", ["10.0.2.4"], namespace="tenant")
    status = {"addresses": [{"type": "InternalIP", "address": "10.0.2.5"}]}
    cluster.call("POST", "/api/v1/nodes", {"metadata": {"name": "own-word"}, "status": status})
    left = {
        "other-namespace": ask("other-namespace", "10.0.2.4"),
        "own-word": ask("own-word", "10.0.2.5"),
        "wildcard": ask("wildcard", "*.example.test"),
        "older": ask("web", "web"),
        "joining": cluster.ask_with_token("joining"),
        "nameless": cluster.submit(pki.request_pem("admin"), signer=CLIENT, **token),
    }
    passing = [
        ask("renews", "renews", "10.0.2.1"),
        ask("by-machine", "by-machine", "10.0.2.2"),
        ask("by-cluster-api", "fd00::3"),
        ask("web", "web", "10.0.2.6"),
        ask("web"),
    ]
    left["stranger"] = cluster.submit(pki.request_pem("system:node:web", alt_names=["web"]), **token)
    hosts = {
        "alias": {"nodecert_name": "web", "nodecert_addresses": "10.0.2.6"},
        "wildcard": {"nodecert_addresses": ["*.example.test"]},
        "joining": {},
    }

    planned = approve_csrs(hosts, "--check")
    assert {cluster.state(name) for name in (*passing, *left.values())} == {"Pending"}
    assert (planned.steps("alias", "plan"), planned.steps("alias")) == (["approve", "approve"], [])

    outcome = approve_csrs(hosts)
    assert {cluster.state(name) for name in passing} == {"Issued"}
    assert {cluster.state(name) for name in left.values()} == {"Pending"}
    assert {host: outcome.codes(host) for host in outcome.report["hosts"]} == {
        **{name: [] for name in ("renews", "by-machine", "by-cluster-api")},
        **{name: ["csr_unknown_address"] for name in ("other-namespace", "own-word")},
        **{name: ["csr_refused"] for name in ("alias", "wildcard")},
        "joining": ["csr_pending"],
    }
    assert [each["code"] for each in outcome.report["fleet"]] == ["csr_refused", "csr_pending"]
    assert re.search("playbooks/repair.yml --become .*--limit joining", outcome.output)


@pytest.mark.parametrize("core", [pytest.param("core-2.16", marks=pytest.mark.thorough), "core-latest"])
def test_limit_and_pattern_leave_other_nodes_alone_and_play_variables_apply(cluster, tmp_path, core):
    hosts = {name: {"nodecert_kubeconfig": tmp_path / name} for name in ("one", "two", "three", "twin")}
    cluster.set_machine("outsider", ["outsider", "outsider.test"])
    requests = {name: cluster.ask_as_node(name, name, f"{name}.test") for name in (*hosts, "outsider")}
    hosts["beyond-the-limit"] = {"nodecert_name": "twin", "nodecert_kubeconfig": tmp_path / "other"}
    # The play outranks the inventory, and -e the play.
    variables = {"nodecert_kubeconfig": cluster.kubeconfig, "nodecert_kube_context": "outranked"}
    variables["nodecert_addresses"] = "{{ inventory_hostname }}.test"
    play = {"import_playbook": ROOT / "playbooks" / "approve_csrs.yml", "vars": variables}
    flags = ("--limit", "one,two,twin", "-e", "nodecert_hosts=t* nodecert_kube_context=lab")
    outcome = run_playbook([play], hosts, *flags, scratch=tmp_path, bin_dir=ROOT / ".tools" / core / "bin")
    assert {host: outcome.codes(host) for host in outcome.report["hosts"]} == {
        "two": [],
        "twin": ["csr_unknown_address"],
    }
    assert [name for name, request in requests.items() if cluster.state(request) != "Pending"] == ["two"]


@pytest.mark.thorough
def test_inventory_vouches_for_the_second_interface_in_a_cluster_without_machines(cluster, approve_csrs):
    request = cluster.ask_as_node(NAME, FIRST, SECOND)
    with in_front_of(cluster) as front:
        front.intercept = lambda call: (
            (404, "404 page not found") if call.path.endswith((OPENSHIFT, CLUSTER_API)) else None
        )
        held = approve_csrs({}, nodecert_kubeconfig=front.kubeconfig, nodecert_addresses={NAME: [FIRST]})
    assert "the cluster has no Machines; the inventory holds worker-1, 10.0.134.214." in held.output
    approved = approve_csrs({}, nodecert_addresses=json.dumps({NAME: [FIRST, SECOND]}))
    assert (approved.returncode, cluster.state(request)) == (0, "Issued")


@pytest.mark.thorough
def test_request_that_no_signer_answers_fails_the_run(cluster, approve_csrs):
    cluster.ask_as_node("web", "web")
    cluster.stop_signer()
    try:
        outcome = approve_csrs({"web": {}}, nodecert_issue_timeout=1)
    finally:
        cluster.start_signer()
    assert (outcome.returncode, outcome.codes("web"), outcome.steps("web")) == (2, ["csr_not_issued"], ["approve"])


def test_examples_work_and_a_second_approval_changes_nothing(cluster, run_tasks):
    cluster.set_machine("worker-2", ["worker-2"])
    by_machine = cluster.ask_as_node("worker-2", "worker-2")
    by_option = cluster.ask_as_node(NAME, NAME, FIRST, SECOND)
    judge, tell = yaml.safe_load(kubelet_csr_info.EXAMPLES)
    wait, vouch = yaml.safe_load(kubelet_csr_approval.EXAMPLES)
    tasks = {"csrs": judge, "told": tell, "dry": {**vouch, "check_mode": True}, "vouched": vouch, "waited": wait}
    ran = run_tasks({**tasks, "again": wait}, "--diff", env={"KUBECONFIG": str(cluster.kubeconfig)})

    verdicts = {each["name"]: each["verdict"] for each in ran.csrs["requests"]}
    assert verdicts == {by_machine: "approvable", by_option: "csr_unknown_address"}
    assert any(SECOND in reason for reason in ran.told["msg"])
    results = (ran.dry, ran.vouched, ran.waited, ran.again)
    assert [each["approved"] for each in results] == [[by_option], [by_option], [by_machine], []]
    assert [each["changed"] for each in results] == [True, True, True, False]
    assert [each["state"] for each in ran.vouched["requests"]] == ["issued"]
    assert f"+ Approved. The serving request {by_option}" in ran.output


def test_pages_expiry_throttling_and_conflicts_are_survived(cluster, run_tasks):
    requests = {name: cluster.ask_as_node(name, name) for name in ("calm", "touched", "swapped", "deleted", "last")}
    mishaps = set()

    def once(mishap):
        return mishap not in mishaps and not mishaps.add(mishap)

    def intercept(call):
        call.path = call.path.replace("limit=500", "limit=2")
        if "continue=" in call.path and once("expired"):
            return 410, '{"message": "The provided continue parameter is too old."}'
        node = next((node for node, name in requests.items() if f"/{name}/approval" in call.path), None)
        if not node or not once(node):
            return None
        path = f"{REQUESTS}/{requests[node]}"
        if node == "touched":
            cluster.call("PATCH", path, {"metadata": {"labels": {"seen": "yes"}}})
        elif node in ("swapped", "deleted"):
            cluster.call("DELETE", path)
        if node == "swapped":
            greedy = cluster.call("GET", f"{REQUESTS}/{cluster.ask_as_node(node, 'kubernetes.default.svc')}")
            again = {"metadata": {"name": requests[node]}, "spec": greedy["spec"]}
            cluster.call("POST", REQUESTS, again, user=f"system:node:{node}", group="system:nodes")
        return (429, "Too many requests, please try again later.") if node == "calm" else None

    with in_front_of(cluster) as front:
        front.intercept = intercept
        options = {"kubeconfig": front.kubeconfig, "addresses": {name: [] for name in requests}}
        result = run_tasks({"approval": {APPROVAL: options}}).approval

    assert mishaps == {"expired", *requests}
    assert not result["failed"]
    assert set(result["approved"]) == {requests[name] for name in ("calm", "touched", "last")}
    assert cluster.state(requests["swapped"]) == "Pending"
    assert {each["node"] for each in result["requests"]} == set(requests) - {"deleted"}


@pytest.mark.thorough
def test_each_cluster_of_an_inventory_is_visited_and_one_that_is_down_is_named(cluster, tmp_path):
    request = cluster.ask_as_node("web", "web")
    cluster.set_machine("tenant", ["10.0.2.7"], namespace="tenant")
    cluster.ask_as_node("tenant", "10.0.2.7")
    cluster.ask_as_node("db", "db")
    down = cluster.write_kubeconfig("down", {"token": "x"}, {"server": "https://127.0.0.1:1"})
    hosts = {
        "web": {"nodecert_delegate": "bastion", "nodecert_kube_context": "lab"},
        "db": {"nodecert_kubeconfig": down},
        "puppet-only": {},
    }
    hosts["tenant"] = {**hosts["web"], "nodecert_machine_namespace": "tenant"}
    # Only the delegate knows the way to the first cluster.
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nKUBECONFIG={cluster.kubeconfig} exec {sys.executable} "$@"\n')
    python.chmod(0o755)
    hosts["bastion"] = {"ansible_connection": "local", "ansible_python_interpreter": python}
    outcome = run_playbook("approve_csrs", hosts, scratch=tmp_path)
    assert {host: entry["status"] for host, entry in outcome.report["hosts"].items()} == {
        "web": "healthy",
        "tenant": "healthy",
        "db": "unknown",
        f"db at {cluster.url}": "broken",
    }
    assert "https://127.0.0.1:1 cannot be reached: Connection refused" in outcome.output
    assert (outcome.returncode, cluster.state(request)) == (2, "Issued")
