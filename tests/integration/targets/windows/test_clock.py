# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""w32tm in three languages, and setting the clock. Both are stand-ins; the clock that they set is the node's own."""

from __future__ import annotations

import time

import pytest
from lab.breadth import variants
from lab.chrony import TimeServer
from lab.windows.node import USUAL_STATE

SOURCE = "dc1.example.test"
RESYNC = "w32tm /resync /rediscover"
STATES = {
    "synced": ({"time_source": SOURCE}, (True, True, SOURCE, None)),
    "between_polls": ({"time_source": SOURCE, "sync_error": 2}, (True, True, SOURCE, None)),
    "own_clock": ({}, (False, False, None, "no source answers")),
    "cut_off_from_its_domain": ({"in_domain": True}, (False, True, None, "no source answers")),
    "stopped": ({"services": {"w32time": "Stopped"}}, (False, False, None, "the Windows Time service is not running")),
}


@pytest.mark.parametrize("language", variants(["de", "en", "fr"]))
@pytest.mark.parametrize("name", STATES)
def test_time_service_is_read_in_any_language(powershell, new_host, language, name):
    state, expected = STATES[name]
    evidence = powershell.probe(new_host(language=language, **state), agents=["kubelet"], gather=["time_service"])
    fields = dict(zip(("synced", "has_source", "source", "detail"), expected, strict=True))
    assert evidence["clock"]["service"] == {
        "name": "w32time",
        "offset_seconds": None,
        "rtc_in_local_time": None,
        "configurable": None if fields["has_source"] else "w32time",
        **fields,
    }


@pytest.fixture
def set_clock(powershell, new_host):
    """Gives the module's result, the node's offset afterwards, and what was done to the node."""

    def run(offset=-600, *, measured=None, **state):
        host, measured = new_host(**state), offset if measured is None else measured
        host.node.clock.offset = offset
        # A session that is still starting would make the measurement stale.
        powershell.probe(host, agents=["kubelet"], gather=[])
        result = powershell.step(host, "set_clock", offset=measured, expected_time=time.time() + measured)
        return result, host.node.clock.offset, host.state["changes"]

    return run


@pytest.mark.parametrize("offset", variants([-70, -600, 6 * 365 * 86400 + 1234]))
def test_node_without_a_source_is_stepped(set_clock, offset):
    result, left, changes = set_clock(offset)
    assert result["changed"]
    assert abs(left) <= 5
    assert {change.split()[0] for change in changes} == {"Set-Date"}


@pytest.mark.parametrize("in_domain", variants([False, True]))
def test_node_with_a_source_is_resynced(set_clock, in_domain):
    result, left, changes = set_clock(in_domain=in_domain, time_source=SOURCE, language="fr")
    assert (result["changed"], left, changes) == (True, 0, [RESYNC])


def test_stopped_service_of_a_domain_member_is_started(set_clock):
    dummy, left, changes = set_clock(in_domain=True, time_source=SOURCE, services={"w32time": "Stopped"})
    assert (left, changes) == (0, ["Start-Service w32time", RESYNC])


@pytest.mark.parametrize(
    ("state", "reason"),
    variants(
        [
            ({"in_domain": True}, "no source answers"),
            ({"in_domain": True, "time_source": SOURCE, "sync_error": 3}, "MaxPosPhaseCorrection"),
            ({"in_domain": True, "services": {"w32time": "Disabled"}}, "cannot be started"),
            ({"in_domain": None}, "whether the node is in a domain"),
        ],
        quick=2,
    ),
)
def test_domain_member_is_never_stepped(set_clock, state, reason):
    result, left, changes = set_clock(**state)
    assert reason in result["problem"]
    assert left == -600
    assert set(changes) <= {RESYNC}


def test_clock_that_was_set_meanwhile_is_not_set_again(set_clock):
    result, left, changes = set_clock(0, measured=-600)
    assert (result["changed"], left, changes) == (False, 0, [])


GOOD, FAST, SILENT = "127.0.0.21", "127.0.0.22", "127.0.0.23"


@pytest.fixture
def set_time_servers(powershell, new_host):
    """Gives the module's result and the node's state afterwards."""

    def run(*servers, **state):
        host = new_host(**state)
        return powershell.step(host, "set_time_servers", servers=servers, offset=0, tolerance=60), host.state

    with TimeServer(GOOD), TimeServer(FAST, ahead_by=900):
        yield run


def test_node_without_a_source_gets_the_servers_and_keeps_them_across_a_boot(set_time_servers):
    result, state = set_time_servers(SILENT, GOOD, usable_peers=[GOOD], services={"w32time": "Stopped"})
    assert (result["problem"], result["details"]["source"]) == (None, GOOD)
    assert state["registry"] == {
        "W32Time": {"Start": 2},
        "Parameters": {"Type": "NTP", "NtpServer": f"{SILENT},0x8 {GOOD},0x8 time.example.test,0x9"},
        "NtpClient": {"Enabled": 1},
    }
    assert state["changes"][-1] == "sc triggerinfo w32time start/networkon stop/networkoff"


@pytest.mark.parametrize("service", variants(["Stopped", "Running"]))
def test_old_settings_come_back_if_w32time_does_not_synchronise(set_time_servers, service):
    result, state = set_time_servers(GOOD, services={"w32time": service})
    assert result["problem"].endswith("The old settings are back.")
    assert RESYNC in state["changes"]
    assert (state["registry"], state["services"]) == (USUAL_STATE["registry"], {"w32time": service})


@pytest.mark.parametrize(
    ("servers", "state", "problem"),
    [
        ([GOOD, FAST], {}, f"The time server {FAST} is +"),
        ([SILENT], {}, f"No time server can be used: {SILENT} does not answer"),
        ([GOOD], {"services": {"w32time": "Disabled"}}, "The node no longer has"),
        ([GOOD], {"in_domain": None}, "The node no longer has"),
        ([GOOD], {"in_domain": True}, ""),
        ([GOOD], {"time_source": SOURCE}, ""),
    ],
)
def test_node_that_must_not_get_the_servers_is_not_touched(set_time_servers, servers, state, problem):
    result, after = set_time_servers(*servers, usable_peers=[GOOD], **state)
    assert (result["problem"] or "").startswith(problem)
    assert (bool(result["problem"]), after["changes"]) == (bool(problem), [])
