# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a repair keeps, and what it refuses to sign or revoke."""

from __future__ import annotations

import json
from types import SimpleNamespace

import pytest
from lab.playbooks import run_playbook
from lab.puppet import pki
from lab.puppet.faults import RECIPES
from lab.puppet.faults.site import FACTS, PASSWORD
from lab.puppet.faults.state import State, run_agents
from lab.puppet.node import Node
from lab.puppet.stand_in import StandInCa

ALT_NAMES = ["www.example.com", "shop.example.com"]


def autosigned(site):
    node = site.broken("rebuilt.auto.test", RECIPES["rebuilt"])
    (node.confdir / "csr_attributes.yaml").unlink()
    return node


def with_alt_names(site):
    node = site.enrolled("with-alt-names")
    node.enrol(facts=FACTS, alt_names=ALT_NAMES)
    node.wipe()
    node.extra_variables["nodecert_puppet_ca_allows"] = ["alt_names"]
    return node


def disabled(site):
    return site.broken("disabled", RECIPES["agent_disabled"], RECIPES["key_replaced"])


def with_a_running_daemon(site):
    node = site.broken("with-a-daemon", RECIPES["key_replaced"])
    (node.vardir / "run").mkdir()
    (node.vardir / "run/agent.pid").write_text(str(site.keep_running("ruby", "-e", "sleep", "puppet", "agent")))
    return node


def at_a_stand_in(site, name):
    node = site.enrolled(name)
    site.move_to_stand_in(node)
    node.wipe()
    return node


def swapped(site):
    """A stranger's request takes the place of the node's between the check and the signature."""
    node = at_a_stand_in(site, "swapped")

    def swap(call):
        if b'"signed"' in call.body:
            (node.ca.cadir / "requests/swapped.pem").write_bytes(pki.pem(pki.new_request("swapped", pki.new_key())))

    node.ca.intercept = swap
    return node


def may_list_but_not_sign(site):
    node = at_a_stand_in(site, "may-not-sign")
    node.ca.intercept = lambda call: (403, "Forbidden") if call.method == "PUT" and "status" in call.path else None
    return node


def serial_shared(site):
    node = at_a_stand_in(site, "serial-shared")
    signed = node.ca.cadir / "signed"
    (signed / "migrated.pem").write_bytes((signed / "serial-shared.pem").read_bytes())
    return node


def cannot_make_a_key(site):
    node = at_a_stand_in(site, "bad-attributes")
    (node.confdir / "csr_attributes.yaml").write_text("custom_attributes: {extReq: reserved}\n")
    return node


def reaches_only_a_compiler(site):
    """The delegate reaches the CA, but the node's request never would."""
    node = at_a_stand_in(site, "at-a-compiler")
    compiler = site.enter_context(StandInCa(site.scratch / "compiler", chain=node.ca.chain))
    compiler.intercept = lambda call: (404, "Not a CA")
    node.configure(serverport=compiler.port)
    return node


def revoked_after_the_plan(site):
    node = at_a_stand_in(site, "revoked-meanwhile")

    def revoke_after_the_last_reading(call):
        was_listed = any("certificate_statuses" in each.path for each in node.ca.calls)
        # Each module run begins by asking for the CA's own certificate.
        if was_listed and call.path.endswith("/certificate/ca"):
            node.ca.write_crl([node.ca.certificate(node.name).serial_number], days=pki.USUAL_LIFE)

    node.ca.intercept = revoke_after_the_last_reading
    return node


def told_a_wrong_date(site):
    """Something on the node's way to the CA says that a month has passed."""
    node = site.enrolled("wrong-date")
    ca = site.move_to_stand_in(node)
    node.enrol(days=(-30, 20))
    ca.intercept = lambda call: setattr(ca, "clock_offset", 30 * 86400 * (call.client == node.certificate))
    return node


def flaky_ca(site):
    """A CA on shared storage has answered 500 right after a change."""
    node, seen = at_a_stand_in(site, "flaky"), set()

    def fail_once(call):
        order = (call.method, call.path, call.body)
        if call.method != "GET" and "certificate_status/" in call.path and call.body != b"{}" and order not in seen:
            seen.add(order)
            return 500, "Stale file handle"
        return None

    node.ca.intercept = fail_once
    return node


