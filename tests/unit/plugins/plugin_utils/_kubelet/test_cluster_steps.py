# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The delegate submits and approves a batch's requests together, and one node's trouble stays its own."""

from __future__ import annotations

import time

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._kubelet import cluster_steps
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._kubelet.cluster_steps import (
    NodeArguments,
    approve,
    sign,
)
from lab.kubernetes import objects, pki

USER = "system:node:web"


class Cluster:
    """Stands in for the two modules. It issues every request but those of the node `forbidden`."""

    def __init__(self, *requests, readings=1000, conflicts=0):
        self.requests, self.calls, self.readings, self.conflicts = requests, [], readings, conflicts

    def run(self, module, arguments):
        self.calls.append((module, arguments))
        if module == "kubernetes_cluster_info":
            self.readings -= 1
            if self.readings < 0:
                return {}, "It answered 503."
            machines = [objects.machine(node, node) for node in arguments["nodes"]]
            return objects.reading(self.requests, machines), None
        items = arguments.get("approve") or [objects.request("web", pem=each) for each in arguments["submit"]]
        return {"outcomes": [self._decide(item) for item in items]}, None

    def _decide(self, item):
        user, name = item["spec"]["username"], item["metadata"]["name"]
        if user.endswith(":forbidden"):
            return {"name": name, "outcome": "error", "message": "Forbidden.", "item": item}
        self.conflicts -= 1
        if self.conflicts >= 0:
            return {"name": name, "outcome": "stale", "message": "Conflict.", "item": item}
        status = objects.decided("Approved", pair=pki.issue(objects.AUTHORITY, user))
        return {"name": name, "outcome": "approved", "message": "", "item": {**item, "status": status}}

    def approve(self, *batch):
        options = {"kinds": ["serving"], "machine_namespace": "machines", "machine_wait": 0, "issue_timeout": 1}
        return approve(self.run, batch, access={}, **options)


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (pki.request_pem("system:node:control-plane"), "another node"),
        (pki.request_pem(USER, "system:node:control-plane"), "exactly one CN"),
        (pki.request_pem(USER, organisations=["system:nodes", "system:masters"]), "organisation"),
        (pki.request_pem(USER, alt_names=["kubernetes"]), "no SANs"),
        (pki.request_pem("system:node:db") + pki.request_pem(USER), "more than one PEM block"),
        (None, "not a readable"),
        (pki.request_pem(USER) + "\udc80", "not a readable"),
    ],
    ids=lambda value: value if value and "BEGIN" not in value else "",
)
def test_request_for_more_than_the_node_never_reaches_the_cluster(sent, cause):
    cluster, honest = Cluster(), pki.request_pem("system:node:db")
    outcomes = sign(cluster.run, [NodeArguments("web", sent), NodeArguments("db", honest)], access={}, issue_timeout=1)
    assert cause in str(outcomes["web"])
    assert "BEGIN CERTIFICATE" in outcomes["db"]["certificate"]
    assert [arguments["submit"] for dummy, arguments in cluster.calls] == [[honest]]


def test_batch_is_listed_once_and_each_node_gets_its_own_outcome():
    requests = {node: objects.request(node, node) for node in ("web", "db", "forbidden", "bystander")}
    cluster = Cluster(*requests.values())
    outcomes = cluster.approve(NodeArguments("web"), NodeArguments("db"), NodeArguments("forbidden"))

    assert [module for module, dummy in cluster.calls] == ["kubernetes_cluster_info", "kubernetes_csr_step"]
    assert requests["bystander"] not in cluster.calls[1][1]["approve"]
    assert str(outcomes["forbidden"]) == "Forbidden."
    assert outcomes["web"]["serving_fingerprint"] != outcomes["db"]["serving_fingerprint"]
    for node in ("web", "db"):
        answer = outcomes[node]["answer"]
        assert [each["metadata"] for each in answer["requests"]] == [requests[node]["metadata"]]
        assert [each["node"] for each in answer["machines"]["items"]] == [node]


@pytest.mark.parametrize(
    ("restarted_at", "cause"), [(time.time() - 60, "asked for no serving certificate"), ("soon", "did not say when")]
)
def test_request_from_before_a_restart_is_left_while_the_others_go_on(monkeypatch, restarted_at, cause):
    monkeypatch.setattr(cluster_steps, "_MUST_ASK_SECONDS", 0)
    stale, fresh = objects.request("web", "web", age=7200), objects.request("db", "db")
    cluster = Cluster(stale, fresh)
    outcomes = cluster.approve(
        NodeArguments("web", restarted_at=restarted_at), NodeArguments("db", restarted_at=time.time() - 60)
    )
    assert cause in str(outcomes["web"])
    assert outcomes["db"]["changed"]
    assert cluster.calls[-1][1]["approve"] == [fresh]


def test_failed_reading_during_the_wait_for_one_node_fails_no_other(monkeypatch):
    monkeypatch.setattr(cluster_steps, "_MUST_ASK_SECONDS", 0.5)
    monkeypatch.setattr(cluster_steps, "_POLL_SECONDS", 0.1)
    cluster, restart = Cluster(objects.request("db", "db"), readings=1), time.time() - 60
    outcomes = cluster.approve(NodeArguments("web", restarted_at=restart), NodeArguments("db", restarted_at=restart))
    assert str(outcomes["web"]) == "It answered 503."
    assert outcomes["db"]["changed"]


@pytest.mark.parametrize(("conflicts", "failure"), [(3, None), (4, "Conflict.")])
def test_request_that_changes_is_judged_again_three_times(conflicts, failure):
    outcome = Cluster(objects.request("db", "db"), conflicts=conflicts).approve(NodeArguments("db"))["db"]
    assert (None if isinstance(outcome, dict) else str(outcome)) == failure
