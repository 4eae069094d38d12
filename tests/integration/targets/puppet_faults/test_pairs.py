# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Two faults on one node, drawn with a seed. NODECERT_PAIRS and NODECERT_SEED draw more or others."""

from __future__ import annotations

import itertools
import os
import random

import pytest
from lab.breadth import THOROUGH
from lab.playbooks import run_playbook
from lab.puppet.faults import RECIPES
from lab.puppet.faults.recipe import End, Part
from lab.puppet.faults.site import FACTS
from lab.puppet.faults.state import State, run_agents

COMBINABLE = sorted((recipe for recipe in RECIPES.values() if recipe.part), key=lambda recipe: recipe.part)
ALL_PAIRS = [pair for pair in itertools.combinations(COMBINABLE, 2) if pair[0].part != pair[1].part]
COUNT = int(os.environ.get("NODECERT_PAIRS", 24 if THOROUGH else 2))
PAIRS = random.Random(os.environ.get("NODECERT_SEED", "1")).sample(ALL_PAIRS, COUNT)


def label(pair):
    return f"{pair[0].name}-and-{pair[1].name}"


def pairs(condition=lambda pair: True):
    return pytest.mark.parametrize("pair", list(filter(condition, PAIRS)), ids=label)


def independent(pair):
    """Two faults of the identity make a third state, such as no key beside no certificate."""
    return pair[1].part > Part.CERTIFICATE


def looks_superseded(pair):
    """With another certificate than the CA's and no key for either, a node is like one whose name has passed on."""
    return pair[0].part == Part.KEY and pair[1].name == "certificate_stale"


@pytest.fixture(scope="module")
def nodes(site):
    return {label(pair): site.broken(f"pair-{number}", *pair) for number, pair in enumerate(PAIRS)}


@pytest.fixture(scope="module")
def before(nodes):
    return {name: State.of(node) for name, node in nodes.items()}


@pytest.fixture(scope="module")
def diagnosed(site, nodes, before):
    return run_playbook("diagnose", site.inventory(*nodes.values(), credential=False), scratch=site.scratch)


@pytest.fixture(scope="module")
def repaired(site, nodes, diagnosed):
    consent = {
        "nodecert_fix_clock": True,
        "nodecert_reenrol_revoked": [node.certname for node in nodes.values()],
        "nodecert_force_reenrol": [nodes[label(pair)].certname for pair in PAIRS if looks_superseded(pair)],
        "nodecert_puppet_extensions": FACTS,
        "nodecert_max_reenrol": len(nodes),
        "nodecert_batch": len(nodes),
    }
    return run_playbook("repair", site.inventory(*nodes.values()), scratch=site.scratch, variables=consent)


@pytest.fixture(scope="module")
def after(nodes, repaired):
    return {name: State.of(node) for name, node in nodes.items()}


@pytest.fixture(scope="module")
def agents(nodes, after):
    return run_agents(nodes.values())


@pairs(independent)
def test_both_faults_are_found_and_no_third(nodes, diagnosed, pair):
    found = set(diagnosed.codes(nodes[label(pair)].name)) - {"clock_not_synced"}
    assert found == {*pair[0].findings, *pair[1].findings}, diagnosed.folder


@pairs()
def test_one_repair_cures_both(nodes, diagnosed, repaired, agents, pair):
    name = nodes[label(pair)].name
    assert diagnosed.report["hosts"][name]["status"] in ("broken", "warning")
    # The CA has no record of the stale certificate, so a forced repair cannot revoke it through the API.
    left = ["old_key_still_valid"] * looks_superseded(pair)
    assert repaired.codes(name) == left, (repaired.folder, repaired.report["hosts"][name])
    assert agents[name].works, agents[name].output


@pairs()
def test_certificate_is_revoked_only_where_one_of_the_faults_needs_it(ca, before, after, pair):
    old, new = before[label(pair)], after[label(pair)]
    if End.REENROLLED in (pair[0].end, pair[1].end):
        assert not old.record or old.record.serial_number in ca.revoked_serials()
    else:
        assert old.record in (None, new.record)
    assert not new.record_revoked
    assert old.contents <= new.contents
