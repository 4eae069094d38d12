# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reading a stored report."""

from __future__ import annotations

import copy
import json

import jsonschema
import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.settings import HostPolicy
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report import handover, schema, text
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.document import document
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.files import RENDERERS
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.merge import merge_fleet, merge_hosts
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.stored import ReportError, load
from lab.nights import Nights, loaded
from lab.reports import bare, finding, healthy, rebuilt, report_of, unreachable, validate

REPORT = report_of(
    {
        "a": rebuilt("a"),
        "b": healthy("a"),
        "c": {**bare("unreachable", finding("port_closed", "Closed.")), "connection": {"variables": {"x": "y"}}},
    },
    fleet=[{**finding("foreign_requests", "Strangers.", "info", names=["x"], count=1), "hosts": 0}],
)


def places(value, path=()):
    yield path
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def with_value(path, value):
    report = parent = {"top": copy.deepcopy(REPORT)}
    *way, last = "top", *path
    for key in way:
        parent = parent[key]
    parent[last] = value
    return json.dumps(report["top"]).encode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_report_survives_being_saved_on_windows(encoding):
    assert load(json.dumps(REPORT, indent=2).replace("\n", "\r\n").encode(encoding)) == loaded(REPORT)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not JSON"),
        (b"<!doctype html>", "not JSON"),
        (json.dumps(REPORT).encode()[:-5], "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (with_value(("hosts", "a", "clock", "offset_seconds"), float("nan")), "NaN is not a JSON number"),
        (b'{"all": {}}', "report.format is missing"),
        (with_value(("generated",), "2026-13-45T00:00:00Z"), "is not a time"),
        (with_value(("format",), 2), "its format is 2"),
        (with_value(("hosts", "a", "plan", 1), "revoke"), r"schema \(report.hosts.a.plan\[1\] must be object"),
        (with_value(("fleet", 0, "hosts"), "many"), r"report.fleet\[0\].hosts must be integer"),
        (with_value(("hosts", "a", "findings", 0, "code"), "from_the_future"), "knows no 'error' finding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_report_is_refused_with_the_reason(content, reason):
    with pytest.raises(ReportError, match=reason):
        load(content)


@pytest.mark.parametrize("value", [None, 7, "text", [[]], {"a": {}}])
def test_report_with_any_field_spoilt_is_refused_or_serves_a_merge_and_the_next_run(value):
    refused = 0
    for path in places(REPORT):
        try:
            reports = [load(with_value(path, value))]
        except ReportError:
            refused += 1
            continue
        for hosts in ({}, {"a": healthy("a", key="new"), "b": unreachable()}):
            night = Nights("abc", reports[0], validates=False).run(hosts)
            assert text.summary(night) and all(render(night) for render in RENDERERS.values()), path
        hosts = merge_hosts(reports, ())
        merged = document(hosts, merge_fleet(reports, hosts, set()), HostPolicy("a"), playbook="merge_reports", now=0)
        assert text.summary(merged) and handover.artifacts(merged), path
        assert all(render(merged) for render in RENDERERS.values()), path
    assert refused


@pytest.mark.parametrize("value", [None, -7, True, "text", [[]], {"a": {}}])
def test_schema_means_the_same_to_fastjsonschema_as_to_a_validator_of_its_draft(value):
    validator = jsonschema.Draft202012Validator(json.loads(schema.SCHEMA.read_text()))
    validate(REPORT)
    for path in list(places(REPORT))[::3]:
        spoilt = json.loads(with_value(path, value))
        try:
            schema.check(spoilt)
        except schema.SchemaError:
            assert not validator.is_valid(spoilt), path
        else:
            assert validator.is_valid(spoilt), path
