# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Force, drift, rename, renewal in waves and retirement, judged by the real agent."""

from __future__ import annotations

import json
from types import SimpleNamespace

import pytest
from lab.playbooks import ROOT, run_playbook
from lab.puppet import pki
from lab.puppet.faults.site import FACTS
from lab.puppet.faults.state import State, run_agents
from lab.puppet.pauses import Pauses

SECRET_FACTS = {**FACTS, "pp_preshared_key": "open-sesame"}
ESCAPE = "\x1b]0;owned\x07"


@pytest.fixture(scope="module")
def fleet(site, ca):
    nodes = {name: site.enrolled(name) for name in ("leaked", "bystander", "gains-a-name", "old-name", "soon", "later")}
    nodes["leaked"].enrol(facts=SECRET_FACTS, alt_names=["www.example.com"])
    nodes["gains-a-name"].configure(dns_alt_names="shop.example.com")
    nodes["gains-a-name"].extra_variables["nodecert_addresses"] = ["shop.example.com"]
    nodes["old-name"].configure(certname="new-name")
    nodes["old-name"].extra_variables.update(nodecert_name="new-name", nodecert_previous_name="old-name")
    nodes["soon"].configure(hostcert=f"$ssldir/certs/{ESCAPE}.pem")
    for name, days in (("soon", 5), ("later", 20)):
        nodes[name].enrol(days=(-900, days), facts=FACTS)
    old = {name: ca.certificate(name) for name in nodes}
    before = {name: State.of(node) for name, node in nodes.items()}
    variables = {"nodecert_puppet_ca_allows": "alt_names", "nodecert_renew_within": 30, "nodecert_max_reenrol": 4}
    flags = ["--diff", "-e", "nodecert_force_reenrol=leaked nodecert_fix_drift=true"]
    old_name_was_kept = []
    with Pauses(
        {("old-name", "revoke"): lambda: old_name_was_kept.append(nodes["old-name"].run_agent().works)}
    ) as pauses:
        env = {**pauses.environment, "NODECERT_LAB_SYSLOG": str(site.scratch / "syslog")}
        play = [
            {"import_playbook": ROOT / "playbooks/repair.yml"},
            {"hosts": "bystander", "gather_facts": False, "tasks": [{"ping": {}}]},
        ]
        outcome = run_playbook(
            play, site.inventory(*nodes.values()), *flags, scratch=site.scratch, variables=variables, env=env
        )
    after = {name: State.of(node) for name, node in nodes.items()}
    changed = [nodes[name] for name in ("leaked", "gains-a-name", "soon")]
    return SimpleNamespace(
        nodes=nodes,
        old=old,
        before=before,
        after=after,
        outcome=outcome,
        agents=run_agents(changed),
        proved=old_name_was_kept,
    )


def test_run_ends_green_and_every_agent_works(fleet):
    assert fleet.outcome.returncode == 0, fleet.outcome.output
    assert [run.output for run in fleet.agents.values() if not run.works] == []


def test_leaked_key_is_replaced_with_the_same_identity_and_no_other_host_is_touched(fleet, ca):
    new = fleet.nodes["leaked"].certificate
    assert new.public_key() != fleet.old["leaked"].public_key()
    assert (pki.trusted_facts(new), pki.dns_names(new)) == (SECRET_FACTS, {"leaked", "www.example.com"})
    assert fleet.old["leaked"].serial_number in ca.revoked_serials()
    assert fleet.after["bystander"] == fleet.before["bystander"]


def test_pre_shared_key_is_in_no_syslog_output_or_report(fleet, site):
    logged = (site.scratch / "syslog").read_text()
    assert "ansible-ping" in logged
    assert "open-sesame" not in logged
    assert "ansible-nodecert" not in logged
    assert "open-sesame" not in fleet.outcome.output + json.dumps(fleet.outcome.report)


def test_each_repaired_node_logs_one_line_with_its_serials(fleet, site, ca):
    lines = (site.scratch / "syslog").read_text().splitlines()
    (line,) = [line for line in lines if line.startswith('nodecert change="repair" name="leaked" goal="reissue" who=')]
    assert f'old_serial="{fleet.old["leaked"].serial_number:#x}"' in line
    assert f'new_serial="{ca.certificate("leaked").serial_number:#x}"' in line
    assert not any('name="bystander"' in line for line in lines)


