# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The files that name time servers, and macOS. The real Linux services are in the target clocks."""

from __future__ import annotations

import itertools
from types import SimpleNamespace

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import ntp, programs, time_config, time_servers
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.clock_setter import ClockError
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.settings import HostPolicy
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.settings import PolicyError


@pytest.fixture
def config(tmp_path, monkeypatch):
    for name in ("_CHRONY_FILES", "_NTPD_FILES"):
        monkeypatch.setattr(time_config, name, (str(tmp_path / "link.conf"),))
    (tmp_path / "link.conf").symlink_to("real.conf")
    return tmp_path / "real.conf"


def give(service, *servers):
    edit = time_config.edit_for(service, servers)
    time_config.write(edit.path, edit.after)


@pytest.mark.parametrize("own", [b"pool a.test\n", b"# caf\xe9\r\npool a.test\r\n", b"pool a.test", b""])
def test_later_servers_replace_ours_and_nothing_of_the_operators(config, own):
    config.write_bytes(own)
    config.chmod(0o640)
    give("chrony", "first.test")
    give("chrony", "second.test")
    ours = [b"# BEGIN nodecert.enrolment", b"server second.test iburst", b"# END nodecert.enrolment"]
    assert config.read_bytes().startswith(own)
    assert config.read_bytes().splitlines() == own.splitlines() + ours
    assert config.stat().st_mode & 0o777 == 0o640
    assert sorted(path.name for path in config.parent.iterdir()) == ["link.conf", "real.conf"]


@pytest.mark.parametrize(("count", "quorum"), [(1, ["tos minsane 1"]), (2, ["tos minsane 2"]), (3, [])])
def test_ntpds_quorum_is_lowered_only_if_the_servers_cannot_meet_it(config, count, quorum):
    config.write_text("tos minclock 4 minsane 3\n")
    give("ntpd", *(f"{number}.test" for number in range(count)))
    assert [line for line in config.read_text().splitlines()[1:] if line.startswith("tos")] == quorum


@pytest.mark.parametrize("given", ["a.test:123", "-x", "a.test;reboot", "ntp://a.test", "a.test#", "$(id)"])
def test_only_names_and_addresses_are_time_servers(given):
    with pytest.raises(PolicyError, match="nodecert_time_servers"):
        HostPolicy.parse("host", {"time_servers": given})


def test_survey_may_list_them_in_one_string():
    policy = HostPolicy.parse("host", {"time_servers": "NTP1.example.test, 192.0.2.1\n2001:db8::1 192.0.2.1"})
    assert policy.time_servers == ("ntp1.example.test", "192.0.2.1", "2001:db8::1")


@pytest.fixture
def mac(monkeypatch):
    """A stand-in for systemsetup and sntp. Only good.test is synchronised with."""
    state = {"usingnetworktime": "Off", "networktimeserver": "old.test"}

    def run(name, *arguments, timeout=0):
        if name == "sntp":
            return programs.Output(arguments[-1] == "good.test", "+0.001 +/- 0.01 good.test")
        if arguments[0].startswith("-set"):
            state[arguments[0][4:]] = {"on": "On", "off": "Off"}.get(arguments[1], arguments[1])
        told = "Network Time: {usingnetworktime}\nNetwork Time Server: {networktimeserver}\n"
        return programs.Output(True, told.format(**state))

    def ask(server):
        if server == "silent.test":
            raise ntp.NtpError("does not answer")
        return ntp.Reading(0, 0)

    monkeypatch.setattr(programs, "run", run)
    monkeypatch.setattr(programs, "find", lambda name: name == "systemsetup")
    monkeypatch.setattr(ntp, "ask", ask)
    clock = SimpleNamespace(monotonic=itertools.count().__next__, sleep=lambda seconds: None)
    monkeypatch.setattr(time_servers, "time", clock)
    return state


def test_macos_gets_the_first_server_that_answers(mac):
    assert time_servers.set_time_servers(["silent.test", "good.test"], 0, 60)["changed"]
    assert mac == {"usingnetworktime": "On", "networktimeserver": "good.test"}
    assert not time_servers.set_time_servers(["other.test"], 0, 60)["changed"]


def test_macos_that_does_not_synchronise_gets_its_settings_back(mac):
    with pytest.raises(ClockError, match="The old settings are back"):
        time_servers.set_time_servers(["other.test"], 0, 60)
    assert mac == {"usingnetworktime": "Off", "networktimeserver": "old.test"}
