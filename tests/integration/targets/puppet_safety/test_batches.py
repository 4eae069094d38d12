# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Many hosts at once, and one batch after the other."""

from __future__ import annotations

import pytest
from cryptography.hazmat.primitives.hashes import SHA256
from lab.breadth import THOROUGH
from lab.playbooks import run_playbook
from lab.puppet import pki
from lab.puppet.faults import RECIPES
from lab.puppet.faults.state import State, run_agents
from lab.puppet.node import Node, inventory
from lab.puppet.stand_in import StandInCa


def test_parallel_removals_leave_every_serial_on_the_crl(site, ca):
    key = pki.new_key()
    issued = {f"gone-{number}": ca.issue(f"gone-{number}", key) for number in range(30 if THOROUGH else 10)}
    hosts = {name: {"fingerprint": each.fingerprint(SHA256()).hex()} for name, each in issued.items()}
    access = {name.removeprefix("nodecert_puppet_"): value for name, value in ca.variables.items()}
    order = {"name": "{{ inventory_hostname }}", "state": "absent", "fingerprint": "{{ fingerprint }}", "timeout": 180}
    task = {"nodecert.enrolment.puppet_ca_certificate": {**order, **access}, "delegate_to": "localhost"}
    play = {"hosts": "all", "gather_facts": False, "tasks": [task]}
    outcome = run_playbook([play], hosts, "--forks=30", scratch=site.scratch)
    assert outcome.returncode == 0, outcome.output
    assert {each.serial_number for each in issued.values()} <= ca.revoked_serials()
    assert [name for name in issued if ca.certificate(name)] == []


@pytest.mark.thorough
def test_thirty_parallel_reenrolments_leave_thirty_serials_on_the_crl(site, ca):
    nodes = [site.broken(f"crowd-{number}", RECIPES["rebuilt"]) for number in range(30)]
    serials = {ca.certificate(node.name).serial_number for node in nodes}
    at_once = {"nodecert_max_reenrol": 30, "nodecert_batch": 30, "nodecert_timeout": 60}
    outcome = run_playbook("repair", site.inventory(*nodes), "--forks=30", scratch=site.scratch, variables=at_once)
    assert outcome.returncode == 0, outcome.output
    assert len(serials & ca.revoked_serials()) == 30
    assert [node.name for node in nodes if ca.certificate(node.name) != node.certificate] == []
    assert all(run.works for run in run_agents(nodes[::15]).values())


def test_batches_follow_each_other_and_a_failed_proof_stops_the_later_ones(site):
    ca = site.enter_context(StandInCa(site.scratch / "batch-ca"))
    nodes = [Node(site.scratch, f"wave-{number}", ca) for number in range(6)]
    for node in nodes:
        node.enrol()
        node.wipe()
    before, proved = {node.name: State.of(node) for node in nodes}, set()

    def refuse_all_but_the_first_two(call):
        if "/node/" in call.path and len(proved) < 2:
            proved.add(call.path)
        record = call.path.replace("/catalog/", "/node/")
        return (403, "Forbidden") if "/node/" in record and record not in proved else None

    ca.intercept = refuse_all_but_the_first_two

    variables = {**ca.variables, "nodecert_batch": 2, "nodecert_batch_size": 6}
    outcome = run_playbook("repair", inventory(*nodes), scratch=site.scratch, variables=variables)

    # Ansible takes the batches in any order, but never two at once.
    batches = [int(call.path[-1]) // 2 for call in ca.calls if b"desired_state" in call.body]
    assert batches == [batches[0]] * 4 + [batches[-1]] * 4
    failed = [node.name for node in nodes if "repair_failed" in outcome.codes(node.name)]
    assert failed == [f"wave-{2 * batches[-1] + number}" for number in (0, 1)]
    held = [node for node in nodes if int(node.name[-1]) // 2 not in batches]
    assert [outcome.holds(node.name) for node in held] == [["earlier_batch_failed"]] * 2
    assert [State.of(node) for node in held] == [before[node.name] for node in held]
    assert not [call for call in ca.calls if "/catalog/" in call.path]
    assert outcome.returncode != 0
    assert "nodecert_batch_size is not a variable" in outcome.output
