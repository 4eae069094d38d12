# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What each goal plans, and what holds it."""

from __future__ import annotations

import json
import re
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from unittest.mock import Mock

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.folders import RepairError
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.quarantine import restore
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet import ca_question
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.ca_receipts import Receipts
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.ruby_script import ScriptError
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.goals import ENROL
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet import plan
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.assembly import assemble
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.replacement import issued
from lab.puppet import pki
from lab.puppet.in_memory_run import Run, killed

FACTS = {"pp_role": "web"}


def holds(run, host="web1"):
    return [hold["code"] for hold in run.entries[host]["held"]]


def enrolled(world, name="web1", **options):
    node = world.node(name)
    node.enrol(**{"facts": FACTS, **options})
    return node


def revoke(world, name):
    serials = [*world.ca.revoked_serials(), world.ca.certificate(name).serial_number]
    world.ca.write_crl(serials, days=(-1 / 86400, 365))


def kill_before(run, step_name):
    assert run.repair(lambda name, step, take: killed(take) if step == step_name else take()).is_killed


def refuse_requests(world):
    world.ca.intercept = lambda call: (400, "No") if call.method == "PUT" and "_request/" in call.path else None


def test_ca_that_stores_no_request_takes_down_one_working_node_however_often_the_run_is_repeated(world):
    nodes = [enrolled(world, f"web{number}", days=(-900, 400)) for number in range(3)]
    refuse_requests(world)
    for dummy in range(3):
        assert len(Run(world, renew_within=500).repair().failed) == 3
        assert [node.works for node in nodes].count(False) == 1
    world.ca.intercept = lambda call: None
    assert Run(world, renew_within=500).repair().failed == set()
    assert [pki.trusted_facts(node.certificate) for node in nodes] == [FACTS] * 3


def test_each_run_renews_those_that_end_soonest_up_to_the_cap(world):
    nodes = [enrolled(world, f"web{days}", days=(-900, days)) for days in (20, 5, 25, 10)]
    for wave in ({"web5", "web10"}, {"web20", "web25"}, set()):
        run = Run(world, renew_within=30, max_reenrol=2).repair()
        assert ({host for host, entry in run.entries.items() if entry["done"]}, run.failed) == (wave, set())
    assert all(node.works for node in nodes)
    assert world.ca.revoked_serials() == set()


def test_faults_over_the_cap_are_all_held(world):
    for number in range(3):
        enrolled(world, f"web{number}").key_file.unlink()
    run = Run(world, max_reenrol=2).repair()
    assert [holds(run, host) for host in sorted(run.failed)] == [["too_many_reenrolments"]] * 3


def test_revoked_key_that_asks_again_is_not_signed(world):
    node = enrolled(world)
    leaked = node.certificate.public_key()
    revoke(world, "web1")
    (world.ca.cadir / "signed/web1.pem").unlink()
    node.cert_file.unlink()
    node.wake()
    assert Run(world, reenrol_revoked=["web1"]).repair().failed == set()
    assert node.certificate.public_key() != leaked


def test_revoked_machine_does_not_take_its_name_back_from_its_successor(world):
    enrolled(world, days=(-30, 365))
    revoke(world, "web1")
    successor = world.ca.issue("web1", pki.new_key())
    assert holds(Run(world)) == ["revoked_on_purpose", "name_in_use"]
    assert holds(Run(world, reenrol_revoked=["web1"]).repair()) == ["name_in_use"]
    assert world.accepts(successor)


def test_revocation_by_somebody_else_after_a_cut_is_not_taken_for_our_own(world):
    enrolled(world)
    kill_before(Run(world, force_reenrol=True), "revoke")
    revoke(world, "web1")
    assert holds(Run(world, force_reenrol=True)) == ["revoked_on_purpose"]


