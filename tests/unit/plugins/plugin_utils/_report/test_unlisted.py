# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which names at a Puppet CA are offered as dead."""

from __future__ import annotations

import csv
import io

import pytest
import yaml
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.pki import DAY, seconds_of
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.unlisted import unlisted_names
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.unlisted import rows, worth_reading
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.files import RENDERERS
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.merge import merge_listings
from lab.nights import Nights, loaded
from lab.reports import AUTHORITY, bare, healthy, in_days, unreachable


def listed(name, silent_days=None, *, ends=900, state="signed", is_server=False):
    heard = None if silent_days is None else round(silent_days * DAY)
    own = {"name": name, "state": state, "last_heard": heard, "not_after": in_days(ends)}
    kind = {"is_infrastructure": is_server, "is_other_server": is_server, "replaces": None}
    return {**own, **kind, "serial": "1e5", "fingerprint": name}


def listing(*entries, known=("a",), authority=AUTHORITY, issued=-900, puppetdb=True):
    answer = {"certificates": entries, "answered": seconds_of(in_days(0)), "puppetdb_answered": puppetdb}
    found = rows(answer, set(known), authority)
    return {authority: [{**row, "not_before": in_days(issued)} for row in found]}


def verdicts(report):
    return {row["name"]: row["verdict"] for row in report["unlisted"]}


def offered(report):
    return yaml.safe_load(RENDERERS["dead-names.yml"](report))["nodecert_decommission"]


@pytest.mark.parametrize(
    ("entry", "own_silence", "issued", "verdict"),
    [
        (listed("x", 0.5), 0, -900, "alive"),
        (listed("x", 0.5, ends=-0.1), 0, -900, "alive"),
        (listed("x", 3), 0, -900, "unknown"),
        (listed("x", 15), 0, -900, "dead"),
        (listed("x", 15), None, -900, "unknown"),
        (listed("x", 90), 0, -2, "unknown"),
        (listed("x", 15), 15, -900, "unknown"),
        (listed("x"), 0, -900, "dead"),
        (listed("x"), 0, -2, "unknown"),
        (listed("x"), None, -900, "unknown"),
        (listed("x", ends=-1), None, -900, "dead"),
        (listed("x", 3, ends=-1), 0, -900, "unknown"),
        (listed("x", 90, state="requested"), 0, -900, "unknown"),
        (listed("{{ 6 * 7 }}", 90), 0, -900, "unknown"),
    ],
)
def test_name_is_dead_only_on_evidence(entry, own_silence, issued, verdict):
    report = Nights("a").run({"a": healthy("a")}, listings=listing(listed("a", own_silence), entry, issued=issued))
    assert verdicts(report) == {entry["name"]: verdict}
    assert offered(report) == [entry["name"]] * (verdict == "dead")


@pytest.mark.parametrize(
    ("silences", "verdict"), [((), "unknown"), ((0, None, None), "unknown"), ((0, None), "dead"), ((0, 0, 90), "dead")]
)
def test_old_facts_prove_nothing_where_most_agents_use_a_compiler(silences, verdict):
    own = [listed(name, silence) for name, silence in zip("abc", silences, strict=False)]
    assert verdicts(Nights([]).run({}, listings=listing(*own, listed("x", 90), known="abc"))) == {"x": verdict}


@pytest.mark.parametrize("puppetdb", [False, True])
@pytest.mark.parametrize("sign", [None, "an agent uses it", "it has a certificate"])
def test_silence_counts_beside_a_compiler_only_if_puppetdb_has_answered(sign, puppetdb):
    hosts = {name: healthy(name) for name in "abc"}
    for name, entry in hosts.items():
        server = "compiler" if name == "c" and sign == "an agent uses it" else "puppet"
        entry["identities"][0]["expiries"] = [{"kind": "server", "subject": server, "not_after": in_days(900)}]
    entries = [
        listed("a", 0),
        listed("b", 0),
        listed("c"),
        listed("ended", ends=-1),
        listed("never"),
        listed("old", 90),
    ]
    if sign == "it has a certificate":
        entries.append(listed("compiler", 0, is_server=True))
    report = Nights("abc").run(hosts, listings=listing(*entries, known="abc", puppetdb=puppetdb))
    without_puppetdb = ["ended"] if sign else ["ended", "old"]
    assert offered(report) == (["ended", "never", "old"] if puppetdb else without_puppetdb)


SILENT = listing(listed("a", 0), listed("db1.example.com", 90), listed("old", 90))


def test_host_that_did_not_answer_keeps_the_name_that_it_was_last_seen_with():
    nights = Nights(["10.0.0.5"])
    nights.run({"10.0.0.5": healthy("db1.example.com")})
    [foreign] = unlisted_names("puppet", "foreign_certificates", ["db1.example.com", "old"], authority=AUTHORITY)
    down = {"10.0.0.5": {**unreachable(), "name_unknown": True}}
    report = nights.run(down, listings=SILENT, fleet=[{**foreign.describe(), "hosts": 0}])
    assert (verdicts(report), report["fleet"][0]["evidence"]["names"]) == ({"old": "dead"}, ["old"])