SETUPS = [
    *(autosigned, with_alt_names, disabled, with_a_running_daemon, flaky_ca),
    *(swapped, may_list_but_not_sign, serial_shared, cannot_make_a_key, reaches_only_a_compiler),
    *(revoked_after_the_plan, told_a_wrong_date),
]


@pytest.fixture(scope="module")
def fleet(site):
    nodes: dict[str, Node] = {setup.__name__: setup(site) for setup in SETUPS}
    for node in nodes.values():
        # Without the agent's program there is no agent run: no catalog, and no stall on TLS 1.3.
        (node.bin / "puppet").unlink()
    before = {name: State.of(node) for name, node in nodes.items()}
    one_batch = {"nodecert_batch": len(nodes)}
    outcome = run_playbook("repair", site.inventory(*nodes.values()), scratch=site.scratch, variables=one_batch)
    after = {name: State.of(node) for name, node in nodes.items()}
    return SimpleNamespace(nodes=nodes, before=before, after=after, outcome=outcome)


def test_repaired_nodes_work(fleet):
    names = ("autosigned", "with_alt_names", "with_a_running_daemon", "flaky_ca")
    runs = run_agents(fleet.nodes[name] for name in names)
    assert [run.output for run in runs.values() if not run.works] == []
    assert [fleet.outcome.codes(name) for name in runs] == [[]] * len(names)


def test_autosigned_node_keeps_its_trusted_facts_and_its_old_certificate_is_revoked(fleet, ca):
    assert pki.trusted_facts(fleet.nodes["autosigned"].certificate) == FACTS
    assert fleet.before["autosigned"].record.serial_number in ca.revoked_serials()


def test_alt_names_that_the_node_has_forgotten_survive(fleet):
    assert pki.dns_names(fleet.nodes["with_alt_names"].certificate) == {"with-alt-names", *ALT_NAMES}


def test_challenge_password_reaches_the_ca(fleet):
    [call] = [call for call in fleet.nodes["flaky_ca"].ca.calls if "request/" in call.path and call.method == "PUT"]
    assert PASSWORD.encode() in pki.x509.load_pem_x509_csr(call.body).tbs_certrequest_bytes


def test_disabled_agent_is_repaired_and_stays_disabled(fleet):
    node = fleet.nodes["disabled"]
    assert "database move" in node.run_agent().output
    (node.vardir / "state/agent_disabled.lock").unlink()
    assert node.run_agent().works


def test_running_agent_service_is_left_running(fleet):
    pid = (fleet.nodes["with_a_running_daemon"].vardir / "run/agent.pid").read_text()
    with open(f"/proc/{pid}/status") as status:
        assert "State:\tS" in status.read()


def test_revocation_by_somebody_else_during_the_run_is_not_overridden(fleet):
    assert fleet.outcome.steps("revoked-meanwhile") == ["quarantine"]
    assert fleet.after["revoked_after_the_plan"].record_revoked


def test_dates_go_by_the_time_that_the_delegate_verified(fleet):
    assert "cert_expired" not in fleet.outcome.codes("wrong-date")
    assert fleet.after["told_a_wrong_date"] == fleet.before["told_a_wrong_date"]


def test_certificate_issued_for_a_swapped_request_is_revoked_and_not_installed(fleet):
    node, after = fleet.nodes["swapped"], fleet.after["swapped"]
    assert after.record.public_key() != after.public_key
    assert after.record_revoked
    assert not node.cert_file.exists()
    assert "It has been revoked" in json.dumps(fleet.outcome.report["hosts"]["swapped"]["findings"])


@pytest.mark.parametrize(
    ("name", "hold"), [("may_list_but_not_sign", "ca_access_missing"), ("serial_shared", "serial_shared")]
)
def test_repair_that_would_stop_halfway_or_hit_another_name_is_held(fleet, name, hold):
    assert fleet.outcome.holds(fleet.nodes[name].name) == [hold]
    assert fleet.after[name] == fleet.before[name]


@pytest.mark.parametrize(
    ("name", "code"), [("cannot_make_a_key", "repair_failed"), ("reaches_only_a_compiler", "ca_answer_unusable")]
)
def test_nothing_is_revoked_for_a_node_that_cannot_make_or_send_a_request(fleet, name, code):
    before, after = fleet.before[name], fleet.after[name]
    assert code in fleet.outcome.codes(fleet.nodes[name].name)
    assert (after.record, after.record_revoked) == (before.record, False)
