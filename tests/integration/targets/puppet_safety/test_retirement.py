# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A name is retired only if it shows no life, and then with every certificate that it has."""

from __future__ import annotations

import shutil
from types import SimpleNamespace

import pytest
from lab.playbooks import prepare, run_playbook
from lab.puppet import pki
from lab.puppet.delegate import CA_HOST, ca_host
from lab.puppet.faults.site import FACTS, run_well
from lab.puppet.node import inventory
from lab.puppet.pauses import Pauses

DEAD = [f"dead-{number}" for number in range(3)]
ALIVE = ["lives.example.com", "calls-in", "compiler-1"]


def decommission(site, hosts, names, *flags, on_ca_host=False):
    variables = {"nodecert_delegate": CA_HOST} if on_ca_host else site.ca.variables
    flags = ("-e", f"nodecert_decommission={','.join(names)}", *flags)
    hosts = {**hosts, **ca_host(site.ca)}
    return run_playbook("decommission", hosts, *flags, scratch=site.scratch, variables=variables)


def as_another_awx_job(site):
    shutil.rmtree(site.scratch / "state", ignore_errors=True)
    for record in site.scratch.rglob("changes.jsonl"):
        record.unlink()


def signed_by_the_server(ca, name):
    ca.submit(name, pki.new_request(name, pki.new_key()))
    ca.sign(name)
    return ca.certificate(name)


@pytest.fixture(scope="module")
def mixed(site, ca):
    dead = [ca.issue(name, pki.new_key()) for name in DEAD]
    # Its first record was deleted without a revocation, so only the CA's inventory knows that serial.
    dead.append(signed_by_the_server(ca, "twice-signed"))
    ca.delete("twice-signed")
    dead.append(signed_by_the_server(ca, "twice-signed"))
    lives, calls_in = site.enrolled("lives.example.com"), site.enrolled("calls-in")
    run_well(calls_in)
    ca.issue("compiler-1", pki.new_key(), alt_names=["lb.example.com"])
    hosts = {"lives": lives.variables, "dead-0": {"ansible_host": "127.0.0.1", "ansible_port": 1}}
    outcome = decommission(site, hosts, [*DEAD, "twice-signed", *ALIVE], on_ca_host=True)
    return SimpleNamespace(dead=dead, lives=lives, hosts=hosts, outcome=outcome)


@pytest.mark.parametrize("name", ALIVE)
def test_name_that_shows_life_is_held(mixed, ca, name):
    assert mixed.outcome.holds(name) == ["name_still_alive"], mixed.outcome.output
    assert ca.certificate(name).serial_number not in ca.revoked_serials()
    assert mixed.outcome.returncode == 2


def test_other_names_go_with_all_their_certificates_and_are_called_retired(mixed, ca):
    assert {each.serial_number for each in mixed.dead} <= ca.revoked_serials(), mixed.outcome.output
    assert list((ca.cadir / "signed").glob("twice-signed*")) == []
    entry = mixed.outcome.report["hosts"]["dead-1"]
    assert (entry["retired"], entry["goal"], entry["identities"][0]["record"]["state"]) == (True, "retire", "retired")
    assert "4 retired" in mixed.outcome.output


def test_role_sees_the_working_agent_too_and_force_retire_lifts_the_hold(mixed, site, ca):
    role = {"import_role": {"name": "nodecert.enrolment.reenrol", "tasks_from": "decommission"}}
    flags = ["-e", "nodecert_decommission=lives.example.com,compiler-1 nodecert_force_retire=compiler-1"]
    play = {"hosts": "localhost", "gather_facts": False, "tasks": [role]}
    outcome = run_playbook([play], mixed.hosts, *flags, scratch=site.scratch, variables=ca.variables)
    assert "name_still_alive: lives.example.com may be in use: its host is in the inventory" in outcome.output
    assert (ca.certificate("compiler-1"), mixed.lives.run_agent().works) == (None, True)


