# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The rules, the plan and the fleet, on the evidence that `make recordings` took from the real server and agent."""

from __future__ import annotations

import json
from dataclasses import replace

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.host import Probe, diagnose_host, validated
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.findings import status_of
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.pki import load_certificates
from lab.puppet.faults import RECIPES
from lab.puppet.faults.recipe import ANY, End
from lab.recordings import FOLDER, WITHOUT_EVIDENCE, replay

each_recipe = pytest.mark.parametrize("name", [name for name in RECIPES if name not in WITHOUT_EVIDENCE])


@each_recipe
def test_fault_gets_its_findings_and_no_look_alike(name):
    recipe, findings = RECIPES[name], replay("puppet", name).findings
    codes = {each.code for each in findings if each.severity != "info"}
    assert codes - {*recipe.also, "clock_not_synced"} == set(recipe.findings), findings
    assert recipe.expected_status in (ANY, status_of(findings))


@each_recipe
def test_plan_is_held_or_leads_to_the_recipes_end(name):
    recipe, diagnosis = RECIPES[name], replay("puppet", name)
    steps, holds = {step.step for step in diagnosis.steps}, {hold.code for hold in diagnosis.holds}
    # Whether a running agent ends in time shows only by waiting for it.
    if recipe.hold != ANY:
        assert holds == {recipe.hold} - {None, "agent_busy"}, diagnosis.holds
    if recipe.hold or recipe.lift:
        return
    assert bool(steps) == (recipe.end != End.UNTOUCHED)
    assert "revoke" not in steps or recipe.end == End.REENROLLED
    # A node whose own request is waiting is mended by signing it.
    if recipe.end != End.MENDED:
        assert ("sign" in steps) == (recipe.end in (End.ENROLLED, End.RENEWED, End.REENROLLED))


def recorded_probe(name):
    fields = json.loads((FOLDER / "puppet" / f"{name}.json").read_text())["probes"][0]
    return Probe(ansible_host=None, **fields)


@pytest.mark.parametrize(("name", "is_asked"), [("server_certificate_revoked", True), ("agent_disabled", False)])
def test_agent_is_asked_if_its_own_crl_lists_the_server_that_gave_the_quick_answer(name, is_asked):
    probe = recorded_probe(name)
    del probe.evidence["puppet"]["agent"]
    assert probe.evidence["puppet"]["proof"] == 200
    assert diagnose_host(probe, {}).needs_agent == is_asked


@pytest.mark.parametrize(("listed", "on_crl_of", "is_asked"), [(0, 0, False), (0, 1, True), (1, 1, True)])
def test_serial_of_a_ca_raises_doubt_only_on_its_own_issuers_crl(listed, on_crl_of, is_asked):
    """The bundle and the CRL file have the signing CA first, and then the root."""
    probe = recorded_probe("agent_disabled")
    evidence = probe.evidence["puppet"]
    del evidence["agent"]
    serial = load_certificates(evidence["bundle"]["certificates"])[listed].serial
    evidence["crl"]["crls"][on_crl_of]["revoked"] = [serial]
    assert diagnose_host(probe, {}).needs_agent == is_asked


@pytest.mark.parametrize("is_proved", [False, True])
def test_agent_is_asked_before_a_forced_re_enrolment_but_not_after_its_proof(is_proved):
    probe = recorded_probe("agent_disabled")
    del probe.evidence["puppet"]["agent"]
    probe = replace(probe, variables={**probe.variables, "force_reenrol": True}, is_proved=is_proved)
    assert probe.diagnosis.steps
    assert probe.diagnosis.needs_agent != is_proved


@pytest.mark.parametrize("part", ["quarantine", "extension_requests", "old_daemon", "unwritable"])
def test_evidence_that_only_a_rule_would_trip_over_concerns_no_other_host(part):
    probe = recorded_probe("agent_disabled")
    probe.evidence["puppet"][part] = ["noise"]
    assert [each.code for each in validated(probe).diagnosis.findings] == ["evidence_incomplete"]


def test_windows_agent_without_an_answer_is_not_suspected_of_its_configuration():
    probe = recorded_probe("agent_disabled")
    config = {**probe.evidence["puppet"]["config"], "state": "unknown", "problem": "No answer."}
    probe.evidence["puppet"] = {"config": config, "agent": {"state": "no_answer", "message": "No answer."}}
    [finding] = diagnose_host(probe, {}).agents[0].findings
    assert finding.message == "The agent's library could not be asked. No answer."
