# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a run makes of the earlier report."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report import handover, outcome, text
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.files import RENDERERS
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.history import of_this_run
from lab.nights import Nights
from lab.reports import bare, finding, healthy, in_days, rebuilt, skewed, unreachable
from prometheus_client.parser import text_string_to_metric_families

CONNECTS = {**bare("healthy"), "connection": {}}


def ages(entry):
    return [(each["code"], each["since"], each["new"]) for each in entry["findings"]]


def cleared(entry):
    return [each["code"] for each in entry["cleared"]]


def fails_as_new(entry):
    return bool(outcome.reasons_to_fail(entry, ["new"], repairs=False, dry_run=False))


def gauges(report, name, **labels):
    families = text_string_to_metric_families(RENDERERS["report.prom"](report))
    samples = [each for family in families for each in family.samples if each.name == f"nodecert_{name}"]
    return [each for each in samples if labels.items() <= each.labels.items()]


def test_finding_is_new_once_keeps_its_age_while_its_message_changes_and_clears_once():
    nights = Nights("a")
    nights.run({"a": healthy("a")})
    first, second, third, fourth = (
        nights.run({"a": entry})["hosts"]["a"]
        for entry in (skewed("a", 90), skewed("a", 95), healthy("a"), healthy("a"))
    )
    assert (ages(first), ages(second)) == ([("clock_skew", in_days(1), True)], [("clock_skew", in_days(1), False)])
    assert (fails_as_new(first), fails_as_new(second)) == (True, False)
    assert (cleared(second), cleared(third), cleared(fourth)) == ([], ["clock_skew"], [])


def test_summary_begins_with_what_is_new_and_what_has_cleared():
    nights = Nights("ab")
    assert "New" not in text.summary(nights.run({"a": rebuilt("a"), "b": healthy("b")}))
    assert text.summary(nights.run({"a": healthy("a"), "b": skewed("b", 90)})).splitlines()[1:7] == [
        *("", f"New since {in_days(0)}:", "  clock_skew (warning): b"),
        *("", f"Cleared since {in_days(0)}:", "  ca_holds_other_key (error): a"),
    ]


def test_first_run_fails_for_what_it_finds_but_never_for_info():
    info = bare("healthy", finding("clock_not_synced", "None.", "info"))
    hosts = Nights("ab").run({"a": rebuilt("a"), "b": info})["hosts"]
    assert [fails_as_new(entry) for entry in hosts.values()] == [True, False]


@pytest.mark.parametrize("before", [{"severity": "warning"}, {"ignored": True}])
def test_finding_that_gets_worse_or_is_no_longer_ignored_is_new_again(before):
    nights, error = Nights("a"), finding("clock_skew", "Off.")
    nights.run({"a": bare("warning", {**error, **before})})
    assert ages(nights.run({"a": bare("broken", error)})["hosts"]["a"]) == [("clock_skew", in_days(0), True)]


def test_second_finding_of_one_code_is_the_new_one():
    nights, old, added = Nights("a"), finding("csr_pending", "One waits."), finding("csr_pending", "Another waits.")
    nights.run({"a": bare("broken", old)})
    assert [each["new"] for each in nights.run({"a": bare("broken", added, old)})["hosts"]["a"]["findings"]] == [
        True,
        False,
    ]


def test_nights_without_an_answer_clear_nothing_and_make_nothing_new():
    nights = Nights("a")
    nights.run({"a": rebuilt("a")})
    nights.run({"a": unreachable()})
    down = nights.run({"a": unreachable()})
    assert (ages(down["hosts"]["a"]), cleared(down["hosts"]["a"])) == ([("host_unreachable", in_days(1), False)], [])
    assert gauges(down, "host_status", status="unreachable")
    assert gauges(down, "expiry_timestamp_seconds", kind="certificate")
    back = nights.run({"a": rebuilt("a")})["hosts"]["a"]
    assert (ages(back), cleared(back)) == ([("ca_holds_other_key", in_days(0), False)], ["host_unreachable"])
    assert "earlier" not in back


def test_run_on_one_host_keeps_the_others_but_neither_fails_nor_approves_them():
    nights = Nights(["a", "b", "gone"])
    whole = nights.run({"a": healthy("a"), "b": rebuilt("b"), "gone": rebuilt("gone")})
    nights.inventory.remove("gone")
    nights.run({"a": healthy("a")})
    report = nights.run({"a": healthy("a")})
    kept = report["hosts"]["b"]
    assert (list(report["hosts"]), kept["kept"], kept["checked"]) == (["a", "b"], True, in_days(0))
    assert (report["summary"]["broken"], RENDERERS["needs-repair.txt"](report)) == (1, "b\n")
    assert gauges(report, "host_checked_timestamp_seconds", host="b") == gauges(
        whole, "host_checked_timestamp_seconds", host="b"
    )
    assert gauges(report, "finding", host="b") and not gauges(report, "finding", host="gone")
    assert handover.artifacts(of_this_run(report))["nodecert_approved_plan"]["hosts"] == {}
    assert text.summary(report).startswith("1 host: 1 healthy\n")
    assert f"the oldest of {in_days(0)}: 1 broken" in text.summary(report)


