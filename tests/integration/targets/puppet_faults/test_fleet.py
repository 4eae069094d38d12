# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What shows only across hosts: strangers at the CA, a fault of the CA, the cap, and names beyond a limit."""

from __future__ import annotations

import json

import pytest
from lab.playbooks import run_playbook
from lab.puppet import pki
from lab.puppet.faults import RECIPES
from lab.puppet.faults.state import State
from lab.puppet.node import Node, inventory
from lab.puppet.stand_in import StandInCa


@pytest.fixture(scope="module")
def nodes(site):
    recipes = {
        "first": "rebuilt",
        "second": "key_replaced",
        "mendable": "certificate_empty",
        "claimant": "never_enrolled",
        "beyond-limit": "healthy",
        "retired": "healthy",
        "stranger": "own_request_pending",
    }
    nodes = {name: site.broken(name, RECIPES[recipe]) for name, recipe in recipes.items()}
    nodes["claimant"].configure(certname=nodes["beyond-limit"].name)
    nodes["claimant"].extra_variables["nodecert_name"] = nodes["beyond-limit"].name
    # Another way to the CA is not another CA.
    nodes["beyond-limit"].extra_variables.update(nodecert_timeout=5, nodecert_puppet_ca_url=None)
    return nodes


@pytest.fixture(scope="module")
def stranded(site):
    ca = site.enter_context(StandInCa(site.scratch / "neglected-ca", server_days=(-365, -1)))
    nodes = [Node(site.scratch, f"stranded-{number}", ca) for number in range(3)]
    for node in nodes:
        node.enrol()
    return nodes


@pytest.fixture(scope="module")
def before(nodes):
    return {name: State.of(node) for name, node in nodes.items()}


@pytest.fixture(scope="module")
def outcome(site, nodes, stranded, before):
    listed = [node for name, node in nodes.items() if name not in ("retired", "stranger")]
    hosts = site.inventory(*listed, *stranded)
    limit = f"all:!{nodes['beyond-limit'].name}"
    return run_playbook("repair", hosts, "--limit", limit, scratch=site.scratch, variables={"nodecert_max_reenrol": 1})


@pytest.mark.parametrize("name", ["first", "second"])
def test_over_the_cap_no_identity_is_replaced(nodes, before, outcome, name):
    assert outcome.holds(nodes[name].name) == ["too_many_reenrolments"]
    assert State.of(nodes[name]) == before[name]


def test_holds_leave_other_hosts_going(nodes, outcome):
    assert outcome.report["hosts"][nodes["mendable"].name]["status"] == "healthy"
    assert outcome.returncode != 0


def test_name_of_a_host_beyond_the_limit_is_held(nodes, before, outcome):
    assert "duplicate_name" in outcome.holds(nodes["claimant"].name)
    assert State.of(nodes["beyond-limit"]) == before["beyond-limit"]


@pytest.mark.parametrize("name", ["retired", "stranger"])
def test_record_of_no_host_is_listed_as_info_and_left_alone(nodes, before, outcome, name):
    listed = [finding for finding in outcome.report["fleet"] if nodes[name].name in json.dumps(finding)]
    assert [finding["severity"] for finding in listed] == ["info"]
    assert State.of(nodes[name]) == before[name]


@pytest.mark.parametrize("name", ["first", "mendable", "beyond-limit"])
def test_record_of_an_inventory_host_is_no_stranger(nodes, outcome, name):
    notes = [finding for finding in outcome.report["fleet"] if finding["severity"] == "info"]
    assert nodes[name].name not in json.dumps(notes)


def test_fault_of_the_ca_appears_once_with_the_number_of_hosts_that_it_breaks(stranded, outcome):
    [finding] = [finding for finding in outcome.report["fleet"] if finding["severity"] != "info"]
    assert finding["code"] == "server_cert_expired"
    assert finding["hosts"] == 3
    assert "server_cert_expired (error, 3 hosts)" in outcome.output
    assert [outcome.codes(node.name) for node in stranded] == [["server_cert_expired"]] * 3


def test_healthy_fleet_exits_zero_and_the_ca_is_only_read(site):
    ca = site.enter_context(StandInCa(site.scratch / "one-tier-ca", chain=pki.new_chain(tiers=1)))
    node = Node(site.scratch, "quiet", ca)
    node.enrol()
    outcome = run_playbook("diagnose", inventory(node), scratch=site.scratch)
    assert outcome.returncode == 0, outcome.output
    assert outcome.report["summary"] == {
        "healthy": 1,
        "warning": 0,
        "broken": 0,
        "unknown": 0,
        "unreachable": 0,
        "no_agent": 0,
    }
    assert {call.method for call in ca.calls} == {"GET"}
    assert [call.path for call in ca.access_checks] == ["/puppet/v3/catalog/quiet"]
