# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Diagnose, approve, repair, verify: each job through ansible-runner, with the CA's credential injected."""

from __future__ import annotations

from types import SimpleNamespace

import pytest
from lab.awx.workflows import run_workflow
from lab.puppet.faults import RECIPES
from lab.puppet.faults.state import State, run_agents

CAST = {
    "approved": "rebuilt",
    "rekeyed-since": "rebuilt",
    "broken-since": "healthy",
    "revoked": "revoked_unawares",
    "slow": "slow_with_old_crl",
}
ANSWERS = {"nodecert_fix_clock": "false", "nodecert_max_reenrol": "20", "nodecert_renew_within": ""}


def holds(job, host):
    return [hold["code"] for hold in job.report["hosts"][host]["held"]]


@pytest.fixture(scope="module")
def nodes(site):
    return {name: site.broken(name, RECIPES[recipe]) for name, recipe in CAST.items()}


@pytest.fixture(scope="module")
def run(api, launcher, site, nodes):
    at_approval = {}

    def while_the_approver_thinks():
        nodes["rekeyed-since"].replace_key()
        nodes["broken-since"].replace_key()
        at_approval.update({name: State.of(node) for name, node in nodes.items()})

    hosts = site.inventory(*nodes.values(), credential=False)
    workflow = api.named("nodecert diagnose, approve, repair")
    jobs = run_workflow(launcher, workflow, hosts, answers=ANSWERS, approve=while_the_approver_thinks)
    assert list(jobs) == ["diagnose", "approval", "repair", "verify"], jobs["diagnose"][0].output
    untouched = {name for name, node in nodes.items() if State.of(node) == at_approval[name]}
    return SimpleNamespace(untouched=untouched, **{name: ran[0] for name, ran in jobs.items() if ran})


def test_diagnosis_ends_with_the_plan_that_it_hands_on(run):
    ending = run.diagnose.output.partition("PLAY RECAP")[0].rpartition("\nPlan:\n")[2]
    assert "approved, rekeyed-since: quarantine, revoke, delete, request, sign, fetch" in ending
    assert "A repair would change 2 hosts." in ending
    assert set(run.diagnose.artifacts["nodecert_approved_plan"]["hosts"]) == {"approved", "rekeyed-since"}
    assert run.diagnose.artifacts["nodecert_summary"] == run.diagnose.report["summary"]


def test_repair_does_what_was_approved_and_no_more(run, nodes):
    assert run.untouched == set(CAST) - {"approved"}
    assert nodes["approved"].run_agent().works


@pytest.mark.parametrize("host", ["rekeyed-since", "broken-since"])
def test_host_that_changed_after_the_diagnosis_is_held(run, host):
    assert holds(run.repair, host) == ["plan_changed"]


def test_survey_string_false_leaves_the_clock_alone(run):
    assert run.repair.report["hosts"]["slow"]["plan"] == []
    assert run.repair.report["hosts"]["slow"]["findings"][0]["code"] == "clock_skew"


def test_verification_fails_for_what_is_left_and_knows_no_old_approval(run):
    assert not run.verify.succeeded
    assert run.verify.report["hosts"]["approved"]["status"] == "healthy"
    assert holds(run.verify, "rekeyed-since") == []


def test_admin_key_is_in_no_output_or_artifact(run, ca):
    line = ca.admin_key_file.read_text().splitlines()[2]
    for job in (run.diagnose, run.repair, run.verify):
        assert line not in f"{job.output}{job.artifacts}{job.results}{job.report}"


def test_workflow_keeps_to_its_limit_and_asks_for_no_approval_without_work(api, launcher, site):
    hosts = site.inventory(site.enrolled("within"), site.broken("beyond", RECIPES["rebuilt"]), credential=False)
    jobs = run_workflow(launcher, api.named("nodecert diagnose, approve, repair"), hosts, limit="within")
    assert (list(jobs), list(jobs["diagnose"][0].report["hosts"])) == (["diagnose"], ["within"])


def test_approved_repair_does_nothing_without_its_plan(api, launcher, site):
    node = site.broken("no-plan", RECIPES["rebuilt"])
    before = State.of(node)
    job = launcher.launch(api.named("nodecert repair as approved"), site.inventory(node, credential=False))
    assert (job.succeeded, holds(job, node.name)) == (False, ["plan_changed"])
    assert State.of(node) == before


@pytest.mark.thorough
def test_blank_answer_leaves_the_inventorys_cap_in_force(api, launcher, site):
    node = site.broken("capped", RECIPES["rebuilt"])
    node.extra_variables["nodecert_max_reenrol"] = 0
    job = launcher.launch(api.named("nodecert repair"), site.inventory(node, credential=False))
    assert holds(job, node.name) == ["too_many_reenrolments"]


@pytest.mark.thorough
def test_survey_strings_lift_holds_in_the_plain_repair(api, launcher, site):
    repaired = [site.broken("forgiven", RECIPES["revoked_unawares"]), site.broken("late", RECIPES["two_days_slow"])]
    other = site.broken("not-asked-for", RECIPES["rebuilt"])
    answers = {
        "nodecert_hosts": "forgiven,late",
        "nodecert_fix_clock": "true",
        "nodecert_max_reenrol": "2",
        "nodecert_reenrol_revoked": "somebody-else, forgiven",
    }
    hosts = site.inventory(*repaired, other, credential=False)
    job = launcher.launch(api.named("nodecert repair"), hosts, answers=answers)
    assert (job.succeeded, list(job.report["hosts"])) == (True, ["forgiven", "late"]), job.output
    assert all(agent.works for agent in run_agents(repaired).values())