def test_escapes_in_a_nodes_text_do_not_reach_the_terminal(fleet):
    assert "owned" in json.dumps(fleet.outcome.report["hosts"]["soon"]["findings_before"])
    assert "\x1b]" not in fleet.outcome.output


def test_drift_in_alt_names_is_mended(fleet):
    assert pki.dns_names(fleet.nodes["gains-a-name"].certificate) == {"gains-a-name", "shop.example.com"}


def test_old_name_is_revoked_only_once_the_new_one_works_with_its_trusted_facts(fleet, ca):
    assert fleet.proved == [True]
    assert pki.trusted_facts(ca.certificate("new-name")) == FACTS
    assert (ca.certificate("old-name"), fleet.old["old-name"].serial_number in ca.revoked_serials()) == (None, True)


def test_renewal_beyond_the_cap_waits_for_the_next_wave_and_is_counted(fleet):
    assert fleet.after["soon"].record != fleet.old["soon"]
    assert fleet.after["later"] == fleet.before["later"]
    assert "1 more certificate" in fleet.outcome.output


@pytest.fixture(scope="module")
def retirement(site, ca):
    node = site.enrolled("was-down")
    old = [node.certificate, ca.issue("gone", pki.new_key())]
    ca.submit("only-asked", pki.new_request("only-asked", pki.new_key()))
    names = ["-e", "nodecert_decommission=was-down,gone,only-asked"]
    options = {"scratch": site.scratch, "variables": ca.variables}
    inventory = {"unrelated": {"ansible_host": "127.0.0.1", "ansible_port": 1}}
    runs = {"mistyped": run_playbook("decommission", inventory, "-e", "nodecert_decommission=gone,gnoe", **options)}
    runs["checked"] = run_playbook("decommission", inventory, "--check", "--diff", *names, **options)
    untouched = ca.certificate("gone") == old[1] and old[1].serial_number not in ca.revoked_serials()
    handler = {
        "listen": "nodecert names retired",
        "name": "Clear",
        "debug": {"msg": "Clearing {{ nodecert_retired | join('+') }}"},
    }
    role = {"import_role": {"name": "nodecert.enrolment.reenrol", "tasks_from": "decommission"}}
    play = {"hosts": "localhost", "gather_facts": False, "tasks": [role], "handlers": [handler]}
    runs["done"] = run_playbook([play], inventory, *names, **options)
    runs["again"] = run_playbook("decommission", inventory, *names, **options)
    return SimpleNamespace(node=node, old=old, untouched=untouched, **runs)


def test_unknown_name_and_check_mode_change_nothing(retirement):
    assert retirement.untouched
    assert (retirement.mistyped.returncode != 0, "gnoe, which the CA does not know" in retirement.mistyped.output) == (
        True,
        True,
    )
    assert (retirement.checked.returncode, retirement.checked.report["dry_run"]) == (0, True), retirement.checked.output
    assert retirement.checked.steps("gone", "plan") == ["revoke", "delete"]


def test_retired_names_are_on_the_crl_and_gone_and_a_handler_is_told(retirement, ca):
    assert retirement.done.returncode == 0, retirement.done.output
    assert {each.serial_number for each in retirement.old} <= ca.revoked_serials()
    assert (ca.certificate("gone"), ca.certificate("was-down"), ca.request("only-asked")) == (None, None, None)
    assert "Clearing gone+only-asked+was-down" in retirement.done.output


def test_second_retirement_changes_nothing(retirement):
    assert (retirement.again.returncode, "changed=0" in retirement.again.output) == (0, True), retirement.again.output


@pytest.mark.thorough
def test_retired_host_comes_back_with_one_command_and_a_new_key(retirement, site):
    node = retirement.node
    outcome = run_playbook(
        "repair", site.inventory(node), "-e", "nodecert_reenrol_revoked=was-down", scratch=site.scratch
    )
    assert node.run_agent().works, outcome.output
    assert node.certificate.public_key() != retirement.old[0].public_key()
    assert pki.trusted_facts(node.certificate) == FACTS


def test_servers_and_credentials_own_names_are_refused(site, ca):
    names = "nodecert_decommission=localhost,lab-admin"
    outcome = run_playbook("decommission", {}, "-e", names, scratch=site.scratch, variables=ca.variables)
    assert [outcome.holds(name) for name in ("localhost", "lab-admin")] == [["infrastructure_host"]] * 2
    assert (outcome.returncode, ca.certificate("localhost") is not None) == (2, True)
