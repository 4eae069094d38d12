# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A variable that reaches every host changes only the one that it is about."""

from __future__ import annotations

from types import SimpleNamespace

import pytest
from lab.playbooks import run_playbook
from lab.puppet import pki
from lab.puppet.faults.site import FACTS, forget
from lab.puppet.faults.state import State, run_agents


@pytest.fixture(scope="module")
def story(site, ca):
    nodes = {name: site.enrolled(name) for name in ("shop1", "database", "from-image")}
    nodes["shop1"].enrol(facts={**FACTS, "pp_datacenter": "east"})
    nodes["shop1"].configure(certname="shop2")
    nodes["shop1"].extra_variables["nodecert_name"] = "shop2"
    nodes["database"].enrol(facts={"pp_role": "db"})
    # Anyone can fetch a certificate, so that alone ties no host to its name.
    image = nodes["from-image"]
    image.enrol(facts={"pp_role": "db"})
    image.write(image.ssldir / "certs/shop1.pem", pki.pem(ca.certificate("shop1")))
    image.write(image.ssldir / "private_keys/shop1.pem", pki.pem(pki.new_key()))

    before = {name: State.of(node) for name, node in nodes.items()}
    hosts = site.inventory(*nodes.values())
    outcome = run_playbook("repair", hosts, "-e", "nodecert_previous_name=shop1", scratch=site.scratch)
    after = {name: State.of(node) for name, node in nodes.items()}
    return SimpleNamespace(before=before, after=after, outcome=outcome, agents=run_agents(nodes.values()))


@pytest.mark.parametrize("name", ["database", "from-image"])
def test_previous_name_without_a_limit_changes_no_other_host(story, name):
    assert story.outcome.holds(name) == ["previous_name_not_held"], story.outcome.output
    assert story.after[name] == story.before[name]
    assert story.agents[name].works


def test_host_with_the_key_takes_the_name_over(story, ca):
    assert story.outcome.failed == {"database", "from-image"}, story.outcome.output
    assert pki.trusted_facts(ca.certificate("shop2")) == {**FACTS, "pp_datacenter": "east"}
    assert (ca.certificate("shop1"), story.agents["shop1"].works) == (None, True)


def test_inventory_gives_a_new_host_its_alt_names(site):
    node = site.enrolled("with-names")
    forget(node)
    addresses = ["shop.example.com", "10.0.8.4", "10.0.9.0/24"]
    node.extra_variables.update(nodecert_addresses=addresses, nodecert_puppet_ca_allows=["alt_names"])
    outcome = run_playbook("repair", site.inventory(node), scratch=site.scratch)
    assert node.run_agent().works, outcome.output
    [identity] = outcome.report["hosts"]["with-names"]["identities"]
    assert sorted(identity["certificate"]["alt_names"]) == ["DNS:shop.example.com", "DNS:with-names", "IP:10.0.8.4"]
