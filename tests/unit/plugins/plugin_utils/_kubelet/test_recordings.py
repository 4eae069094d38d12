# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The rules and the plan, on the evidence that `make recordings` took from the real cluster and kubelet."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.findings import status_of
from lab.kubernetes.faults import RECIPES
from lab.recordings import WITHOUT_EVIDENCE, replay

each_recipe = pytest.mark.parametrize("name", [name for name in RECIPES if name not in WITHOUT_EVIDENCE])


@each_recipe
def test_fault_gets_its_findings_and_no_look_alike(name):
    recipe, findings = RECIPES[name], replay("kubelet", name).findings
    codes = {each.code for each in findings if each.severity != "info"}
    # Whether the kubelet's process is gone shows only beside the real one.
    assert codes - {"kubelet_down", "clock_not_synced"} == set(recipe.findings) - {"kubelet_down"}, findings
    assert recipe.explains in " ".join(each.message for each in findings)
    assert status_of(findings) == recipe.status


@each_recipe
def test_plan_is_held_or_has_the_recipes_steps(name):
    recipe, diagnosis = RECIPES[name], replay("kubelet", name)
    assert {hold.code for hold in diagnosis.holds} == {recipe.hold} - {None}
    if not recipe.hold:
        assert [step.step for step in diagnosis.steps if not step.cleanup] == list(recipe.steps)