@pytest.mark.parametrize(("is_forged", "expected"), [(False, []), (True, ["revoked_on_purpose"])])
def test_another_delegate_knows_our_revocation_by_a_ticket_that_no_node_can_forge(world, is_forged, expected):
    node = enrolled(world)
    kill_before(Run(world, force_reenrol=True), "delete")
    world.lose_notes()
    if is_forged:
        [ticket] = node.folder.glob("nodecert-quarantine/*/ticket.json")
        ticket.write_text(ticket.read_text().replace('"signature": "', '"signature": "0'))
    assert holds(Run(world)) == expected


def test_approval_pins_the_identity_that_will_be_signed(world):
    node = world.node("web1")
    node.asks_for = FACTS
    approved = {"hosts": {"web1": Run(world, puppet_extensions="requested").entries["web1"]["digest"]}}
    assert holds(Run(world, puppet_extensions="requested", approved_plan=approved)) == []
    node.asks_for = {"pp_role": "db"}
    assert holds(Run(world, puppet_extensions="requested", approved_plan=approved)) == ["plan_changed"]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, ["identity_would_change", "previous_name_unsettled"]),
        ({"previous_name": "none"}, ["identity_would_change"]),
        ({"previous_name": "none", "puppet_extensions": {"pp_role": None}}, []),
        ({"previous_name": "web1"}, []),
    ],
)
def test_renamed_node_loses_no_trusted_fact_unless_the_inventory_drops_it(world, variables, expected):
    enrolled(world).rename("db1")
    assert holds(Run(world, **variables)) == expected


@pytest.mark.parametrize("is_ca_host", [False, True])
@pytest.mark.parametrize("variables", [{"force_reenrol": True}, {"renew_within": 90}], ids=["re-key", "lapse"])
def test_restore_never_puts_a_revoked_certificate_back(world, variables, is_ca_host):
    world.delegate_is_ca_host = is_ca_host
    node = world.node("web1")
    node.enrol(days=(-900, 20))
    old = node.certificate
    done = Run(world, **variables).repair().entries["web1"]["done"]
    [folder] = {step["quarantine"] for step in done if "quarantine" in step}
    with suppress(RepairError):
        restore(folder, holder="test:1", check_mode=False)
    assert (node.certificate == old, node.works) == ("renew_within" in variables, True)


def test_rename_fails_if_only_the_inventory_has_the_new_name(world):
    node = world.node("app2")
    node.rename("app1")
    node.enrol()
    run = Run(world, name="app2", previous_name="app1").repair()
    assert (set(holds(run, "app2")), run.failed, node.works) == ({"name_not_vouched"}, {"app2"}, True)
    assert Run(world, previous_name="app1").repair().failed == set()


def test_rename_is_held_while_the_old_names_record_cannot_be_read(world):
    enrolled(world).rename("db1")
    world.ca.intercept = lambda call: (500, "Error") if "certificate/web1" in call.path else None
    run = Run(world, previous_name="web1").repair()
    assert (holds(run), run.failed) == (["authority_unusable"], {"web1"})


def test_node_that_works_under_its_new_name_fails_while_the_old_one_cannot_be_retired(world):
    node = enrolled(world)
    world.ca.issue("old1", pki.new_key())
    world.ca.intercept = lambda call: (500, "Error") if "certificate/old1" in call.path else None
    assert Run(world, previous_name="old1").repair().failed == {"web1"}
    assert node.works


def test_certificate_that_the_ca_cannot_revoke_holds_a_forced_reenrolment(world):
    enrolled(world)
    (world.ca.cadir / "signed/web1.pem").unlink()
    assert holds(Run(world, force_reenrol=True)) == ["ca_would_refuse"]


@pytest.mark.parametrize(("status", "hold"), [(403, "ca_access_missing"), (404, "authority_unusable")])
def test_revocation_waits_for_a_listing_that_can_show_a_shared_serial(world, status, hold):
    enrolled(world).key_file.unlink()
    world.ca.intercept = lambda call: (status, "No") if "statuses" in call.path else None
    assert holds(Run(world)) == [hold]


@pytest.mark.parametrize("name", ["localhost", "lab-admin"])
def test_cas_own_names_are_never_retired(world, name):
    assert holds(Run(world, decommission=[name], force_retire=[name]).repair(), name) == ["infrastructure_host"]
    assert world.ca.revoked_serials() == set()


