# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reading time services from what their tools print. A real chronyd is in the target puppet_config."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import programs
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.time_services import read_time_service
from fuzz import time_services as said

NO_CHRONYD = {"chronyc": "506 Cannot talk to daemon\n"}
UNSYNCED = "00000000,,0,0.0,0.000000000,0.0,0.0,0.0,0.0,0.0,1.0,1.0,0.0,Not synchronised\n"
LOCAL = said.CHRONY_TRACKING.replace("C0000201,192.0.2.1", "7F7F0101,")
SILENT_SOURCE = "^,?,192.0.2.1,0,6,0,4294967295,0.000000000,0.000000000,0.000000000\n"
FOLLOWED_SOURCE = "^,*,192.0.2.1,1,6,17,2,0.250000000,0.000012102,0.000119834\n"
UNREACHED = " 192.0.2.1       .INIT.          16 u    -   64    0    0.000    0.000   0.000\n"
LOCAL_CLOCK = "*127.127.1.0     .LOCL.          10 l    5   64  377    0.000    0.000   0.000\n"
ASSOCIATIONS = "ind assid status  conf reach auth condition\n  1 4241  8011   yes    no\n  2 4242  9014   yes   yes\n"
OLD_TIMEDATECTL = "     NTP enabled: yes\nNTP synchronized: no\n RTC in local TZ: yes\n"
NO_PACKETS = "       Server: n/a (time.example.test)\n Packet count: 0\n"


def chrony(tracking, sources=""):
    return {"chronyc tracking": tracking, "chronyc sources": sources}


def ntpd(in_table, whole):
    peer = f" 192.0.2.1       192.0.2.9        2 u    1   64    1   10.000  {in_table}   1.000\n"
    return {
        "ntpq -pn": said.NTPQ_HEAD + UNREACHED + peer,
        "ntpq associations": ASSOCIATIONS,
        "ntpq rv 4242 offset": f"offset=0.000\noffset={whole}\n",
    }


def units(**states):
    blocks = []
    for name, state in states.items():
        load, active, enabled = state.split()
        unit = {"timesyncd": "systemd-timesyncd"}.get(name, name)
        blocks.append(f"Id={unit}.service\nLoadState={load}\nActiveState={active}\nUnitFileState={enabled}\n")
    return {"systemctl": "\n".join(blocks)}


def timesyncd(status, peer=""):
    return {"timedatectl status": status, "timedatectl timesync-status": peer}


def macos(switch, sntp):
    return {"systemsetup": switch, "sntp": sntp}


