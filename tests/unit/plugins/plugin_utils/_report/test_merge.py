# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Merging the reports of slices, and of jobs with different credentials."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import x509
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.host import HostDiagnosis
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.registry import AGENTS
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.settings import HostPolicy
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.unlisted import unlisted_names
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report import merge
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.document import host_entry
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.handover import plan_of
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.merge import merge_fleet
from lab.nights import loaded
from lab.puppet import pki
from lab.reports import bare, finding, healthy, in_days, rebuilt, report_of, unreachable, unreadable


def codes(entry):
    return [each["code"] for each in entry["findings"]]


def foreign(*names, count=None):
    listing = finding("foreign_certificates", "Strangers.", "info", names=list(names), count=count or len(names))
    return {**listing, "hosts": 0}


def merge_hosts(reports, expected):
    """Without the fields that only say when and by what an entry was made."""
    merged = merge.merge_hosts(map(loaded, reports), expected)
    for entry in merged.values():
        for name in ("checked", "playbook", "earlier", "goal"):
            entry.pop(name, None)
        for each in entry["findings"]:
            each.pop("since", None)
    return merged


REFUSED = bare("unreachable", finding("host_unreachable", "lab@a: Permission denied (publickey)."))


@pytest.mark.parametrize("ignorant", [REFUSED, unreadable()])
@pytest.mark.parametrize(("days", "is_believed"), [(-30, False), (-0.1, False), (0.1, False), (2, True)])
def test_job_with_the_wrong_credential_loses_to_one_of_the_same_day(ignorant, days, is_believed):
    reports = [report_of({"a": rebuilt("a")}), report_of({"a": ignorant}, generated=in_days(days))]
    assert merge_hosts(reports, ())["a"]["status"] == (ignorant["status"] if is_believed else "broken")


@pytest.mark.parametrize(("playbook", "fields"), [("diagnose", {}), ("check_connection", {"connection": {}})])
@pytest.mark.parametrize(("days", "status"), [(0.001, "unreachable"), (30, "unreachable"), (-0.001, "healthy")])
def test_host_that_has_stopped_answering_is_not_healthy(playbook, fields, days, status):
    other = report_of({"a": {**unreachable(), **fields}}, generated=in_days(days), playbook=playbook)
    entry = merge.merge_hosts(map(loaded, [other, report_of({"a": healthy("a")})]), ())["a"]
    assert entry["status"] == status
    assert "healthy" in [each["status"] for each in (entry, *entry.get("earlier", ()))]


def test_entry_that_a_newer_report_has_only_kept_counts_by_its_own_age():
    kept = {**healthy("a"), "kept": True, "checked": in_days(-9)}
    reports = [report_of({"a": kept}, generated=in_days(1)), report_of({"a": rebuilt("a")})]
    assert merge_hosts(reports, ()) == {"a": rebuilt("a")}


def test_newer_of_two_judgements_wins_and_is_no_duplicate_of_the_older():
    reports = [report_of({"a": healthy("a")}, generated=in_days(1)), report_of({"a": rebuilt("a")})]
    assert merge_hosts(reports, ()) == {"a": healthy("a")}


def test_expected_host_that_no_report_has_is_unknown():
    assert merge_hosts([report_of({"a": healthy("a")})], ["a", "b"])["b"]["status"] == "unknown"


def test_name_shared_across_reports_warns_and_holds_the_plan():
    clone = rebuilt("a")
    clone["identities"][0]["key"]["sha256"] = "0" * 64
    hosts = merge_hosts([report_of({"a": healthy("a")}), report_of({"clone": clone})], ())
    assert (hosts["a"]["status"], codes(hosts["a"]), hosts["a"]["held"]) == ("warning", ["duplicate_name"], [])
    assert [hold["message"] for hold in hosts["clone"]["held"]] == ["The name a also belongs to a. Rename one of them."]


def test_same_name_at_another_authority_is_no_duplicate():
    elsewhere = healthy("a")
    elsewhere["identities"][0]["authority"] = "another"
    hosts = merge_hosts([report_of({"a": healthy("a")}), report_of({"b": elsewhere})], ())
    assert [codes(entry) for entry in hosts.values()] == [[], []]


def test_merging_again_changes_nothing_until_a_newer_report_ends_the_sharing():
    once = merge_hosts([report_of({"a": healthy("a")}), report_of({"b": healthy("b", key="a")})], ())
    assert codes(once["a"]) == ["shared_key"]
    assert merge_hosts([report_of(once)], ()) == once
    later = report_of({"b": healthy("b")}, generated=in_days(1))
    assert merge_hosts([report_of(once), later], ()) == {"a": healthy("a"), "b": healthy("b")}


def test_fault_of_the_authority_is_listed_once_with_all_its_hosts():
    fault = {**finding("ca_expired", "The CA ended."), "hosts": 1}
    reports = [report_of({name: healthy(name)}, fleet=[fault]) for name in "ab"]
    assert merge_fleet(reports, merge_hosts(reports, ()), set()) == [{**fault, "hosts": 2}]


@pytest.mark.parametrize(("count", "amount"), [(None, "certificates for 1 name "), (5000, "for at least 1 name ")])
def test_stranger_is_a_name_that_no_report_and_no_inventory_knows(count, amount):
    reports = [
        report_of({"a": healthy("a")}, fleet=[foreign("b", "vouched", "stranger", count=count)]),
        report_of({"b": healthy("b")}, fleet=[foreign("a", "vouched", "stranger", count=count)]),
    ]
    (merged,) = merge_fleet(reports, merge_hosts(reports, ()), {"vouched"})
    assert merged["evidence"]["names"] == ["stranger"]
    assert amount in merged["message"]


