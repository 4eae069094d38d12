# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Each recipe puts the real agent in the state that it claims. A run changes a node, so these nodes serve only this."""

from __future__ import annotations

import re

import pytest
from lab.breadth import sample
from lab.puppet.faults import RECIPES as ALL_RECIPES
from lab.puppet.faults.recipe import WORKS
from lab.puppet.faults.state import run_agents

RECIPES = sample(ALL_RECIPES, lambda each: (each.says == WORKS, each.end))


@pytest.fixture(scope="module")
def runs(site, request):
    selected = [item.callspec.params["name"] for item in request.session.items if item.module is request.module]
    nodes = {name: site.broken(f"twin-{name}", RECIPES[name]) for name in selected}
    # A slow clock must not have caught up with its CRL by the time that the agent runs.
    by_name = run_agents(sorted(nodes.values(), key=lambda node: node.clock.offset))
    return {name: by_name[node.name] for name, node in nodes.items()}


@pytest.mark.parametrize("name", [name for name, recipe in RECIPES.items() if recipe.says])
def test_real_agent_says_what_the_recipe_claims(runs, name):
    run = runs[name]
    assert re.search(RECIPES[name].says, run.output), run.output
    assert run.works == (RECIPES[name].says == WORKS), run.output
