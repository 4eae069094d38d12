# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The rules, the plan and the fleet, on the evidence that `make recordings` took from the real server and agent."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.findings import status_of
from lab.puppet.faults import RECIPES
from lab.puppet.faults.recipe import ANY, End
from lab.recordings import WITHOUT_EVIDENCE, replay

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