@pytest.mark.parametrize(
    ("playbook", "entry"),
    [("check_connection", CONNECTS), ("approve_csrs", bare("healthy")), ("decommission", bare("healthy"))],
)
def test_other_playbooks_leave_the_diagnosis_in_the_metrics_and_to_the_next_night(playbook, entry):
    nights, fault = Nights("ab"), {**finding("ca_expiring", "Soon.", "warning", hosts=["a"]), "hosts": 1}
    before = nights.run({"a": rebuilt("a"), "b": healthy("b")}, fleet=[fault])
    between = nights.run({"a": entry}, playbook=playbook)
    for name in (
        "hosts",
        "host_status",
        "finding",
        "fleet_finding",
        "expiry_timestamp_seconds",
        "clock_offset_seconds",
    ):
        assert gauges(between, name) == gauges(before, name) != []
    assert (cleared(between["hosts"]["a"]), RENDERERS["needs-repair.txt"](between)) == ([], "a\n")
    assert nights.run({"b": healthy("b")})["hosts"]["a"]["status"] == "broken"
    after = nights.run({"a": rebuilt("a"), "b": healthy("b")}, fleet=[fault])
    assert [each["new"] for each in (*after["hosts"]["a"]["findings"], *after["fleet"])] == [False, False]


def test_host_that_check_connection_cannot_reach_is_not_healthy_in_the_metrics():
    nights = Nights("a")
    nights.run({"a": healthy("a")})
    report = nights.run(
        {"a": {**CONNECTS, **bare("unreachable", finding("port_closed", "No."))}}, playbook="check_connection"
    )
    assert [each.labels["status"] for each in gauges(report, "host_status")] == ["unreachable"]


def test_fault_of_an_authority_clears_only_through_a_host_that_depends_on_it():
    nights, fault = Nights("ab"), {**finding("ca_expiring", "Soon.", "warning", hosts=["a"]), "hosts": 1}
    nights.run({"a": healthy("a"), "b": healthy("b")}, fleet=[fault])
    for hosts in ({"b": healthy("b")}, {"a": unreachable()}):
        report = nights.run(hosts)
        assert ([each["kept"] for each in report["fleet"]], cleared(report), of_this_run(report)["fleet"]) == (
            [True],
            [],
            [],
        )
    report = nights.run({"a": healthy("a")})
    assert (report["fleet"], cleared(report)) == ([], ["ca_expiring"])


def test_run_on_one_of_two_clones_does_not_clear_what_they_share():
    shared = {
        **healthy("a"),
        "status": "warning",
        "findings": [finding("shared_key", "Both.", "warning", hosts=["a", "b"])],
    }
    nights = Nights("ab")
    nights.run({"a": shared, "b": shared})
    assert cleared(nights.run({"a": healthy("a")})["hosts"]["a"]) == []
    assert ages(nights.run({"a": shared, "b": shared})["hosts"]["a"]) == [("shared_key", in_days(0), False)]


def issued(serial, *, key="a", role="web", alt_names=()):
    entry = healthy("a", key=key)
    facts = {"trusted_facts": {"pp_role": role}, "alt_names": [*alt_names], "subject": "CN=a"}
    entry["identities"][0]["certificate"].update(facts, serial=serial, fingerprint=f"of {serial}")
    return entry


def signing(old, new, outcome="done"):
    before, after = (entry["identities"][0]["certificate"] for entry in (old, new))
    after = after if outcome == "done" else {"key_sha256": after["key_sha256"]}
    return {"id": after["key_sha256"], "name": "a", "outcome": outcome, "old": before, "new": after}


WEB, VAULT, REKEYED = issued("1"), issued("2", key="b", role="vault"), issued("3", key="c")
LATER_VAULT = issued("4", key="d", role="vault")


@pytest.mark.parametrize(
    ("now", "record", "severity", "words"),
    [
        (VAULT, [], "warning", "pp_role was web and is vault"),
        (issued("2", alt_names=["DNS:puppet"]), [], "warning", "gained the alt names DNS:puppet"),
        (REKEYED, [], "info", "another key"),
        (issued("2", alt_names=["DNS:a"]), [], None, ""),
        (VAULT, [signing(WEB, VAULT)], None, ""),
        (VAULT, [signing(WEB, VAULT, "begun")], None, ""),
        (VAULT, [signing(WEB, VAULT, "begun"), signing(WEB, VAULT, "not_made")], "warning", "vault"),
        (VAULT, [signing(WEB, REKEYED)], "warning", "vault"),
        (LATER_VAULT, [signing(WEB, VAULT), signing(VAULT, LATER_VAULT)], None, ""),
        (LATER_VAULT, [signing(VAULT, LATER_VAULT)], "warning", "from serial 0x1 to 0x2"),
    ],
)
def test_certificate_that_changed_is_noticed_unless_the_record_leads_to_it(now, record, severity, words):
    nights = Nights("a")
    nights.run({"a": WEB})
    nights.record = record
    entry = nights.run({"a": now})["hosts"]["a"]
    assert [(each["code"], each["severity"]) for each in entry["findings"]] == [("identity_changed", severity)] * bool(
        severity
    )
    assert all(words in each["message"] for each in entry["findings"])
    assert entry["status"] == ("warning" if severity == "warning" else "healthy")
    after = nights.run({"a": now})["hosts"]["a"]
    assert (after["findings"], after["cleared"]) == ([], [])


def without_certificate():
    entry = rebuilt("a")
    entry["identities"][0]["certificate"] = None
    return entry


@pytest.mark.parametrize("between", [{"a": unreachable()}, {"a": without_certificate()}, {}])
def test_nights_without_a_certificate_do_not_hide_the_change(between):
    nights = Nights("a")
    for hosts in ({"a": WEB}, between, between):
        nights.run(hosts)
    assert nights.run({"a": VAULT})["hosts"]["a"]["status"] == "warning"


def test_change_on_two_nights_is_new_on_both_and_can_be_ignored():
    nights = Nights("a")
    nights.run({"a": WEB})
    assert [fails_as_new(nights.run({"a": entry})["hosts"]["a"]) for entry in (VAULT, WEB)] == [True, True]
    entry = nights.run({"a": VAULT}, ignore=["identity_changed"])["hosts"]["a"]
    assert (entry["status"], fails_as_new(entry), len(entry["findings"])) == ("healthy", False, 1)