# Name, synced, has_source, source, and the node's offset.
CASES = {
    "nothing_installed": ({}, (None, None, False, None, None)),
    "chrony_slow": (chrony(said.CHRONY_TRACKING), ("chrony", True, True, "192.0.2.1", -0.25)),
    "chrony_not_yet_synced": (chrony(UNSYNCED, said.CHRONY_SOURCES), ("chrony", False, True, "192.0.2.1", -600)),
    "chrony_source_silent": (chrony(UNSYNCED, SILENT_SOURCE), ("chrony", False, False, None, None)),
    "chrony_its_own_reference": (chrony(LOCAL), ("chrony", False, False, None, None)),
    "chrony_local_beside_a_source": (chrony(LOCAL, FOLLOWED_SOURCE), ("chrony", True, True, "192.0.2.1", 0.25)),
    "chrony_stopped": (NO_CHRONYD, (None, None, False, None, None)),
    "ntpd_beside_stopped_chrony": (
        {**NO_CHRONYD, "ntpq": said.NTPQ_HEAD + said.NTPQ_PEERS},
        ("ntpd", True, True, "192.0.2.1", -0.25),
    ),
    "ntpd_far_off": (ntpd("1500000", "1500000.250"), ("ntpd", False, True, "192.0.2.1", -1500.00025)),
    "ntpd_cuts_two_days": (ntpd("+172800", "+172800000.000"), ("ntpd", False, True, "192.0.2.1", -172800)),
    "ntpd_cuts_an_hour": (ntpd("-360000", "-3600000.000"), ("ntpd", False, True, "192.0.2.1", 3600)),
    "ntpd_samples_in_between": (ntpd("1500502", "1500499.750"), ("ntpd", False, True, "192.0.2.1", -1500.49975)),
    "ntpd_cuts_and_samples": (ntpd("-360000", "-3599998.000"), ("ntpd", False, True, "192.0.2.1", 3599.998)),
    "ntpd_loses_the_peer": (ntpd("1500502", "-1500502.000"), ("ntpd", False, True, "192.0.2.1", None)),
    "ntpd_cuts_at_the_point": (ntpd("600000.", ""), ("ntpd", False, True, "192.0.2.1", -600)),
    "ntpd_cuts_and_tells_no_more": (ntpd("1728000", ""), ("ntpd", False, True, "192.0.2.1", None)),
    "ntpd_only_local_clock": ({"ntpq": said.NTPQ_HEAD + UNREACHED + LOCAL_CLOCK}, ("ntpd", False, False, None, None)),
    "ntpd_stopped": ({"ntpq": "ntpq: read: Connection refused\n"}, (None, None, False, None, None)),
    "timesyncd_fast": (timesyncd(said.TIMEDATECTL, said.TIMESYNC_STATUS), ("timesyncd", True, True, "192.0.2.1", 62.5)),
    "timesyncd_unanswered": (timesyncd(OLD_TIMEDATECTL, NO_PACKETS), ("timesyncd", False, False, None, None)),
    "another_daemon_keeps_time": (
        timesyncd(said.TIMEDATECTL.replace("active", "n/a")),
        (None, True, False, None, None),
    ),
    "macos_slow": (macos(said.MACOS, said.SNTP), ("macos", True, True, "time.example.test", -0.25)),
    "macos_timed_out": (
        macos(said.MACOS, "sntp: Exchange failed: Timeout\n" + said.SNTP),
        ("macos", False, False, "time.example.test", None),
    ),
    "macos_switched_off": (macos("Network Time: Off\n", said.SNTP), ("macos", False, False, None, None)),
    "macos_server_like_an_option": (
        macos(said.MACOS.replace("time.example.test", "-sS"), said.SNTP),
        ("macos", False, False, None, None),
    ),
}


@pytest.mark.parametrize(("outputs", "expected"), CASES.values(), ids=CASES)
def test_service_is_read_with_the_offset_as_node_minus_source(outputs, expected):
    with said.tools_that_print(outputs):
        service = read_time_service()
    assert tuple(service[key] for key in ("name", "synced", "has_source", "source", "offset_seconds")) == expected


RUNS, STOPPED = "loaded active enabled", "loaded inactive disabled"
CONFIGURABLE = {
    "no_source": ({**chrony(UNSYNCED), **units(chronyd=RUNS, timesyncd=STOPPED)}, "chrony"),
    "has_source": ({**chrony(UNSYNCED, said.CHRONY_SOURCES), **units(chronyd=RUNS)}, None),
    "enabled_one_has_died": (units(chronyd=STOPPED, ntpd="loaded failed enabled"), "ntpd"),
    "masked": (units(chronyd="masked inactive masked", ntpd="not-found inactive -"), None),
    "runs_and_refuses_queries": ({"ntpq": "timed out, nothing received", **units(ntpd=RUNS, timesyncd=STOPPED)}, None),
    "another_makers_daemon_runs": (units(openntpd=RUNS, timesyncd=STOPPED), None),
    "started_by_hand": ({**chrony(UNSYNCED), **units(chronyd=STOPPED)}, None),
    "no_systemd": ({**chrony(UNSYNCED), "systemctl": "System has not been booted with systemd"}, None),
    "macos_switched_off": (macos("Network Time: Off\n", ""), "macos"),
    "macos_without_rights": (macos("You need administrator access to run this tool", ""), None),
}


@pytest.mark.parametrize(("outputs", "expected"), CONFIGURABLE.values(), ids=CONFIGURABLE)
def test_only_a_service_that_is_known_to_lack_a_source_is_configurable(outputs, expected):
    with said.tools_that_print(outputs):
        assert read_time_service()["configurable"] == expected


def test_hardware_clock_in_local_time_is_reported():
    with said.tools_that_print(timesyncd(OLD_TIMEDATECTL)):
        assert read_time_service()["rtc_in_local_time"] is True


def test_tool_that_hangs_is_given_up_on():
    assert programs.run("sleep", "600", timeout=0.05) == (False, "no answer within 0.05 s")