@pytest.mark.parametrize("diagnosis", [rebuilt("a"), {**unreachable(), "digest": "0"}])
@pytest.mark.parametrize(("playbook", "fields"), [("approve_csrs", {}), ("check_connection", {"connection": {}})])
@pytest.mark.parametrize("merged_before", [False, True])
def test_newer_report_that_examined_no_agent_leaves_the_diagnosis(diagnosis, playbook, fields, merged_before):
    newer = report_of({"a": {**bare("healthy"), **fields}}, playbook=playbook, generated=in_days(1))
    reports = [report_of({"a": diagnosis}), newer]
    reports = [{**each, "playbook": "merge_reports"} for each in reports] if merged_before else reports
    assert merge_hosts(reports, ()) == {"a": diagnosis}


def test_working_connection_does_not_hide_a_refused_request():
    refused = report_of({"a": bare("broken", finding("csr_refused", "No."))}, playbook="approve_csrs")
    works = report_of({"a": {**bare("healthy"), "connection": {}}}, playbook="check_connection", generated=in_days(1))
    assert merge_hosts([refused, works], ())["a"]["status"] == "broken"


def test_cap_counts_the_plans_of_all_reports():
    def capped(name):
        recorded = host_entry(HostDiagnosis(HostPolicy(name, max_reenrol=2), [], is_capped=True))
        return {**rebuilt(name), "max_reenrol": recorded["max_reenrol"]}

    held = {**capped("held"), "held": [{"code": "name_not_vouched", "message": "No."}]}
    slices = [{"a": capped("a"), "b": capped("b"), "held": held}, {"c": capped("c"), "mild": rebuilt("mild")}]
    hosts = merge_hosts(map(report_of, slices), ())
    assert list(plan_of(hosts)["hosts"]) == ["mild"]
    assert hosts["a"]["held"][0]["message"].startswith("3 hosts would")
    later = report_of({"c": healthy("c")}, generated=in_days(1))
    assert list(plan_of(merge_hosts([report_of(hosts), later], ()))["hosts"]) == ["a", "b", "mild"]


def test_hold_for_a_shared_name_ends_with_its_finding():
    once = merge_hosts([report_of({"a": rebuilt("a")}), report_of({"clone": healthy("a", key="clone")})], ())
    renamed = report_of({"clone": healthy("clone")}, generated=in_days(1))
    assert merge_hosts([report_of(once), renamed], ())["a"] == rebuilt("a")
    by_inventory = {**rebuilt("a"), "held": once["a"]["held"]}
    assert merge_hosts([report_of({"a": by_inventory}), renamed], ())["a"] == by_inventory


def test_strangers_keep_their_agents_words_and_their_authority():
    cas = [pki.Issuer.create("Puppet CA") for dummy in range(2)]
    bundle = x509.certificates(pki.pem(*(ca.certificate for ca in cas)))
    found = list(unlisted_names("kubelet", "foreign_requests", ["node"], authority="cluster"))
    for name, ca in zip("ab", cas, strict=True):
        answer = {"bundle": bundle, "crl": {"crls": x509.crl_summaries(pki.pem(ca.crl()), [])}, "for_hosts": False}
        record = {"name": name, "state": "requested", "is_infrastructure": False, "replaces": None}
        found += AGENTS["puppet"].authority_findings({**answer, "certificates": [record]}, set())
    fleet = [{**each.describe(), "hosts": 0} for each in found]
    assert len(fleet) == 3
    assert merge_fleet([report_of({}, fleet=fleet)] * 2, {}, set()) == fleet


def test_ignored_finding_leaves_its_host_unknown_when_a_shared_key_ends():
    incomplete = {**finding("evidence_incomplete", "No answer.", "warning"), "ignored": True}
    unknown = {**healthy("a"), "status": "unknown", "findings": [incomplete]}
    once = merge_hosts([report_of({"a": unknown}), report_of({"b": healthy("b", key="a")})], ())
    later = report_of({"b": healthy("b")}, generated=in_days(1))
    assert once["a"]["status"] == "unknown"
    assert merge_hosts([report_of(once), later], ())["a"] == unknown


def test_ignored_shared_key_stays_ignored():
    once = merge_hosts([report_of({"a": healthy("a")}), report_of({"b": healthy("b", key="a")})], ())
    [shared] = once["a"]["findings"]
    accepted = {**shared, "ignored": True, "ignored_until": "2099-01-01", "ignored_reason": "One image."}
    hosts = {**once, "a": {**once["a"], "status": "healthy", "findings": [accepted]}}
    assert merge_hosts([report_of(hosts)], ()) == hosts


def test_retired_name_is_no_host_of_the_merged_report():
    retirement = report_of({"gone": {**bare("healthy"), "retired": True}}, playbook="decommission")
    assert list(merge_hosts([report_of({"a": healthy("a")}), retirement], [])) == ["a"]


@pytest.mark.parametrize("fields", [{}, {"renews_before": in_days(9)}])
def test_cap_counts_a_repair_that_was_cut_short_and_never_stops_it(fields):
    hosts = {name: {**rebuilt(name), "max_reenrol": 1, **fields} for name in "abc"}
    hosts["b"]["resumes"] = hosts["c"]["resumes"] = True
    assert list(plan_of(merge_hosts([report_of({name: hosts[name]}) for name in hosts], ()))["hosts"]) == ["b", "c"]
