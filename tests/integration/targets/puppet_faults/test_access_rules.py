# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The real server with an auth.conf that denies a node only a part of what a run asks for."""

from __future__ import annotations

import json
from types import SimpleNamespace

import pytest
from lab.playbooks import run_playbook
from lab.puppet.faults.site import Site, run_well
from lab.puppet.server import PuppetServer

pytestmark = pytest.mark.thorough

# For each node, the requests that it is denied. The server has a second environment, `locked`.
DENIED = {
    "no-catalog": {"path": "/puppet/v3/catalog/no-catalog"},
    "no-post": {"path": "/puppet/v3/catalog/no-post", "method": "post"},
    "no-record": {"path": "/puppet/v3/node/no-record"},
    "locked-out": {"path": "/puppet/v3/catalog/locked-out", "query-params": {"environment": "locked"}},
}
STATUSES = {
    "no-catalog": "broken",
    "no-post": "broken",
    "locked-out": "broken",
    "no-record": "healthy",
    "usual": "healthy",
}


class StrictServer(PuppetServer):
    def _configure_services(self) -> None:
        super()._configure_services()
        (self.folder / "code/environments/locked/manifests").mkdir(parents=True)
        rules = [
            {"match-request": {"type": "path", **request}, "deny": "*", "sort-order": 1, "name": name}
            for name, request in DENIED.items()
        ]
        path = self.folder / "conf.d" / "auth.conf"
        path.write_text(path.read_text().replace("rules: [", f"rules: {json.dumps(rules)[:-1]},", 1))


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("rules")
    with StrictServer(scratch / "server") as server, Site(scratch, server) as site:
        nodes = {name: site.enrolled(name) for name in STATUSES}
        nodes["locked-out"].configure(environment="locked")
        run_well(nodes["usual"])
        facts, logged = sorted(server.folder.glob("var/*/facts/*")), server.log.read_text()
        diagnosis = run_playbook("diagnose", site.inventory(*nodes.values(), credential=False), scratch=scratch)
        yield SimpleNamespace(
            nodes=nodes,
            diagnosis=diagnosis,
            log=server.log.read_text().removeprefix(logged),
            has_new_facts=sorted(server.folder.glob("var/*/facts/*")) != facts,
        )


@pytest.mark.parametrize(("name", "status"), STATUSES.items())
def test_node_is_healthy_exactly_if_its_agent_works(fleet, name, status):
    entry = fleet.diagnosis.report["hosts"][name]
    codes = [] if status == "healthy" else ["identity_rejected"]
    assert (entry["status"], fleet.diagnosis.codes(name)) == (status, codes), entry["findings"]
    assert fleet.nodes[name].run_agent().works == (status == "healthy")


def test_diagnosis_compiles_nothing_and_leaves_no_facts(fleet):
    assert ("Compiled" in fleet.log, fleet.has_new_facts) == (False, False), fleet.log


def test_server_logs_one_line_for_a_usual_node_that_says_who_asked(fleet):
    [line] = [line for line in fleet.log.splitlines() if "usual" in line]
    assert "nodecert-access-check" in line
