# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The real server with a classifier like Foreman's, which fails for a host whose facts it has not seen."""

from __future__ import annotations

from types import SimpleNamespace

import pytest
from lab.playbooks import run_playbook
from lab.puppet.faults.site import Site, forget, run_well
from lab.puppet.faults.state import State
from lab.puppet.server import PuppetServer

pytestmark = pytest.mark.thorough

CLASSIFIER = """#!/bin/sh
[ -e "{folder}/broken/$1" ] && exit 1
ls "{folder}"/var/*/facts/"$1".* >/dev/null 2>&1 || exit 1
echo 'classes: []'
"""


class ClassifiedServer(PuppetServer):
    def _configure_puppet(self) -> None:
        super()._configure_puppet()
        (self.folder / "broken").mkdir()
        script = self.folder / "node.sh"
        script.write_text(CLASSIFIER.format(folder=self.folder))
        script.chmod(0o755)
        with self.config_file.open("a") as config:
            config.write(f"[server]\nnode_terminus = exec\nexternal_nodes = {script}\n")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("classifier")
    with ClassifiedServer(scratch / "server") as server, Site(scratch, server) as site:
        nodes = {name: site.enrolled(name) for name in ("new", "known", "fails-for-good", "never-worked")}
        forget(nodes["new"])
        nodes["odd-name"] = site.enrolled("odd-name")
        nodes["odd-name"].configure(certname="odd name")
        nodes["odd-name"].enrol()
        for name in ("known", "fails-for-good"):
            run_well(nodes[name])
        for name in ("fails-for-good", "never-worked"):
            (server.folder / "broken" / name).touch()
        nodes["never-worked"].run_agent()
        before = {name: State.of(node) for name, node in nodes.items()}
        repair = run_playbook("repair", site.inventory(*nodes.values()), scratch=scratch)
        yield SimpleNamespace(nodes=nodes, before=before, repair=repair, hosts=repair.report["hosts"])


def test_host_that_the_classifier_has_not_seen_is_enrolled_and_works(fleet):
    assert "swap" in fleet.repair.steps("new")
    assert "new" not in fleet.repair.failed
    run = fleet.nodes["new"].run_agent()
    assert (run.works, "Unable to fetch my node definition" in run.output) == (True, True), run.output


def test_host_that_the_classifier_knows_is_healthy(fleet):
    assert fleet.hosts["known"]["status"] == "healthy"


def test_name_that_the_server_cannot_look_up_is_not_taken_for_a_new_host(fleet):
    assert fleet.hosts["odd-name"]["status"] == "broken"
    assert not fleet.nodes["odd-name"].run_agent().works


@pytest.mark.parametrize("name", ["fails-for-good", "never-worked"])
def test_classifier_that_fails_for_good_is_blamed_and_the_node_left_alone(fleet, name):
    assert (fleet.hosts[name]["status"], fleet.repair.codes(name)) == ("broken", ["server_fails"])
    assert any("node.sh" in finding["message"] for finding in fleet.hosts[name]["findings"])
    assert State.of(fleet.nodes[name]) == fleet.before[name]
    assert not fleet.nodes[name].run_agent().works
