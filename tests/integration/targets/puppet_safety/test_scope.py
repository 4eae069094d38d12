# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What belongs to one use of a role, what to the play, and which hosts a run may touch."""

from __future__ import annotations

import json
from types import SimpleNamespace

import pytest
from lab.breadth import variants
from lab.playbooks import run_playbook
from lab.puppet.faults import RECIPES
from lab.puppet.faults.state import State

PLAY = {"hosts": "all", "gather_facts": False}
REENROL, DIAGNOSE = "nodecert.enrolment.reenrol", "nodecert.enrolment.diagnose"


def rescued(role, **keywords):
    return {"block": [{"include_role": {"name": role}, **keywords}], "rescue": [{"debug": {"msg": "Rescued"}}]}


@pytest.fixture(scope="module")
def serial(site):
    twin = site.enrolled("a-twin")
    twin.configure(certname="shared-name")
    twin.enrol()
    clone = site.broken("b-clone", RECIPES["never_enrolled"])
    clone.configure(certname="shared-name")
    clone.extra_variables["nodecert_name"] = "shared-name"
    nodes = [twin, clone, *(site.broken(name, RECIPES["rebuilt"]) for name in ("c-first", "d-second"))]
    play = {**PLAY, "serial": 1, "tasks": [rescued(REENROL), rescued(DIAGNOSE)]}
    outcome = run_playbook([play], site.inventory(*nodes), scratch=site.scratch, variables={"nodecert_max_reenrol": 1})
    return SimpleNamespace(outcome=outcome, twin=twin, second=nodes[-1])


def test_cap_spans_the_batches_of_a_play(serial):
    assert not serial.second.key_file.exists()
    assert serial.outcome.holds("d-second") == ["too_many_reenrolments"]


def test_report_of_a_play_remembers_what_an_earlier_batch_did(serial):
    entry = serial.outcome.report["hosts"]["c-first"]
    assert "revoke" in serial.outcome.steps("c-first"), serial.outcome.output
    assert (entry["status_before"], entry["status"], entry["plan"]) == ("broken", "healthy", [])


def test_clone_does_not_take_the_name_of_a_twin_in_an_earlier_batch(serial):
    assert "name_in_use" in serial.outcome.holds("b-clone")
    assert serial.twin.run_agent().works


def test_second_play_knows_nothing_of_a_rescued_failure_and_a_healthy_host_goes_on(site):
    broken, healthy = site.broken("first-play", RECIPES["rebuilt"]), site.enrolled("second-play")
    keep = {
        "copy": {"dest": f"{site.scratch}/result.json", "content": "{{ nodecert_result | to_json }}", "mode": "600"}
    }
    plays = [
        {**PLAY, "hosts": broken.name, "tasks": [rescued(DIAGNOSE)]},
        {**PLAY, "hosts": healthy.name, "roles": [DIAGNOSE], "post_tasks": [keep]},
    ]
    outcome = run_playbook(plays, site.inventory(broken, healthy), scratch=site.scratch)
    judged = [host for host, entry in outcome.report["hosts"].items() if not entry.get("kept")]
    assert (outcome.returncode, judged) == (0, [healthy.name]), outcome.output
    assert json.loads((site.scratch / "result.json").read_text())["status"] == "healthy"


@pytest.mark.parametrize(
    ("selection", "words"), variants([("chosen", "selects hosts only on the command line"), ([], "at least one")])
)
def test_selection_in_the_inventory_never_widens(site, selection, words):
    nodes = [site.broken(f"{name}{'' if selection else '-2'}", RECIPES["rebuilt"]) for name in ("chosen", "other")]
    before = [State.of(node) for node in nodes]
    outcome = run_playbook(
        "repair", site.inventory(*nodes), scratch=site.scratch, variables={"nodecert_hosts": selection}
    )
    assert (outcome.returncode != 0, words in outcome.output) == (True, True), outcome.output
    assert [State.of(node) for node in nodes] == before