def test_infrastructure_is_never_among_the_certificates_to_retire(world):
    enrolled(world)
    world.ca.issue("gone", pki.new_key())
    [finding] = Run(world).fleet_findings
    assert (finding["code"], finding["evidence"]["names"]) == ("foreign_certificates", ["gone"])


@pytest.mark.parametrize(
    "variables", [{"force_reenrol": ["wbe1"]}, {"decommission": ["wbe1"]}, {"previous_name": "wbe1"}]
)
def test_name_that_matches_nothing_is_a_mistake(world, variables):
    world.node("web1")
    assert "wbe1" in Run(world, **variables).refusal


def test_pre_shared_key_is_carried_over_and_not_reported(world):
    node = enrolled(world, facts={"pp_preshared_key": "open-sesame"})
    run = Run(world, force_reenrol=True).repair()
    assert pki.trusted_facts(node.certificate) == {"pp_preshared_key": "open-sesame"}
    assert "open-sesame" not in str(run.entries)


@pytest.mark.parametrize(("until", "status"), [(None, "healthy"), ("2999-01-01", "healthy"), ("2020-01-01", "warning")])
def test_ignored_warning_stays_in_the_report_until_its_date(world, until, status):
    enrolled(world, days=(-900, 20))
    entry = Run(world, ignore=[{"code": "cert_expiring", "until": until}]).entries["web1"]
    assert (entry["status"], [each["code"] for each in entry["findings"]]) == (status, ["cert_expiring"])


def test_ignored_error_spares_the_run_and_is_still_broken(world):
    enrolled(world).key_file.unlink()
    run = Run(world, ignore=["key_unusable"])
    assert run.entries["web1"]["status"] == "broken"


def test_gate_holds_a_goal_that_would_replace_a_working_identity_unasked(world, monkeypatch):
    node = enrolled(world)
    old = node.certificate
    monkeypatch.setattr(plan, "GOALS", [lambda case: assemble(case, ENROL, issued(case))])
    assert holds(Run(world).repair()) == ["change_not_asked"]
    assert (node.certificate, node.works) == (old, True)


@pytest.mark.parametrize(
    ("days", "variables", "goal"),
    [
        (400, {}, None),
        (20, {"renew_within": 30}, "renew"),
        (400, {"force_reenrol": True}, "reissue"),
        (-1, {}, "enrol"),
    ],
)
def test_report_names_the_goal(world, days, variables, goal):
    enrolled(world, days=(-900, days))
    assert Run(world, **variables).entries["web1"]["goal"] == goal


def test_two_hosts_with_the_old_names_key_are_both_held(world):
    first, second = enrolled(world), enrolled(world, "db1", facts={})
    for path in (first.key_file, first.cert_file):
        shutil.copy(path, second.folder / path.relative_to(first.folder))
    first.rename("web2")
    run = Run(world, previous_name="web1").repair()
    assert [holds(run, host) for host in ("web1", "db1")] == [["duplicate_name"]] * 2
    assert world.ca.revoked_serials() == set()


def test_old_key_from_an_image_does_not_give_a_working_host_another_role(world):
    old, node = (
        enrolled(world, "old1", facts={**FACTS, "pp_datacenter": "east"}),
        enrolled(world, facts={"pp_role": "db"}),
    )
    for path in (old.key_file, old.cert_file):
        shutil.copy(path, node.folder / path.relative_to(old.folder))
    del world.nodes["old1"]
    assert holds(Run(world, previous_name="old1").repair()) == ["identity_would_change"]
    assert pki.trusted_facts(node.certificate) == {"pp_role": "db"}


