# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The role in a user's own play, and changes of the CA."""

from __future__ import annotations

import json
import re
from types import SimpleNamespace

import pytest
from lab.playbooks import run_playbook
from lab.puppet import pki
from lab.puppet.faults import RECIPES
from lab.puppet.faults.site import FACTS
from lab.puppet.faults.state import State, run_agents
from lab.puppet.node import Node
from lab.puppet.stand_in import StandInCa


def provisioning_play(folder):
    def note(name, content):
        return {"copy": {"dest": f"{folder}/{{{{ inventory_hostname }}}}.{name}", "content": content, "mode": "600"}}

    return [
        {
            "hosts": "all",
            "gather_facts": False,
            # This leaves what a node's own facts would.
            "pre_tasks": [
                {
                    "set_fact": {"nodecert_reenrol_revoked": ["liar"], "cacheable": True},
                    "when": "inventory_hostname == 'liar'",
                }
            ],
            "roles": [{"role": "nodecert.enrolment.reenrol", "vars": {"nodecert_renew_within": 30}}],
            "post_tasks": [note("result", "{{ nodecert_result | to_json }}")],
            "handlers": [{"name": "Note the new key", "listen": "nodecert key changed", **note("told", "yes")}],
        }
    ]


@pytest.fixture(scope="module")
def play(site):
    recipes = {
        "liar": "revoked_unawares",
        "short-lived": "healthy",
        "new": "never_enrolled",
        "expiring": "certificate_expiring",
        "healthy": "healthy",
        "mended": "crl_empty",
        "revoked": "revoked_unawares",
    }
    nodes = {name: site.broken(name, RECIPES[recipe]) for name, recipe in recipes.items()}
    nodes["short-lived"].enrol(days=(-1, 20))
    nodes["new"].extra_variables["nodecert_puppet_extensions"] = {"pp_datacenter": "zürich"}
    outcome = run_playbook(provisioning_play(site.scratch), site.inventory(*nodes.values()), scratch=site.scratch)
    results = {path.stem: json.loads(path.read_text()) for path in site.scratch.glob("*.result")}
    return SimpleNamespace(nodes=nodes, outcome=outcome, results=results)


def test_provisioning_play_enrols_a_new_host_with_the_facts_of_the_inventory(play):
    assert play.results["new"]["status"] == "healthy", play.outcome.output
    assert pki.trusted_facts(play.nodes["new"].certificate) == {"pp_datacenter": "zürich"}
    assert play.nodes["new"].run_agent().works


def test_certificate_is_renewed_before_it_ends(play):
    node = play.nodes["expiring"]
    assert (node.certificate.not_valid_after_utc - node.certificate.not_valid_before_utc).days > 1800
    assert "revoke" not in [step["step"] for step in play.results["expiring"]["done"]]
    assert node.run_agent().works


def test_certificate_that_was_just_signed_is_not_renewed_again(play):
    assert play.results["short-lived"]["done"] == []


def test_node_cannot_lift_a_hold_through_its_facts(play):
    assert State.of(play.nodes["liar"]).record_revoked
    assert re.search(r"fatal: \[liar\b.*facts set nodecert_reenrol_revoked", play.outcome.output)


def test_handler_topic_is_told_of_new_keys_only(site, play):
    assert {path.stem for path in site.scratch.glob("*.told")} == {"new", "expiring"}


def test_role_fails_the_host_that_it_cannot_enrol_and_no_other(play):
    assert set(play.results) == {"new", "expiring", "healthy", "mended", "short-lived"}
    assert re.search(r"fatal: \[revoked\b.*revoked_on_purpose", play.outcome.output)


def test_role_refuses_a_strategy_that_lets_hosts_run_ahead(site):
    node = site.broken("ahead", RECIPES["rebuilt"])
    before, plays = State.of(node), [{**provisioning_play(site.scratch)[0], "strategy": "free"}]
    outcome = run_playbook(plays, site.inventory(node), scratch=site.scratch)
    assert (outcome.returncode, "Use linear" in outcome.output, State.of(node)) == (2, True, before)


@pytest.fixture(scope="module")
def authorities(site, ca):
    """One inventory with three CAs: the real one, which replaced another; one that was extended; and a second site."""
    previous = pki.new_chain()
    (site.scratch / "previous.pem").write_bytes(pki.pem(*(link.certificate for link in previous)))
    nodes = {name: Node(site.scratch, name, ca) for name in ("carried-over", "not-carried-over")}
    for node in nodes.values():
        node.write_csr_attributes(FACTS)
        node.write(node.bundle_file, (site.scratch / "previous.pem").read_bytes())
        node.write(node.crl_file, pki.pem(*(link.crl() for link in previous)))
        node.write(node.cert_file, pki.pem(previous[0].issue(node.name, node.replace_key().public_key(), facts=FACTS)))
    nodes["carried-over"].extra_variables["nodecert_puppet_previous_bundle"] = site.scratch / "previous.pem"

    nodes["extended"] = node = site.enrolled("extended")
    site.move_to_stand_in(node)
    RECIPES["bundle_has_ended"].build(node, site)

    nodes["web"] = site.broken("web", RECIPES["rebuilt"])
    nodes["web-elsewhere"] = node = Node(
        site.scratch, "web-elsewhere", site.enter_context(StandInCa(site.scratch / "b"))
    )
    node.configure(certname="web")
    node.extra_variables["nodecert_name"] = "web"
    node.enrol()
    node.wipe()

    before = {name: State.of(node) for name, node in nodes.items()}
    outcome = run_playbook("repair", site.inventory(*nodes.values()), scratch=site.scratch)
    return SimpleNamespace(nodes=nodes, before=before, outcome=outcome)


@pytest.mark.thorough
def test_identity_from_a_replaced_ca_is_carried_over_when_the_operator_gives_its_bundle(authorities):
    node = authorities.nodes["carried-over"]
    assert node.run_agent().works, authorities.outcome.output
    assert pki.trusted_facts(node.certificate) == FACTS


@pytest.mark.thorough
def test_certificate_of_an_unknown_ca_vouches_for_no_fact(authorities):
    assert authorities.outcome.holds("not-carried-over") == ["identity_would_change"]
    assert State.of(authorities.nodes["not-carried-over"]) == authorities.before["not-carried-over"]


@pytest.mark.thorough
def test_extended_ca_costs_no_certificate(authorities):
    node = authorities.nodes["extended"]
    assert node.run_agent().works
    assert node.certificate == authorities.before["extended"].record
    assert node.ca.revoked_serials() == set()


@pytest.mark.thorough
def test_one_name_at_two_cas_is_no_duplicate_and_each_is_repaired_at_its_own(authorities):
    nodes = [authorities.nodes[name] for name in ("web", "web-elsewhere")]
    assert [authorities.outcome.codes(node.name) for node in nodes] == [[], []]
    assert all(run.works for run in run_agents(nodes).values())
    assert all(authorities.before[node.name].record.serial_number in node.ca.revoked_serials() for node in nodes)
