# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""report.csv, report.prom, needs-repair.txt, and what a run prints."""

from __future__ import annotations

import csv
import io

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report import handover, text
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.files import RENDERERS
from lab import reports
from lab.nights import loaded
from prometheus_client.parser import text_string_to_metric_families

HOSTILE = ["=cmd|' /C calc'!A0", "+1", "-2+3", "@SUM(A1)", "\t=1", ' =HYPERLINK("x")', 'a"b\\c\nd,e']


def test_text_of_a_node_stays_text_in_a_spreadsheet():
    hosts = {name: reports.bare("broken", reports.finding("agent_refuses", name)) for name in HOSTILE}
    rows = list(csv.DictReader(io.StringIO(RENDERERS["report.csv"](loaded(reports.report_of(hosts))), newline="")))
    assert sorted(row["message"].removeprefix("'") for row in rows) == sorted(HOSTILE)
    assert [cell for row in rows for cell in row.values() if cell.lstrip().startswith(tuple("=+-@"))] == []


def test_metrics_parse_and_have_no_series_twice():
    report = reports.mixed_fleet(100)
    twice = [reports.finding("agent_refuses", message) for message in "ab"]
    report = reports.report_of({**report["hosts"], **{name: reports.bare("broken", *twice) for name in HOSTILE}})
    families = text_string_to_metric_families(RENDERERS["report.prom"](loaded(report)))
    samples = [each for family in families for each in family.samples]
    assert len({(each.name, str(each.labels)) for each in samples}) == len(samples)
    assert {each.labels["host"] for each in samples if each.name == "nodecert_host_status"} == set(report["hosts"])
    assert {each.labels["status"]: each.value for each in samples if each.name == "nodecert_hosts"} == report["summary"]


@pytest.mark.parametrize(("hosts", "content"), [({"b": reports.rebuilt("b")}, "b\n"), ({}, "!all\n")])
def test_limit_file_has_the_hosts_to_repair_and_is_never_empty(hosts, content):
    report = reports.report_of({"a": reports.healthy("a"), "c": reports.unreachable(), **hosts})
    assert RENDERERS["needs-repair.txt"](loaded(report)) == content


def test_each_event_fits_awx_and_the_plan_is_whole():
    report = reports.report_of({f"web{number}.example.com": reports.rebuilt(f"web{number}") for number in range(400)})
    events = text.events(report, handover.artifacts(report))
    assert max(len(event.replace("\n", "\r\n")) for event in events) < 1024
    plan = "\n".join(events).partition("Plan:")[2]
    assert [host for host in report["hosts"] if host not in plan] == []


def test_diagnosis_without_a_credential_says_so_once():
    hold = {"code": "ca_access_missing", "message": "There is no ca_url."}
    report = reports.report_of({name: {**reports.rebuilt(name), "held": [hold]} for name in "abc"})
    printed = text.summary(report)
    assert ("Held by" in printed, printed.count("There is no ca_url.")) == (False, 1)


def test_diagnosis_names_each_missing_access_and_keeps_an_outage_apart():
    held = {
        "a": {"code": "ca_access_missing", "message": "There is no ca_url."},
        "b": {"code": "ca_access_missing", "message": "There is no kubeconfig."},
        "c": {"code": "authority_unusable", "message": "It answered 503."},
    }
    printed = text.summary(reports.report_of({name: {**reports.rebuilt(name), "held": [held[name]]} for name in held}))
    assert "access to the authority. There is no ca_url.\n  There is no kubeconfig." in printed
    assert "Held by authority_unusable (1 host):\n  c: It answered 503." in printed