def test_node_cannot_write_itself_a_previous_name_or_a_role(world):
    victim, node = enrolled(world, "vault1", facts={"pp_role": "vault"}), enrolled(world)
    del world.nodes["vault1"]
    kill_before(Run(world, force_reenrol=True), "revoke")
    [path] = node.folder.glob("nodecert-quarantine/*/ticket.json")
    ticket = json.loads(path.read_text())
    ticket["variables"].update(previous_name="vault1", puppet_extensions={"pp_role": "vault"})
    path.write_text(json.dumps(ticket))
    assert holds(Run(world).repair()) == ["previous_name_unsettled"]
    assert Run(world, previous_name="none").repair().failed == set()
    assert (pki.trusted_facts(node.certificate), victim.works) == (FACTS, True)


def test_repairs_that_were_cut_short_are_finished_beyond_the_cap(world):
    world.delegate_is_ca_host = True
    nodes = [enrolled(world, f"web{number}") for number in range(3)]
    kill_before(Run(world, force_reenrol=True, max_reenrol=3), "fetch")
    assert Run(world, max_reenrol=1).repair().failed == set()
    assert (world.ca.revoked_serials(), [node.works for node in nodes]) == ({1, 2, 3}, [True] * 3)


def test_host_that_is_rebuilt_while_its_record_is_set_aside_keeps_its_facts(world):
    world.delegate_is_ca_host = True
    node = enrolled(world)
    kill_before(Run(world, force_reenrol=True), "request")
    node.rebuild()
    assert Run(world).repair().failed == set()
    assert (pki.trusted_facts(node.certificate), world.ca.revoked_serials()) == (FACTS, {1})


def test_record_that_has_lapsed_is_deleted_with_the_next_renewal_and_not_revoked(world):
    world.delegate_is_ca_host = True
    enrolled(world, days=(-2000, -1))
    (world.ca.cadir / "signed/web1.pem").rename(world.ca.cadir / "signed/web1.nodecert-lapse-1.pem")
    enrolled(world, days=(-900, 20))
    assert Run(world, renew_within=30).repair().failed == set()
    assert [path.stem for path in world.ca.cadir.glob("signed/web1.*.pem")] == ["web1.nodecert-lapse-2"]
    assert world.ca.revoked_serials() == set()


def test_revocation_that_no_node_remembers_is_reported(world):
    world.delegate_is_ca_host = True
    node = enrolled(world)
    kill_before(Run(world, force_reenrol=True), "revoke")
    shutil.rmtree(node.folder / "nodecert-quarantine")
    [finding] = Run(world).entries["web1"]["findings"]
    assert (finding["code"], "nodecert_force_reenrol=web1" in finding["advice"]) == ("old_key_still_valid", True)
    assert Run(world, force_reenrol=["web1"]).repair().failed == set()
    assert (Run(world).entries["web1"]["findings"], world.ca.revoked_serials()) == ([], {1, 2})


def test_name_that_only_puppetdb_has_heard_from_is_alive(world):
    world.delegate_is_ca_host = True
    (world.ca.folder / "puppetdb.conf").write_text("[main]\nserver_urls = https://localhost:8081\n")
    heard = {"behind-a-compiler": datetime.now(UTC), "gone": datetime(2020, 1, 1)}
    nodes = [{"certname": name, "facts_timestamp": f"{time:%Y-%m-%dT%H:%M:%S}.401Z"} for name, time in heard.items()]
    world.ca.intercept = lambda call: (200, nodes) if call.path == "/pdb/query/v4/nodes" else None
    for name in heard:
        world.ca.issue(name, pki.new_key())
    run = Run(world, decommission=list(heard)).repair()
    assert (holds(run, "behind-a-compiler"), run.failed) == (["name_still_alive"], {"behind-a-compiler"})


@pytest.mark.parametrize(("answer", "is_held"), [((503, "Starting"), True), ((200, []), False)])
def test_name_is_neither_retired_nor_taken_over_while_puppetdb_does_not_answer(world, answer, is_held):
    world.delegate_is_ca_host = True
    (world.ca.folder / "puppetdb.conf").write_text("[main]\nserver_urls = https://localhost:8081\n")
    world.ca.intercept = lambda call: answer if call.path == "/pdb/query/v4/nodes" else None
    world.node("web1")
    for name in ("web1", "gone"):
        world.ca.issue(name, pki.new_key())
    assert holds(Run(world, decommission=["gone"]), "gone") == ["name_still_alive"] * is_held
    assert holds(Run(world)) == ["authority_unusable"] * is_held
    assert holds(Run(world, force_reenrol=["web1"])) == []