@pytest.mark.parametrize("hosts", [{"DB1": {**unreachable(), "name_unknown": True}}, {}])
def test_name_that_resembles_a_host_which_no_run_has_examined_is_not_offered(hosts):
    report = Nights(["DB1"]).run(hosts, listings=SILENT)
    assert verdicts(report) == {"db1.example.com": "in_inventory", "old": "dead"}


def test_nothing_is_offered_while_a_silent_host_could_have_any_name():
    report = Nights(["10.0.0.5"]).run({"10.0.0.5": {**unreachable(), "name_unknown": True}}, listings=SILENT)
    assert offered(report) == []
    assert all("10.0.0.5, which did not answer. Set nodecert_name" in row["reason"] for row in report["unlisted"])


def test_nothing_is_offered_until_a_diagnosis_has_tried_every_host():
    nights = Nights(["a", "10.0.0.5"])
    assert offered(nights.run({"a": healthy("a")}, listings=SILENT)) == []
    assert offered(nights.run({"10.0.0.5": {**bare("healthy"), "connection": {}}}, playbook="check_connection")) == []
    assert offered(nights.run({"10.0.0.5": healthy("db1.example.com")}, listings=SILENT)) == ["old"]
    assert offered(nights.run({"a": healthy("a")}, listings=SILENT)) == ["old"]


def test_name_of_a_host_that_has_just_left_the_inventory_is_not_dead_yet():
    nights = Nights(["old"])
    nights.run({"old": healthy("old")})
    nights.inventory.clear()
    for dummy in range(2):
        (row,) = nights.run({}, listings=listing(listed("a", 0), listed("old", 90)))["unlisted"]
        assert (row["verdict"], row["last_seen"]) == ("unknown", in_days(0))


def test_name_that_lives_at_another_ca_is_not_offered():
    both = {**SILENT, **listing(listed("old", 0), authority="another")}
    assert offered(Nights([]).run({}, listings=both)) == ["db1.example.com"]


def test_rows_outlast_runs_that_list_no_ca_until_their_name_is_retired():
    nights = Nights([])
    nights.run({}, listings=SILENT)
    assert offered(nights.run({}, playbook="check_connection")) == ["db1.example.com", "old"]
    assert offered(nights.run({"old": {**bare("healthy"), "retired": True}}, playbook="decommission")) == [
        "db1.example.com"
    ]


def test_only_a_run_that_lists_the_ca_clears_its_names():
    nights = Nights("a")
    [foreign] = unlisted_names("puppet", "foreign_certificates", ["old"], authority=AUTHORITY)
    nights.run({"a": healthy("a")}, listings=SILENT, fleet=[{**foreign.describe(), "hosts": 0}])
    blind = nights.run({"a": healthy("a")})
    assert (blind["cleared"], [each["kept"] for each in blind["fleet"]]) == ([], [True])
    seeing = nights.run({"a": healthy("a")}, listings={AUTHORITY: []})
    assert ([each["code"] for each in seeing["cleared"]], seeing["fleet"]) == (["foreign_certificates"], [])


def test_names_are_not_offered_from_a_listing_that_is_over_a_week_old():
    nights = Nights([])
    nights.run({}, listings=SILENT)
    assert [len(offered(nights.run({}))) for dummy in range(8)] == [2] * 7 + [0]


def test_spreadsheet_has_the_dates_and_facts_as_text():
    listings = listing(listed("=cmd", 90))
    listings[AUTHORITY][0]["trusted_facts"] = {"pp_role": "web"}
    (row,) = csv.DictReader(io.StringIO(RENDERERS["unlisted.csv"](Nights([]).run({}, listings=listings))))
    assert [row[name] for name in ("name", "serial", "trusted_facts", "last_heard", "not_after")] == [
        *("'=cmd", "0x1e5", "pp_role=web", in_days(-90), in_days(900))
    ]


def test_merge_takes_the_newest_listing_without_the_inventorys_names():
    nights = Nights([])
    older = loaded(nights.run({}, listings=listing(listed("retired-since", 90))))
    newer = loaded(nights.run({}, listings={AUTHORITY: [{**row, "checked": in_days(1)} for row in SILENT[AUTHORITY]]}))
    assert [row["name"] for row in merge_listings([newer, older], {"old"})[AUTHORITY]] == ["db1.example.com"]


def test_merge_leaves_out_a_name_that_was_retired_after_the_listing():
    listed_before = loaded(Nights([]).run({}, listings=listing(listed("gone", 90), listed("stays", 90))))
    retirement = {"hosts": {"gone": {"retired": True, "checked": in_days(1)}}, "unlisted": []}
    assert [row["name"] for row in merge_listings([listed_before, retirement], set())[AUTHORITY]] == ["stays"]


def test_run_on_one_host_does_not_read_the_certificates_of_all_others():
    entries = [listed(name) for name in ("a.example.com", "b.example.com", "c.example.com")]
    assert worth_reading(entries, {"a.example.com"}, ["b"]) == ["c.example.com"]
