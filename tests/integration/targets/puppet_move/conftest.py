# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""An old CA and a new one. Both are stand-ins, which tell whose catalogs they were asked for. The agents are real."""

from __future__ import annotations

import pytest
from lab.playbooks import run_playbook
from lab.puppet.faults.site import Site
from lab.puppet.stand_in import StandInCa


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    with StandInCa(tmp_path_factory.mktemp("old")) as ca:
        yield ca


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    with StandInCa(tmp_path_factory.mktemp("new")) as ca:
        yield ca


@pytest.fixture(scope="module")
def site(old, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site"), old) as site:
        yield site


@pytest.fixture(scope="module")
def moving(old, new):
    """The variables of a move."""
    return {
        **new.variables,
        "nodecert_puppet_new_server": f"localhost:{new.port}",
        "nodecert_puppet_previous_bundle": str(old.bundle_file),
        "nodecert_timeout": 60,
    }


@pytest.fixture(scope="module")
def play(site, moving):
    def run(playbook, nodes, *flags, **variables):
        hosts = {node.name: node.variables for node in nodes}
        return run_playbook(playbook, hosts, *flags, scratch=site.scratch, variables={**moving, **variables})

    return run


@pytest.fixture(scope="module")
def server_of(old, new):
    """Runs the real agent, and returns which of the CAs, or of the given servers, gave it its catalog."""

    def find(node, *others):
        seen = {server: len(server.calls) for server in (old, new, *others)}
        run = node.run_agent()
        assert run.works, run.output
        catalog = f"/puppet/v3/catalog/{node.certname}"
        [server] = [each for each, count in seen.items() if any(call.path == catalog for call in each.calls[count:])]
        return server

    return find