def test_alt_names_of_the_inventory_are_a_drift_until_they_are_signed(world):
    enrolled(world)
    entry = Run(world, addresses=["shop.example.com"], puppet_ca_allows=["alt_names"]).entries["web1"]
    assert ([each["code"] for each in entry["findings"]], entry["plan"]) == (["identity_drift"], [])


def configure(node, **settings):
    with (node.folder / "puppet.conf").open("a") as config:
        config.writelines(f"{name} = {value}\n" for name, value in settings.items())


def pair_in_one_file(node):
    node.key_file.write_bytes(node.key_file.read_bytes() + node.cert_file.read_bytes())
    node.cert_file = node.key_file
    configure(node, hostcert=node.key_file)


def pair_linked_to_one_file(node):
    both = node.folder / "both.pem"
    both.write_bytes(node.key_file.read_bytes() + node.cert_file.read_bytes())
    for path in (node.key_file, node.cert_file):
        path.unlink()
        path.symlink_to(both)


def bundle_linked_to_the_certificate(node):
    bundle = node.cert_file.with_name("ca.pem")
    node.cert_file.write_bytes(node.cert_file.read_bytes() + bundle.read_bytes())
    bundle.unlink()
    bundle.symlink_to(node.cert_file.name)


@pytest.mark.parametrize("share", [pair_in_one_file, pair_linked_to_one_file, bundle_linked_to_the_certificate])
def test_file_that_serves_two_settings_holds_its_replacement(world, share):
    node = enrolled(world)
    share(node)
    old = node.cert_file.read_bytes()
    assert Run(world).repair().failed == set()
    assert holds(Run(world, force_reenrol=True).repair()) == ["rehearsal_failed"]
    assert (node.cert_file.read_bytes(), node.works) == (old, True)


def test_one_path_in_two_settings_is_held_in_the_plan_so_on_windows_too(world):
    pair_in_one_file(enrolled(world))
    assert holds(Run(world, force_reenrol=True)) == ["rehearsal_failed"]


def test_rename_does_not_bring_back_a_revoked_node_unasked(world):
    node = enrolled(world)
    revoke(world, "web1")
    node.rename("web2")
    assert (holds(Run(world, previous_name="web1").repair()), node.works) == (["revoked_on_purpose"], False)
    assert Run(world, previous_name="web1", reenrol_revoked=["web2"]).repair().failed == set()
    assert pki.trusted_facts(node.certificate) == FACTS


def test_rename_revokes_an_old_name_whose_record_is_set_aside(world):
    world.delegate_is_ca_host = True
    node = enrolled(world)
    old = node.certificate
    kill_before(Run(world, force_reenrol=True), "request")
    node.rename("web2")
    assert Run(world, previous_name="web1").repair().failed == set()
    assert (world.accepts(old), pki.trusted_facts(node.certificate)) == (False, FACTS)


def test_ca_host_revokes_what_a_rename_through_the_api_could_not(world):
    node = enrolled(world, days=(-900, 20))
    first = node.certificate
    Run(world, renew_within=30).repair()
    node.rename("web2")
    assert Run(world, previous_name="web1").repair().failed == {"web1"}
    world.delegate_is_ca_host = True
    assert Run(world, previous_name="web1").repair().failed == set()
    assert (world.accepts(first), node.works) == (False, True)


def test_rename_that_was_cut_short_leaves_the_old_name_to_its_next_holder(world):
    node = enrolled(world)
    node.rename("web2")
    kill_before(Run(world, previous_name="web1"), "delete")
    successor = world.ca.issue("web1", pki.new_key())
    [hold] = Run(world).entries["web1"]["held"]
    assert re.findall(r"nodecert_previous_name: (\w+)", hold["message"]) == ["none"]
    assert Run(world, previous_name="none").repair().failed == set()
    assert (world.accepts(successor), node.works) == (True, True)


