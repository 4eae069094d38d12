# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One repair of a fleet with every version in it. Nothing tells the collection where a node keeps its files."""

from __future__ import annotations

from types import SimpleNamespace

import pytest
from lab.playbooks import complaints, run_playbook
from lab.puppet import pki
from lab.puppet.faults.site import FACTS
from lab.puppet.faults.state import State, run_agents
from lab.puppet.packaged.machine import PUPPET_5, UNDER_TEST


def populate(site):
    """A bare node has lost the packaged puppet.conf, and takes its certname from its host name."""
    suffix = f"{site.release.name}.example.test"
    nodes = {
        "has-run": site.enrolled(f"has-run.{suffix}"),
        "bare": site.enrolled(f"bare.{suffix}", bare=True),
        "rebuilt": site.enrolled(f"rebuilt.{suffix}", bare=True),
    }
    nodes["rebuilt"].wipe()
    runs = run_agents([nodes["has-run"], nodes["rebuilt"]])
    assert runs[nodes["has-run"].name].works, runs
    assert "does not match" in runs[nodes["rebuilt"].name].output, runs
    if site.release == PUPPET_5:
        # This master gives an expired certificate the status of a revoked one.
        nodes["expired"] = site.new(f"expired.{suffix}")
        nodes["expired"].enrol(days=(-365, -1), facts=FACTS)
        site.ca.submit("unlisted", pki.new_request("unlisted", pki.new_key()))
    return nodes


@pytest.fixture(scope="module")
def fleet(new_site, tmp_path_factory):
    nodes, hosts = {}, {}
    for release in UNDER_TEST:
        site = new_site(release)
        for kind, node in populate(site).items():
            nodes[release, kind] = node
            hosts.update(site.inventory(node))
    before = {node.name: State.of(node) for node in nodes.values()}
    repair = run_playbook("repair", hosts, scratch=tmp_path_factory.mktemp("runs"))
    after = {node.name: State.of(node) for node in nodes.values()}
    agents = run_agents(node for (release, kind), node in nodes.items() if kind != "has-run")
    return SimpleNamespace(nodes=nodes, before=before, repair=repair, after=after, agents=agents)


def each(*kinds):
    pairs = [(release, kind) for release in UNDER_TEST for kind in kinds if kind != "expired" or release == PUPPET_5]
    return pytest.mark.parametrize("node", pairs, indirect=True, ids=lambda pair: f"{pair[0].name}-{pair[1]}")


@pytest.fixture
def node(fleet, request):
    return fleet.nodes[request.param]


def test_repair_succeeds_without_a_complaint(fleet):
    assert (fleet.repair.returncode, complaints(fleet.repair.output)) == (0, []), fleet.repair.output


@each("has-run", "bare", "rebuilt", "expired")
def test_node_is_reported_healthy(fleet, node):
    entry = fleet.repair.report["hosts"][node.name]
    assert entry["status"] == "healthy", entry


@each("bare", "rebuilt", "expired")
def test_real_agent_works(fleet, node):
    assert fleet.agents[node.name].works, fleet.agents[node.name].output


@each("has-run", "bare")
def test_working_node_is_untouched(fleet, node):
    assert fleet.before[node.name] == fleet.after[node.name]


@each("rebuilt", "expired")
def test_broken_node_gets_a_new_certificate_with_its_trusted_facts(fleet, node):
    before, after = fleet.before[node.name], fleet.after[node.name]
    assert after.record == node.certificate != before.record
    assert pki.trusted_facts(after.record) == FACTS


@each("rebuilt")
def test_certificate_of_the_lost_key_is_revoked(fleet, node):
    assert fleet.before[node.name].record.serial_number in node.ca.revoked_serials()


@pytest.mark.parametrize("release", UNDER_TEST, ids=lambda release: release.name)
def test_ca_is_listed(fleet, release):
    assert "ca_answer_unusable" not in [finding["code"] for finding in fleet.repair.report["fleet"]]
