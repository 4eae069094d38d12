# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Agents move while they run, and no run fails."""

from __future__ import annotations

import contextlib

import pytest
from lab.breadth import THOROUGH
from lab.playbooks import run_playbook
from lab.puppet import pki
from lab.puppet.faults.site import FACTS, Site
from lab.puppet.packaged.machine import PUPPET_5, PUPPET_8
from lab.puppet.packaged.node import PackagedSite
from lab.puppet.packaged.servers import Server8
from lab.puppet.running import Loop, Service
from lab.puppet.server import PuppetServer


def keep_running(agents, move):
    """Returns the outcome of the move, once each agent has run before it and after it."""
    with contextlib.ExitStack() as stack:
        for agent in agents:
            stack.enter_context(agent)
        for agent in agents:
            agent.await_runs(1)
        moved = move()
        assert moved.returncode == 0, moved.output
        for agent in agents:
            agent.await_runs(2)
    assert [agent.failures for agent in agents] == [[] for dummy in agents]
    return moved


def test_a_loop_of_runs_and_a_daemon_move(site, new, play):
    looping, waited_for = site.enrolled("looping"), site.enrolled("daemon")
    waited_for.configure(runinterval=2, filetimeout=2)
    nodes, agents = [looping, waited_for], [Loop(looping), Service(waited_for)]
    if THOROUGH:
        nodes.append(site.enrolled("never-rereads"))
        nodes[-1].configure(runinterval=2, filetimeout=0)
        agents.append(Service(nodes[-1]))
    keep_running(agents, lambda: play("repair", nodes))
    assert {f"/puppet/v3/catalog/{node.name}" for node in nodes} <= {call.path for call in new.calls}
    assert ["Restarting with" in agent.output for agent in agents[1:]] == [False, True][: len(agents) - 1]


@pytest.mark.thorough
def test_a_loop_of_runs_and_a_daemon_move_back(site, old, play):
    nodes = [site.enrolled("looping-back"), site.enrolled("daemon-back")]
    nodes[1].configure(runinterval=2, filetimeout=0)
    moved = play("repair", nodes)
    for node in nodes:
        node.extra_variables["folder"] = moved.report["hosts"][node.name]["done"][-1]["quarantine"]
    task = {"nodecert.enrolment.quarantine_restore": {"path": "{{ folder }}"}}
    plays = [{"hosts": "all", "gather_facts": False, "tasks": [task]}]
    keep_running([Loop(nodes[0]), Service(nodes[1])], lambda: play(plays, nodes))
    assert {f"/puppet/v3/catalog/{node.name}" for node in nodes} <= {call.path for call in old.calls}


@pytest.mark.thorough
def test_agents_move_from_puppet_server_7_to_8(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("real")
    with contextlib.ExitStack() as stack:
        seven = stack.enter_context(PuppetServer(scratch / "seven"))
        eight = stack.enter_context(Server8(scratch / "eight"))
        nodes = [
            stack.enter_context(Site(scratch, seven)).enrolled("agent-7"),
            stack.enter_context(PackagedSite(scratch, seven, PUPPET_8)).enrolled("agent-8"),
        ]
        hosts = {node.name: node.variables for node in nodes}
        variables = {
            **eight.variables,
            "nodecert_puppet_new_server": f"localhost:{eight.port}",
            "nodecert_puppet_previous_bundle": seven.bundle_file,
            "nodecert_timeout": 60,
        }
        keep_running(
            list(map(Loop, nodes)), lambda: run_playbook("repair", hosts, scratch=scratch, variables=variables)
        )
        assert not seven.revoked_serials()

        # The report's advice on the old certificates.
        variables = {**seven.variables, "nodecert_decommission": list(hosts)}
        retired = run_playbook("decommission", hosts, scratch=scratch, variables=variables)
        assert retired.returncode == 0, retired.output
        assert len(seven.revoked_serials()) == len(nodes)
        seven.kill()
        for node in nodes:
            assert node.certificate == eight.certificate(node.name)
            assert pki.trusted_facts(node.certificate) == FACTS
            assert node.run_agent().works


@pytest.mark.thorough
def test_puppet_5_edits_its_own_settings(site, old, new, play, server_of):
    node = site.enter_context(PackagedSite(site.scratch, old, PUPPET_5)).enrolled("agent-5")
    node.configure(certificate_revocation="leaf")
    moved = play("repair", [node])
    assert moved.returncode == 0, moved.output
    assert server_of(node) is new
