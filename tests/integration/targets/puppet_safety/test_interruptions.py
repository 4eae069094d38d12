# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The run, or the CA, dies just before each step of a re-enrolment."""

from __future__ import annotations

from types import SimpleNamespace

import pytest
from lab.breadth import THOROUGH
from lab.playbooks import Invocation, prepare, run_playbook
from lab.puppet import pki
from lab.puppet.faults import RECIPES
from lab.puppet.faults.site import FACTS
from lab.puppet.faults.state import State, run_agents
from lab.puppet.pauses import Pauses
from lab.puppet.proxy import Relay

# What diagnosis says of a node on which every step before this one was taken.
LEFT = {
    "quarantine": ["ca_holds_other_key", "cert_key_mismatch"],
    "revoke": ["ca_holds_other_key"],
    "delete": ["ca_holds_other_key"],
    "request": ["not_enrolled"],
    "sign": ["csr_pending"],
    "fetch": ["cert_not_fetched"],
    "install-trust": [],
    "prove": [],
}
CUTS = [f"{victim}-before-{step}" for victim in ("run", "ca") for step in LEFT] + ["server-before-delete"] * THOROUGH
ROOM = {"nodecert_max_reenrol": len(CUTS), "nodecert_batch": len(CUTS)}
every_cut = pytest.mark.parametrize("cut", CUTS)


def step_of(cut):
    return cut.partition("-before-")[2]


def repair_until(site, cuts):
    """`cuts` maps a node to what happens just before the step in its name, given the run."""
    before = {
        (node.name, step_of(node.name).replace("-", "_")): lambda happen=happen: happen(run)
        for node, happen in cuts.items()
    }
    with Pauses(before) as pauses:
        run = prepare("repair", site.inventory(*cuts), scratch=site.scratch, variables=ROOM, env=pauses.environment)
        return run.run()


def behind_a_relay(site, node):
    """The real server takes half a minute to start, so a relay dies in its place."""
    relay = site.enter_context(Relay(site.ca.port))
    node.configure(serverport=relay.port)
    node.extra_variables["nodecert_puppet_ca_url"] = f"https://localhost:{relay.port}"
    return relay


@pytest.fixture(scope="module")
def story(site, ca):
    nodes = {cut: site.broken(cut, RECIPES["key_replaced"]) for cut in CUTS}
    for node in nodes.values():
        # Now only the old certificate knows the trusted facts.
        (node.confdir / "csr_attributes.yaml").unlink()
    relays = {step: behind_a_relay(site, nodes[f"ca-before-{step}"]) for step in LEFT}
    before = {cut: State.of(node) for cut, node in nodes.items()}

    for step in LEFT:
        repair_until(site, {nodes[f"run-before-{step}"]: Invocation.kill})
    cut_off = repair_until(
        site,
        {nodes[f"ca-before-{step}"]: lambda run, relay=relays[step]: setattr(relay, "down", True) for step in LEFT},
    )
    for relay in relays.values():
        relay.down = False
    if THOROUGH:
        repair_until(site, {nodes["server-before-delete"]: lambda run: ca.kill()})
        ca.start()
    interrupted = {cut: State.of(node) for cut, node in nodes.items()}

    options = {"scratch": site.scratch, "variables": ROOM}
    diagnosis = run_playbook("diagnose", site.inventory(*nodes.values(), credential=False), **options)
    rerun = run_playbook("repair", site.inventory(*nodes.values()), **options)
    held = [node for node in nodes.values() if rerun.holds(node.name)]
    for node in held:
        node.extra_variables["nodecert_reenrol_revoked"] = [node.certname]
    run_playbook("repair", site.inventory(*held), **options)
    after = {cut: State.of(node) for cut, node in nodes.items()}
    return SimpleNamespace(
        nodes=nodes,
        before=before,
        interrupted=interrupted,
        after=after,
        cut_off=cut_off,
        diagnosis=diagnosis,
        rerun=rerun,
        agents=run_agents(nodes.values()),
    )


@every_cut
def test_no_key_or_other_file_is_lost(story, cut):
    assert story.before[cut].contents <= story.interrupted[cut].contents
    assert story.before[cut].contents <= story.after[cut].contents


@every_cut
def test_diagnosis_explains_the_state(story, cut):
    # Fetching needs no CA: the delegate has read the certificate already.
    step = "install-trust" if cut == "ca-before-fetch" else step_of(cut)
    assert story.diagnosis.codes(cut) == LEFT[step]


@pytest.mark.parametrize("step", LEFT)
def test_run_that_loses_the_ca_reports_the_step_that_failed(story, step):
    findings = story.cut_off.report["hosts"][f"ca-before-{step}"]["findings"]
    [message] = [each["message"] for each in findings if each["code"] == "repair_failed"]
    assert f"The step {'install_trust' if step == 'fetch' else step.replace('-', '_')} failed" in message


def test_nothing_changes_when_the_ca_is_gone_from_the_start(story):
    cut = "ca-before-quarantine"
    assert story.interrupted[cut].public_key == story.before[cut].public_key
    assert (story.interrupted[cut].record, story.interrupted[cut].record_revoked) == (story.before[cut].record, False)


@every_cut
def test_rerun_finishes_or_names_the_one_setting_that_lets_it(story, cut):
    entry = story.rerun.report["hosts"][cut]
    if step_of(cut) == "delete":
        assert story.rerun.holds(cut) == ["revoked_on_purpose"]
        assert f"nodecert_reenrol_revoked: [{cut}]" in entry["held"][0]["message"]
    else:
        assert (entry["status"], story.rerun.steps(cut)[-1:]) == ("healthy", ["prove"]), entry


@every_cut
def test_node_ends_working_with_its_trusted_facts_and_the_old_certificate_revoked(story, ca, cut):
    assert story.agents[cut].works, story.agents[cut].output
    assert pki.trusted_facts(story.nodes[cut].certificate) == FACTS
    assert story.before[cut].record.serial_number in ca.revoked_serials()
