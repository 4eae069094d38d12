# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A clock that needs a second step is a warning, from night to night."""

from __future__ import annotations

import pytest
from lab import reports
from lab.nights import Nights


def host(*steps, has_source=False, day=0):
    note = reports.finding("clock_not_synced", "w32time has no time source.", "info")
    done = [{"step": step, "agent": "puppet", "message": "Done.", "time": reports.in_days(day)} for step in steps]
    return {
        "win": {**reports.healthy("win"), "findings": [] if has_source else [{**note, "agent": None}], "done": done}
    }


def statuses(*runs, **options):
    nights = Nights(["win"])
    return [nights.run(hosts, **options)["hosts"]["win"]["status"] for hosts in runs]


def test_warning_begins_with_the_second_step_and_lasts_until_there_is_a_source():
    runs = [host("set_clock"), host(), {"win": reports.unreachable()}, {}, host("set_clock", day=4), host()]
    assert statuses(*runs, host(has_source=True)) == [
        *("healthy", "healthy", "unreachable", "unreachable"),
        *("warning", "warning", "healthy"),
    ]


def test_warning_gives_both_dates_in_the_notes_place_and_is_new():
    nights = Nights(["win"])
    nights.run(host("set_clock"), playbook="repair")
    [finding] = nights.run(host("set_clock", day=1), playbook="repair")["hosts"]["win"]["findings"]
    expected = "A repair had to set the clock on 2026-06-01, and again on 2026-06-02. w32time has no time source."
    assert (finding["message"], finding["new"]) == (expected, True)


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        (host("set_clock", has_source=True), host("set_clock", has_source=True, day=1), "warning"),
        (host("set_clock"), host("set_clock", "set_time_servers", has_source=True, day=1), "healthy"),
        (host("set_clock", day=-400), host("set_clock", day=1), "healthy"),
    ],
    ids=["despite_a_source", "cured_by_time_servers", "over_a_year_apart"],
)
def test_second_step(first, second, status):
    assert statuses(first, second)[-1] == status


def test_warning_can_be_accepted():
    assert statuses(host("set_clock"), host("set_clock", day=1), ignore=["clock_not_synced"])[-1] == "healthy"


def test_step_in_a_report_of_an_earlier_release_counts():
    earlier = reports.report_of(host("set_clock"), playbook="repair")
    del earlier["hosts"]["win"]["done"][0]["time"]
    assert Nights(["win"], earlier).run(host("set_clock", day=1))["hosts"]["win"]["status"] == "warning"