def test_node_that_outlives_the_revocation_of_its_name_says_how_to_keep_it_out(world):
    world.delegate_is_ca_host = True
    node = enrolled(world)
    kill_before(Run(world, force_reenrol=True), "fetch")
    revoke(world, "web1")
    [hold] = Run(world).entries["web1"]["held"]
    assert Run(world, **dict(re.findall(r"-e nodecert_(\w+)=(\S+)", hold["message"]))).repair().failed == set()
    assert not node.works


@pytest.mark.parametrize(("host", "certname"), [("web1", "web1.example.com"), ("web1.example.com", "web1")])
def test_working_host_is_not_retired_for_a_domain_that_only_one_of_its_names_has(world, host, certname):
    node = enrolled(world, certname)
    node.name = host
    assert holds(Run(world, decommission=[certname]).repair(), certname) == ["name_still_alive"]
    assert node.works


@pytest.mark.parametrize("on_ca_host", [False, True])
def test_name_that_is_retired_after_two_cuts_stays_out_without_the_delegates_notes(world, on_ca_host):
    world.delegate_is_ca_host = on_ca_host
    node = enrolled(world)
    for variables in ({"force_reenrol": True}, {}):
        kill_before(Run(world, **variables), "fetch")
        world.lose_notes()
    assert Run(world, decommission=["web1"], force_retire=["web1"]).repair().failed == set()
    world.lose_notes()
    assert (holds(Run(world).repair()), node.works) == (["revoked_on_purpose"], False)


@pytest.mark.parametrize("cut", ["revoke", "delete", "request", "sign"])
def test_retirement_calls_off_an_unfinished_repair_that_would_claim_the_revocation(world, cut):
    node = enrolled(world)
    kill_before(Run(world, force_reenrol=True), cut)
    world.lose_notes()
    assert Run(world, decommission=["web1"], force_retire=["web1"]).repair().failed == set()
    world.lose_notes()
    assert (holds(Run(world).repair()), node.works) == (["revoked_on_purpose"], False)

    assert (Run(world, reenrol_revoked=["web1"]).repair().failed, node.works) == (set(), True)
    assert not node.is_unfinished


def test_record_of_changes_keeps_a_name_out_whose_host_was_away_at_its_retirement(world):
    node = enrolled(world)
    kill_before(Run(world, force_reenrol=True), "revoke")
    world.lose_notes(keeps_record=True)
    del world.nodes["web1"]
    assert Run(world, decommission=["web1"]).repair().failed == set()
    world.nodes["web1"] = node
    world.lose_notes(keeps_record=True)
    assert (holds(Run(world).repair()), node.works) == (["revoked_on_purpose"], False)


@pytest.mark.parametrize("old_record", ["kept", "deleted"])
def test_rename_retires_the_old_certificates_that_only_the_node_knows(world, old_record):
    node = enrolled(world, days=(-900, 20))
    lapsing = node.certificate
    assert Run(world, renew_within=30).repair().failed == set()
    renewed = node.certificate
    if old_record == "deleted":
        (world.ca.cadir / "signed/web1.pem").unlink()
    world.lose_notes()
    node.rename("db1")
    run = Run(world, previous_name="web1").repair()
    assert (run.failed, node.works) == ({"web1"}, True)
    assert "old_key_still_valid" in [finding["code"] for finding in run.entries["web1"]["findings"]]

    world.delegate_is_ca_host = True
    assert (Run(world, previous_name="web1").repair().failed, node.works) == (set(), True)
    assert (world.accepts(lapsing), world.accepts(renewed)) == (False, False)


def cut_twice(world, steps, **variables):
    """The second run has none of the first one's variables, and begins in a later second, as a real one does."""
    kill_before(Run(world, **variables), steps[0])
    for folder in world.folder.glob("*/nodecert-quarantine/2*"):
        folder.rename(folder.with_name("1" + folder.name[1:]))
    kill_before(Run(world), steps[1])


