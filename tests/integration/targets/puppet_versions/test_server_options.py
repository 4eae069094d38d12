# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Puppet Server 8 with enable-infra-crl and allow-auto-renewal. Every certificate here is signed by the server."""

from __future__ import annotations

from datetime import timedelta
from types import SimpleNamespace

import pytest
from lab.playbooks import run_playbook
from lab.puppet import pki
from lab.puppet.faults.site import FACTS
from lab.puppet.faults.state import State, run_agents
from lab.puppet.packaged.machine import UNDER_TEST

REVOKED = ["revoked", "cleaned"]


def enrol_through_the_server(node):
    node.submit_request(facts=FACTS)
    node.ca.sign(node.certname)
    node.request_file.unlink()
    node.write(node.cert_file, pki.pem(node.ca.certificate(node.certname)))
    # The served CRL is not the one that the CA keeps for itself.
    node.write(node.crl_file, node.ca.call("GET", "certificate_revocation_list/ca")[1])


def life_of(certificate):
    return certificate.not_valid_after_utc - certificate.not_valid_before_utc


pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def fleet(new_site):
    site = new_site(UNDER_TEST[-1], enable_infra_crl=True, allow_auto_renewal=True)
    nodes = {name: site.new(name) for name in ("renewing", "rebuilt", "forgiven", *REVOKED)}
    for name in ("rebuilt", "forgiven", *REVOKED):
        enrol_through_the_server(nodes[name])
    nodes["rebuilt"].wipe()
    for name in ("forgiven", *REVOKED):
        site.ca.revoke(name)
    site.ca.delete("cleaned")
    nodes["forgiven"].extra_variables["nodecert_reenrol_revoked"] = ["forgiven"]
    # Only the agent's own request shows what the server gives to an agent that can renew.
    nodes["renewing"].run_agent()
    site.ca.sign("renewing")
    earlier = run_agents([nodes["renewing"], nodes["revoked"]])

    before = {name: State.of(node) for name, node in nodes.items()}
    repair = run_playbook("repair", site.inventory(*nodes.values()), scratch=site.scratch)
    after = {name: State.of(node) for name, node in nodes.items()}
    agents = {**earlier, **run_agents([nodes["rebuilt"], nodes["forgiven"]])}
    return SimpleNamespace(site=site, nodes=nodes, before=before, repair=repair, after=after, agents=agents)


def test_server_refuses_a_revoked_agent_that_its_served_crl_does_not_list(fleet):
    served = pki.load_crls(fleet.site.ca.call("GET", "certificate_revocation_list/ca")[1])
    assert [entry for crl in served for entry in crl] == []
    assert "alert certificate unknown" in fleet.agents["revoked"].output


def test_revocation_is_found_through_the_credential(fleet):
    assert fleet.repair.codes("revoked") == ["cert_revoked"]
    assert fleet.repair.holds("revoked") == ["revoked_on_purpose"]


@pytest.mark.parametrize("name", REVOKED)
def test_revoked_node_is_broken_and_stays_out(fleet, name):
    assert fleet.repair.report["hosts"][name]["status"] == "broken"
    assert fleet.before[name] == fleet.after[name]


@pytest.mark.thorough
def test_revoked_node_is_broken_without_a_credential_too(fleet):
    hosts = fleet.site.inventory(*(fleet.nodes[name] for name in REVOKED), credential=False)
    diagnosis = run_playbook("diagnose", hosts, scratch=fleet.site.scratch)
    assert [diagnosis.report["hosts"][name]["status"] for name in REVOKED] == ["broken", "broken"]


@pytest.mark.parametrize("name", ["rebuilt", "forgiven"])
def test_repair_works_although_no_revocation_shows_on_the_served_crl(fleet, name):
    assert fleet.repair.report["hosts"][name]["status"] == "healthy", fleet.repair.output
    assert fleet.agents[name].works, fleet.agents[name].output
    assert fleet.before[name].record.serial_number in fleet.site.ca.revoked_serials()
    assert fleet.after[name].public_key != fleet.before[name].public_key


def test_sixty_day_certificate_gets_no_warning(fleet):
    assert fleet.agents["renewing"].works, fleet.agents["renewing"].output
    assert life_of(fleet.nodes["renewing"].certificate) < timedelta(days=62)
    assert fleet.repair.codes("renewing") == []
    assert fleet.before["renewing"] == fleet.after["renewing"]


@pytest.mark.parametrize("name", ["rebuilt", "forgiven"])
def test_repaired_node_gets_as_short_a_certificate_as_the_agent_would(fleet, name):
    assert life_of(fleet.nodes[name].certificate).days == life_of(fleet.nodes["renewing"].certificate).days
    assert fleet.repair.codes(name) == []
