# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A variable that orders another playbook's work does not give a green run."""

from __future__ import annotations

import pytest
from lab.playbooks import ROOT, run_playbook
from lab.puppet.faults.site import Site
from lab.puppet.stand_in import StandInCa

pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def own_site(tmp_path_factory):
    with StandInCa(tmp_path_factory.mktemp("ca")) as ca, Site(tmp_path_factory.mktemp("site"), ca) as site:
        yield site


@pytest.mark.parametrize(
    ("playbook", "variable", "other"),
    [
        ("repair", "nodecert_decommission", "decommission"),
        ("decommission", "nodecert_force_reenrol", "repair"),
    ],
)
def test_run_stops_and_names_the_playbook(own_site, playbook, variable, other):
    node = own_site.enrolled(playbook)
    flags = ("-e", f"nodecert_decommission={node.name} {variable}={node.name}")
    outcome = run_playbook(playbook, own_site.inventory(node), *flags, scratch=own_site.scratch)
    assert f"ignore {variable}. Give it to the {other} playbook" in outcome.output
    assert (outcome.returncode, own_site.ca.revoked_serials()) == (2, set())


def test_playbook_that_imports_both_does_both(own_site):
    node, gone = own_site.enrolled("stays"), own_site.enrolled("gone")
    plays = [{"import_playbook": f"{ROOT}/playbooks/{name}.yml"} for name in ("repair", "decommission")]
    options = {"scratch": own_site.scratch, "variables": own_site.ca.variables}
    outcome = run_playbook(plays, own_site.inventory(node), "-e", "nodecert_decommission=gone", **options)
    assert (outcome.returncode, own_site.ca.certificate(gone.name)) == (0, None), outcome.output
