# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The commands that set a clock. None of them is run here."""

from __future__ import annotations

from types import SimpleNamespace

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import clock_setter, programs

# 2030-01-02 03:04:05.25 UTC
NOW = 1893553445.25


@pytest.fixture(autouse=True)
def node(monkeypatch):
    state = SimpleNamespace(commands=[], now=NOW, output=programs.Output(True, ""))

    def run(*command, timeout):
        state.commands.append(" ".join(command))
        return state.output

    def sleep(seconds):
        state.now += seconds

    real = clock_setter.time
    clock = {"time": lambda: state.now, "monotonic": lambda: state.now, "sleep": sleep}
    monkeypatch.setattr(programs, "run", run)
    monkeypatch.setattr(clock_setter, "time", SimpleNamespace(strftime=real.strftime, gmtime=real.gmtime, **clock))
    return state


def service(name, **fields):
    return {"name": name, "source": "192.0.2.1", "has_source": True, "offset_seconds": -60.0, **fields}


def test_step_waits_for_a_whole_second_so_that_no_fraction_is_lost(node):
    clock_setter.step(600.5)
    assert (node.commands, node.now) == (["date -u -s @1893554046"], NOW + 0.25)


@pytest.mark.parametrize("seconds", [-2 * NOW, 1e12, float("nan")])
def test_absurd_step_is_refused(node, seconds):
    with pytest.raises(clock_setter.ClockError, match="outside the years"):
        clock_setter.step(seconds)
    assert node.commands == []


def test_refusal_is_passed_on_in_the_tools_words(node):
    node.output = programs.Output(False, "date: cannot set date: Operation not permitted\n")
    with pytest.raises(clock_setter.ClockError, match="Operation not permitted"):
        clock_setter.step(1)


def test_ntpd_is_corrected_by_its_own_measurement(node):
    clock_setter.resync(service("ntpd"))
    assert node.commands == ["date -u -s @1893553506"]


def test_macos_asks_its_own_time_server(node):
    clock_setter.resync(service("macos"))
    assert node.commands == ["sntp -sS 192.0.2.1"]


def test_timesyncd_is_restarted_and_awaited(node, monkeypatch):
    answers = [{"synced": True}, {"synced": False}]
    monkeypatch.setattr(clock_setter, "read_time_service", answers.pop)
    clock_setter.resync(service("timesyncd"))
    assert (node.commands, answers) == (["systemctl restart systemd-timesyncd.service"], [])


def test_timesyncd_that_never_syncs_is_an_error(monkeypatch):
    monkeypatch.setattr(clock_setter, "read_time_service", lambda: {"synced": False})
    with pytest.raises(clock_setter.ClockError, match="within 30 s"):
        clock_setter.resync(service("timesyncd"))


def test_service_without_a_source_is_left_alone(node):
    with pytest.raises(clock_setter.ClockError, match="no time source"):
        clock_setter.resync(service("chrony", has_source=False))
    assert node.commands == []


def test_ntpd_whose_offset_is_cut_is_not_corrected_by_a_guess(node):
    with pytest.raises(clock_setter.ClockError, match="whole offset"):
        clock_setter.resync(service("ntpd", offset_seconds=None))
    assert node.commands == []


@pytest.mark.parametrize("has_one", [True, False])
def test_hardware_clock_that_keeps_the_wrong_time_is_told_of(monkeypatch, tmp_path, has_one):
    monkeypatch.setattr(clock_setter, "_HARDWARE_CLOCK", str(tmp_path if has_one else tmp_path / "none"))
    monkeypatch.setattr(clock_setter, "read_time_service", lambda: service(None, has_source=False))
    monkeypatch.setattr(programs, "run", lambda name, *rest, timeout: programs.Output(name == "date", f"no {name}"))
    result = clock_setter.set_clock(-600, NOW)
    assert (result["changed"], result.get("note", "").endswith("no hwclock")) == (True, has_one)
