# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""When an offset is a finding, and how bad."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet import clock_rules as clock
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet import rules as fleet
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.evidence import Offset, ValidityPeriod

NOW = 1_800_000_000


def skew(low, high, *windows):
    return list(clock.skew(Offset(low, high, "authority"), windows, NOW, limit=60))


@pytest.mark.parametrize(("low", "high"), [(-1, 1), (59, 60), (-300, -30), (-500, 500)])
def test_offset_that_may_be_within_the_limit_is_no_skew(low, high):
    assert skew(low, high) == []


def test_offset_is_a_warning_while_every_window_holds():
    [finding] = skew(-601, -600, ValidityPeriod("the CRL", NOW - 86400, None))
    assert (finding.severity, finding.evidence["offset_seconds"]) == ("warning", -600.5)


def test_small_lag_is_an_error_when_it_puts_a_crl_in_the_future():
    [finding] = skew(-21, -20, ValidityPeriod("the CRL", NOW - 5, None))
    assert finding.severity == "error"
    assert "finds the CRL not yet valid" in finding.message


def test_clock_is_not_blamed_for_what_has_expired_by_the_authoritys_time_too():
    [finding] = skew(600, 601, ValidityPeriod("its certificate", 0, NOW - 10))
    assert finding.severity == "warning"


@pytest.mark.parametrize(("seconds", "hinted"), [(3600, True), (-7190, True), (5400, False), (24 * 3600, False)])
def test_whole_hours_hint_at_the_time_zone(seconds, hinted):
    assert ("time zone" in skew(seconds, seconds + 1)[0].message) == hinted


def test_date_header_bounds_the_offset_by_its_rounding_and_the_round_trip():
    assert Offset.from_date_header({"date": 100, "sent": 110, "received": 112}) == Offset(9, 12, "authority")


@pytest.mark.parametrize(
    ("offsets", "suspect"), [([600] * 4 + [0], True), ([600] * 3 + [0] * 2, False), ([600] * 4, False)]
)
def test_reference_is_suspected_when_nearly_every_node_agrees(offsets, suspect):
    assert bool(list(fleet.suspect_reference(offsets, reference="authority", limit=60))) == suspect