def test_list_that_ansible_has_cut_is_refused_with_the_right_spelling(site, ca):
    ca.issue("first", pki.new_key())
    outcome = decommission(site, {}, ["first", " second"])
    assert "-e nodecert_decommission=first,second" in outcome.output
    assert (outcome.returncode, ca.certificate("first") is not None) == (2, True)


@pytest.mark.thorough
def test_api_alone_says_that_a_renewed_names_old_certificate_is_valid_and_its_advice_works(site, ca):
    node = site.enrolled("renewed")
    node.enrol(days=(-900, 20), facts=FACTS)
    old = {path: path.read_bytes() for path in (node.key_file, node.cert_file)}
    renewal = run_playbook("repair", site.inventory(node), "-e", "nodecert_renew_within=30", scratch=site.scratch)
    assert renewal.returncode == 0, renewal.output

    # The delegate has lost its notes, so only the node's quarantine knows of that certificate.
    shutil.rmtree(site.scratch / "state")
    forced = ("-e", "nodecert_force_retire=renewed")
    by_api = decommission(site, inventory(node), ["renewed"], *forced)
    assert (by_api.returncode, by_api.codes("renewed")) == (2, ["old_key_still_valid"]), by_api.output
    assert "the CA host as nodecert_delegate" in by_api.output

    as_advised = decommission(site, inventory(node), ["renewed"], *forced, on_ca_host=True)
    assert as_advised.returncode == 0, as_advised.output
    for path, content in old.items():
        path.write_bytes(content)
    assert "certificate unknown" in node.run_agent().output


@pytest.mark.thorough
def test_rename_finds_the_old_names_lapsing_certificate_in_the_quarantine(site, ca):
    node = site.enrolled("first-name")
    node.enrol(days=(-900, 20), facts=FACTS)
    lapsing = node.certificate
    renewal = run_playbook("repair", site.inventory(node), "-e", "nodecert_renew_within=30", scratch=site.scratch)
    assert renewal.returncode == 0, renewal.output

    as_another_awx_job(site)
    node.configure(certname="second-name")
    node.extra_variables.update(nodecert_name="second-name", nodecert_previous_name="first-name")
    by_api = run_playbook("repair", site.inventory(node), scratch=site.scratch)
    assert (by_api.returncode, by_api.codes(node.name)) == (2, ["old_key_still_valid"]), by_api.output

    hosts, variables = {**inventory(node), **ca_host(ca)}, {"nodecert_delegate": CA_HOST}
    as_advised = run_playbook("repair", hosts, "--limit", node.name, scratch=site.scratch, variables=variables)
    assert as_advised.returncode == 0, as_advised.output
    assert (lapsing.serial_number in ca.revoked_serials(), node.run_agent().works) == (True, True)


def test_limit_that_hides_a_host_of_the_short_name_stops_the_run(site, ca):
    node = site.enrolled("hidden.example.com")
    outcome = decommission(site, {"hidden": node.variables}, [node.certname], "--limit", CA_HOST)
    assert "--limit leaves out hidden, which may have that name" in outcome.output
    assert (outcome.returncode, node.run_agent().works) == (2, True)


def test_name_stays_out_although_its_unfinished_repair_had_set_out_to_revoke_it(site, ca):
    def kill():
        cut.kill()

    node = site.enrolled("cut-short")
    with Pauses({(node.certname, "revoke"): kill}) as pauses:
        forced = ("-e", "nodecert_force_reenrol=cut-short")
        cut = prepare("repair", site.inventory(node), *forced, scratch=site.scratch, env=pauses.environment)
        cut.run()
    assert node.run_agent().works

    as_another_awx_job(site)
    retirement = decommission(site, inventory(node), ["cut-short"], "-e", "nodecert_force_retire=cut-short")
    assert retirement.returncode == 0, retirement.output
    done = [each["message"] for each in retirement.report["hosts"]["cut-short"]["done"]]
    assert "Call off the unfinished repair of cut-short" in done

    as_another_awx_job(site)
    nightly = run_playbook("repair", site.inventory(node), scratch=site.scratch)
    assert (nightly.holds("cut-short"), node.run_agent().works) == (["revoked_on_purpose"], False), nightly.output
