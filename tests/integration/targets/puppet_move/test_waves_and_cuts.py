# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A move takes several runs: because of the cap, or because one was killed."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

import pytest
from lab.breadth import THOROUGH
from lab.playbooks import prepare
from lab.processes import wait_until
from lab.puppet import pki
from lab.puppet.faults.site import FACTS
from lab.puppet.pauses import Pauses
from lab.puppet.running import Service

CUTS = ["quarantine", "request", "sign", "fetch", "prove", "swap"] if THOROUGH else ["swap"]


@pytest.fixture
def kill(site, moving):
    def before(step, node, **variables):

        def kill():
            run.kill()

        with Pauses({(node.name, step): kill}) as pauses:
            options = {"scratch": site.scratch, "variables": {**moving, **variables}, "env": pauses.environment}
            run = prepare("repair", {node.name: node.variables}, **options)
            assert run.run().returncode < 0

    return before


@pytest.mark.parametrize("step", CUTS)
def test_a_kill_leaves_the_old_server_and_a_run_without_the_variable_finishes(
    site, old, new, kill, play, server_of, step
):
    node = site.enrolled(f"cut-{step}")
    kill(step, node)
    if step == "sign":
        kill("prove", node, nodecert_puppet_new_server="")
    assert server_of(node) is old

    # Before its first step, a move has left nothing on the node.
    resumed = play("repair", [node], **({} if step == "quarantine" else {"nodecert_puppet_new_server": ""}))
    assert resumed.returncode == 0, resumed.output
    assert server_of(node) is new
    assert pki.trusted_facts(node.certificate) == FACTS
    assert not new.revoked_serials()


@pytest.mark.thorough
def test_a_move_goes_in_waves_and_a_diagnosis_shows_who_has_moved(site, play, server_of, old, new):
    nodes = [site.enrolled(f"wave-{number}") for number in range(3)]
    nodes[2].enrol(facts=FACTS, days=(-1, 400))
    before = [node.snapshot() for node in nodes]
    assert play("repair", nodes, "--check").steps("wave-0", "plan")[-1] == "swap"
    assert [node.snapshot() for node in nodes] == before

    first = play("repair", nodes, nodecert_max_reenrol=1)
    assert first.returncode == 0, first.output
    assert "2 agents have yet to move" in first.output
    assert "renewals_remaining" not in first.output
    assert [server_of(node) for node in nodes] == [old, old, new]

    no_access = dict.fromkeys(new.variables, "")
    diagnosed = play("diagnose", nodes, **no_access)
    assert diagnosed.returncode == 0, diagnosed.output
    assert diagnosed.report["summary"]["healthy"] == len(nodes)
    assert [diagnosed.codes(node.name, "info")[-1] for node in nodes] == ["not_moved", "not_moved", "moved"]
    assert play("diagnose", nodes, nodecert_puppet_new_server="").report["summary"]["healthy"] == len(nodes)

    last = play("repair", nodes, nodecert_max_reenrol=2)
    assert last.returncode == 0 and "moves_remaining" not in last.output, last.output
    assert [server_of(node) for node in nodes] == [new] * 3


@pytest.mark.thorough
def test_a_server_that_fails_the_proof_does_not_get_the_agent(site, play, server_of, old, new):
    node = site.enrolled("unclassified")
    new.intercept = lambda call: (500, "No such host") if call.path == "/puppet/v3/node/unclassified" else None
    refused = play("repair", [node], nodecert_ignore=[{"code": "server_fails", "until": "2020-01-01"}])
    assert refused.failed == {node.name} and "No such host" in refused.output
    assert server_of(node) is old

    moved = play("repair", [node], nodecert_ignore="server_fails")
    assert moved.returncode == 0, moved.output
    assert server_of(node) is new


@pytest.mark.thorough
def test_a_crl_that_the_agent_does_not_read_moves_with_it(site, play, server_of, new):
    node = site.enrolled("checks-no-crl")
    node.configure(certificate_revocation="false")
    moved = play("repair", [node])
    assert moved.returncode == 0, moved.output
    node.config_file.write_text(node.config_file.read_text().replace("revocation = false", "revocation = chain"))
    assert server_of(node) is new


@pytest.mark.thorough
def test_a_run_for_the_old_ca_gives_an_unfinished_move_up(site, old, kill, play, server_of):
    node = site.enrolled("given-up")
    kill("swap", node)
    closed = play("repair", [node], nodecert_puppet_new_server="", **old.variables)
    assert closed.returncode == 0 and not closed.codes(node.name), closed.output
    assert server_of(node) is old


@pytest.mark.thorough
def test_a_kill_after_the_swap_leaves_the_new_server_and_the_next_run_reports_the_move(
    site, moving, new, play, server_of
):
    node = site.enrolled("cut-while-waiting")
    with Service(node) as service, ThreadPoolExecutor() as pool:
        service.await_runs(1)
        run = prepare("repair", {node.name: node.variables}, scratch=site.scratch, variables=moving)
        killed = pool.submit(run.run)
        wait_until(lambda: f"= {new.port}" in node.config_file.read_text(), what="The swap", timeout=300)
        run.kill()
        assert killed.result().returncode < 0
    # The lock that the move has held is stale.
    assert server_of(node) is new
    certificate = node.certificate
    finished = play("repair", [node])
    assert finished.returncode == 0 and not finished.codes(node.name), finished.output
    assert {"moved", "old_key_still_valid"} <= set(finished.codes(node.name, "info"))
    assert node.certificate == certificate and not node.config_file.is_symlink()
