# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""With the CA host as delegate, no node is ever down, and a run that is killed is finished without its variables."""

from __future__ import annotations

import json
import shutil
from types import SimpleNamespace

import pytest
from lab.playbooks import prepare
from lab.puppet import pki
from lab.puppet.delegate import CA_HOST, ca_host
from lab.puppet.faults.site import FACTS
from lab.puppet.faults.state import State, run_agents
from lab.puppet.node import inventory
from lab.puppet.pauses import Pauses

ENDS_SOON, ENDS_LATER = (-900, 20), (-900, 400)


def via_ca_host(site, playbook, nodes, env=None, **variables):
    """Each run is like an AWX job, whose delegate has lost its notes."""
    shutil.rmtree(site.scratch / "state", ignore_errors=True)
    asked = json.dumps({f"nodecert_{name}": value for name, value in variables.items()})
    return prepare(
        playbook,
        {**inventory(*nodes), **ca_host(site.ca)},
        *("-e", asked, "-e", f"nodecert_hosts=all,!{CA_HOST}"),
        scratch=site.scratch,
        variables={"nodecert_delegate": CA_HOST},
        env=env,
    )


def enrolled(site, name, **options):
    node = site.enrolled(name)
    node.enrol(facts=FACTS, **options)
    # Only the old certificate knows the trusted facts, and the CA's steps are taken in one go.
    (node.confdir / "csr_attributes.yaml").unlink()
    return node


def set_aside(ca, name):
    return sorted(path.stem for path in (ca.cadir / "signed").glob(f"{name}.nodecert-*"))


@pytest.fixture(scope="module")
def story(site, ca):
    nodes = {name: enrolled(site, name) for name in ("leak", "leak-retired", "was-called")}
    nodes.update({name: enrolled(site, name, days=ENDS_SOON) for name in ("lapse", "lapse-retired")})
    nodes["early"] = enrolled(site, "early", days=ENDS_LATER)
    old = {name: node.certificate for name, node in nodes.items()}
    renamed = nodes["was-called"]
    renamed.configure(certname="is-called")
    renamed.extra_variables.update(nodecert_name="is-called", nodecert_previous_name="was-called")

    # The first node to fetch its certificate ends the run, and by then the CA has signed them all.
    def kill():
        cut.kill()

    with Pauses({(node.certname, "fetch"): kill for node in nodes.values()}) as pauses:
        asked = {"force_reenrol": ["leak", "leak-retired"], "renew_within": 500}
        cut = via_ca_host(site, "repair", nodes.values(), env=pauses.environment, **asked)
        killed = cut.run()
    signed = {name: ca.certificate(node.certname) for name, node in nodes.items()}
    in_between = run_agents(nodes[name] for name in ("leak", "early"))

    del renamed.extra_variables["nodecert_previous_name"]
    names = ["leak-retired", "lapse-retired"]
    retirement = via_ca_host(site, "decommission", [], decommission=names).run()
    retired = {name: State.of(nodes[name]) for name in names}
    rerun = via_ca_host(site, "repair", nodes.values()).run()
    return SimpleNamespace(
        nodes=nodes,
        old=old,
        killed=killed,
        signed=signed,
        in_between=in_between,
        retirement=retirement,
        retired=retired,
        rerun=rerun,
        agents=run_agents(nodes.values()),
    )


def test_working_nodes_go_in_one_batch_and_work_while_it_is_cut_short(story):
    assert [name for name, new in story.signed.items() if new in (None, story.old[name])] == [], story.killed.output
    assert [run.output for run in story.in_between.values() if not run.works] == []


@pytest.mark.parametrize(
    ("name", "goal"), [("leak", "reissue"), ("early", "renew"), ("lapse", "renew"), ("was-called", "rename")]
)
def test_plain_repair_finishes_the_goal(story, name, goal):
    entry = story.rerun.report["hosts"][name]
    assert (entry["goal"], entry["status"]) == (goal, "healthy"), entry
    assert story.agents[name].works, story.agents[name].output
    assert story.nodes[name].certificate == story.signed[name]
    assert pki.trusted_facts(story.signed[name]) == FACTS


@pytest.mark.parametrize("name", ["leak", "early", "was-called"])
def test_old_serial_is_revoked_and_leaves_no_record(story, ca, name):
    assert story.old[name].serial_number in ca.revoked_serials()
    assert set_aside(ca, name) == []
    assert ca.certificate("was-called") is None


def test_renewal_within_ninety_days_revokes_nothing_and_its_record_is_no_foreign_name(story, ca):
    assert story.old["lapse"].serial_number not in ca.revoked_serials()
    assert len(set_aside(ca, "lapse")) == 1
    assert "nodecert-lapse" not in json.dumps(story.rerun.report)


@pytest.mark.parametrize("name", ["leak-retired", "lapse-retired"])
def test_retirement_revokes_both_certificates_and_the_name_stays_out(story, ca, name):
    assert story.retirement.returncode == 0, story.retirement.output
    assert {story.old[name].serial_number, story.signed[name].serial_number} <= ca.revoked_serials()
    assert story.rerun.holds(name) == ["revoked_on_purpose"]
    assert State.of(story.nodes[name]).public_key == story.retired[name].public_key
    assert (ca.certificate(name), set_aside(ca, name), story.agents[name].works) == (None, [], False)


def test_later_new_key_revokes_the_certificate_that_was_left_to_lapse(story, site, ca):
    node = story.nodes["lapse"]
    outcome = via_ca_host(site, "repair", [node], force_reenrol=["lapse"]).run()
    assert outcome.steps("lapse")[:2] == ["quarantine", "set_aside"], outcome.output
    assert {story.old["lapse"].serial_number, story.signed["lapse"].serial_number} <= ca.revoked_serials()
    assert (outcome.returncode, set_aside(ca, "lapse"), node.run_agent().works) == (0, [], True)
