# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A CA with 10,000 certificates, and as many serials on its CRL."""

from __future__ import annotations

import json
from collections import Counter
from types import SimpleNamespace

import pytest
from lab.playbooks import run_playbook
from lab.puppet import pki
from lab.puppet.node import Node, inventory
from lab.puppet.stand_in import StandInCa

SIZE = 10_000
LISTING = [{"name": f"other-{number}", "state": "signed", "serial_number": SIZE + number} for number in range(SIZE)]


@pytest.fixture(scope="module")
def large(scratch):
    with StandInCa(scratch / "large-ca") as ca:
        nodes = [Node(scratch, name, ca) for name in ("fine", "revoked", "rebuilt-1", "rebuilt-2")]
        serials = [node.enrol().serial_number for node in nodes]
        # The serials that this CA gives out next are not among them.
        ca.write_crl([*range(2 * SIZE + 1, 3 * SIZE), serials[1]], days=pki.USUAL_LIFE)
        ca.intercept = lambda call: (200, LISTING) if "certificate_statuses" in call.path else None
        for node in nodes[:2]:
            node.trust()
        for node in nodes[2:]:
            node.wipe()
        yield SimpleNamespace(ca=ca, nodes=nodes)


def test_healthy_host_whose_agent_has_run_costs_five_requests_and_no_ruby(scratch, large):
    assert large.nodes[0].run_agent().works
    large.ca.calls.clear()
    large.ca.access_checks.clear()
    outcome = run_playbook("diagnose", inventory(large.nodes[0]), scratch=scratch)
    assert outcome.returncode == 0, outcome.output
    assert Counter(call.method for call in large.ca.calls) == {"GET": 4}
    assert len(large.ca.access_checks) == 1


def test_result_of_a_host_stays_under_32_kb(scratch, large):
    for node in large.nodes:
        node.interpreter.write_text(node.interpreter.read_text().replace('"$@"', f'"$@" >{node.folder}/result'))
    run_playbook("diagnose", inventory(*large.nodes), scratch=scratch)
    for node in large.nodes:
        node.interpreter.write_text(node.interpreter.read_text().replace(f" >{node.folder}/result", ""))
        result = (node.folder / "result").read_text()
        assert json.loads(result)["evidence"]["puppet"]["authority"]["crl"]["state"] == "present"
        assert len(result) < 32_000


@pytest.mark.thorough
def test_repair_in_batches_lists_the_ca_once(scratch, large):
    large.ca.calls.clear()
    variables = {**large.ca.variables, "nodecert_batch": 1}
    outcome = run_playbook("repair", inventory(*large.nodes), scratch=scratch, variables=variables)
    assert [outcome.codes(node.name) for node in large.nodes] == [[], ["cert_revoked"], [], []], outcome.output
    assert len([call for call in large.ca.calls if "certificate_statuses" in call.path]) == 1
    [strangers] = outcome.report["fleet"]
    assert (strangers["code"], strangers["evidence"]["count"]) == ("foreign_certificates", SIZE)
    assert max(len(json.dumps(entry)) for entry in outcome.report["hosts"].values()) < 32_000
