# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A Windows node moves like any other."""

from __future__ import annotations

import pytest
from lab.playbooks import run_playbook
from lab.windows.node import WindowsNode

pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def fleet(site, new, moving):
    hosts = {name: WindowsNode(site.enrolled(name)) for name in ("moves", "flag", "busy", "overridden")}
    for host in hosts.values():
        # The lab links to the node's folder, and on Windows a repair writes through no link.
        folder = host.program_data / "PuppetLabs/puppet"
        folder.unlink()
        folder.mkdir()
        site.mount(folder, "--bind", host.node.folder)
    hosts["flag"].configure(service_command=hosts["flag"].state["service_command"] + " --server=old.invalid")
    hosts["busy"].configure(runs=["ruby -S -- puppet agent --onetime"])
    inventory = {name: site.enter_context(host.over_winrm()).variables() for name, host in hosts.items()}
    inventory["busy"]["nodecert_lock_timeout"] = 1
    inventory["overridden"].update(nodecert_puppet_new_server="", nodecert_puppet_settings={"serverport": new.port})
    outcome = run_playbook("repair", inventory, scratch=site.scratch, variables=moving, env={"ANSIBLE_TIMEOUT": "120"})
    return {name: host.node for name, host in hosts.items()}, outcome


def test_it_moves(fleet, server_of, new):
    nodes, outcome = fleet
    assert outcome.failed == set(nodes) - {"moves"}, outcome.output
    assert server_of(nodes["moves"]) is new
    assert outcome.codes("moves", "info").count("moved") == 1


@pytest.mark.parametrize(
    ("name", "words"),
    [("flag", "--server=old.invalid"), ("busy", "has not ended after 1 s"), ("overridden", "settings_not_in_use")],
)
def test_one_that_cannot_keeps_its_old_server(fleet, server_of, old, name, words):
    nodes, outcome = fleet
    assert words in str(outcome.report["hosts"][name])
    assert server_of(nodes[name]) is old