@pytest.mark.parametrize("steps", [("request", "sign"), ("swap", "revoke"), ("delete", "finish")])
def test_rename_that_is_cut_short_twice_is_finished_without_its_variable(world, steps):
    node = enrolled(world)
    old = node.certificate
    node.rename("db1")
    cut_twice(world, steps, previous_name="web1")
    assert (Run(world).repair().failed, node.works, world.accepts(old)) == (set(), True, False)
    assert pki.trusted_facts(node.certificate) == FACTS


@pytest.mark.parametrize("steps", [("revoke", "revoke"), ("delete", "request"), ("request", "sign"), ("sign", "fetch")])
def test_change_of_role_that_is_cut_short_twice_is_finished_without_its_variables(world, steps):
    node = enrolled(world)
    cut_twice(world, steps, fix_drift=True, puppet_extensions={"pp_role": "db"})
    assert (Run(world).repair().failed, node.works) == (set(), True)
    assert pki.trusted_facts(node.certificate) == {"pp_role": "db"}


def test_delegate_without_a_credential_believes_no_ticket():
    planned = {"variables": {"puppet_extensions": {"pp_role": "vault"}}, "serial": None, "previous_serial": None}
    for secret, is_believed in ((b"the admin's key", True), (b"", False)):
        receipts = Receipts(authority="any", secret=secret)
        ticket = receipts.ticket("web1", planned, now=0, newest_serial=1, revokes=True)
        assert bool(receipts.genuine("web1", [ticket])) == is_believed


@pytest.mark.parametrize("code", ["cert_wrong_issuer", "cert_wrong_name"])
def test_node_that_would_download_a_useless_certificate_is_broken_until_it_is_repaired(world, code):
    node = enrolled(world)
    key = node.certificate.public_key()
    useless = {
        "cert_wrong_issuer": pki.new_chain()[0].issue("web1", key),
        "cert_wrong_name": world.ca.sign_key("web2", key),
    }
    (world.ca.cadir / "signed/web1.pem").write_bytes(pki.pem(useless[code]))
    (world.ca.cadir / "signed/web2.pem").unlink()
    node.cert_file.unlink()
    run = Run(world)
    assert (run.entries["web1"]["status"], [each["code"] for each in run.entries["web1"]["findings"]]) == (
        "broken",
        [code],
    )
    assert (Run(world).repair().failed, node.works) == (set(), True)


def test_expired_certificate_of_an_agent_that_cannot_be_asked_is_no_renewal_that_was_asked_for(world):
    node = enrolled(world, days=(-900, -1))
    world.patch.setattr(node, "ruby_ask", Mock(side_effect=ScriptError("No answer.")))
    entry = Run(world).entries["web1"]
    assert (entry["status"], entry["goal"]) == ("unknown", None)


def test_later_batch_does_not_vouch_for_a_listing_that_was_read_without_puppetdb(world):
    world.delegate_is_ca_host = True
    (world.ca.folder / "puppetdb.conf").write_text("[main]\nserver_urls = https://localhost:8081\n")
    nodes = [{"certname": "web1", "facts_timestamp": "2026-01-01T00:00:00.000Z"}]
    world.ca.intercept = lambda call: (200, nodes) if call.path == "/pdb/query/v4/nodes" else None
    access = {"ca_url": None, "ca_bundle": None, "ca_cert": None, "ca_key": None, "timeout": 1}
    question = {"names": [], "serials": [], "tickets": {}, "variables": {}, "previous_bundle": None, "listed": []}
    assert ca_question.answer(access, {**question, "listing": True})["puppetdb_answered"]
    assert "puppetdb_answered" not in ca_question.answer(access, {**question, "listing": False})


def test_certificate_is_read_only_for_a_name_that_the_inventory_lacks(world):
    enrolled(world)
    world.ca.issue("stranger", pki.new_key(), facts=FACTS)
    [answer] = dict(Run(world)._last_action.state.answers.items()).values()
    assert [entry["name"] for entry in answer["certificates"] if entry["encoded"]] == ["stranger"]
