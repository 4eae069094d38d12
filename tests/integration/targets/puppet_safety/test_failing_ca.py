# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A real CA that can store no request, and a node that answers too late."""

from __future__ import annotations

import contextlib
import threading

import pytest
from lab.breadth import THOROUGH
from lab.playbooks import run_playbook
from lab.puppet import pki
from lab.puppet.faults.site import FACTS
from lab.puppet.faults.state import run_agents
from lab.puppet.pauses import Pauses


@contextlib.contextmanager
def storing_no_request(ca):
    folder, aside = ca.cadir / "requests", ca.cadir / "requests-aside"
    folder.rename(aside)
    folder.write_text("")
    try:
        yield
    finally:
        folder.unlink()
        aside.rename(folder)


def working_nodes(site, prefix, days):
    """All but the first have a challenge password."""
    nodes = [site.enrolled(f"{prefix}-{number}") for number in range(3 if THOROUGH else 2)]
    nodes[0].write_csr_attributes(FACTS)
    for node in nodes:
        node.enrol(days=(-900, days), facts=FACTS)
    return nodes


@pytest.mark.parametrize(("days", "may_be_down"), [pytest.param(10, 0, marks=pytest.mark.thorough), (400, 1)])
def test_renewal_that_the_ca_cannot_serve_fails_and_takes_down_no_more_than_the_design_allows(
    site, ca, days, may_be_down
):
    nodes, revoked = working_nodes(site, f"ends-in-{days}", days), ca.revoked_serials()
    options = {"scratch": site.scratch, "variables": {"nodecert_renew_within": 500}}
    with storing_no_request(ca):
        outcome = run_playbook("repair", site.inventory(*nodes), **options)
    assert outcome.failed == {node.name for node in nodes}, outcome.output
    assert [run.works for run in run_agents(nodes).values()].count(False) <= may_be_down
    assert len(ca.revoked_serials() - revoked) == may_be_down

    again = run_playbook("repair", site.inventory(*nodes), **options)
    assert again.returncode == 0, again.output
    assert [(node.certificate, pki.trusted_facts(node.certificate)) for node in nodes] == [
        (ca.certificate(node.name), FACTS) for node in nodes
    ]


@pytest.mark.thorough
def test_result_that_comes_after_the_plays_timeout_fails_its_host_and_the_node_works(site):
    [node, *dummy] = working_nodes(site, "late", 10)
    play = {"hosts": "all", "gather_facts": False, "timeout": 20, "roles": ["nodecert.enrolment.reenrol"]}
    over = threading.Event()
    with Pauses({(node.name, "prove"): lambda: over.wait(600)}) as pauses:
        options = {"variables": {"nodecert_renew_within": 30}, "env": pauses.environment}
        outcome = run_playbook([play], site.inventory(node), scratch=site.scratch, **options)
        agent = node.run_agent()
        over.set()
    assert (outcome.failed, "was lost" in outcome.output) == ({node.name}, True), outcome.output
    assert agent.works, agent.output
