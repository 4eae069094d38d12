# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""nodecert_time_servers with the real chronyd, ntpsec and systemd-timesyncd, in one repair."""

from __future__ import annotations

import contextlib
from types import SimpleNamespace

import pytest
from lab.chrony import DomainController, TimeServer
from lab.playbooks import run_playbook
from lab.processes import wait_until
from lab.puppet.faults.site import Site
from lab.puppet.stand_in import StandInCa
from lab.time_hosts import SILENT_SERVER, TimeHost, add_server_addresses

GOOD, FAST, DISTRUSTED, OWN = "192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4"
# By host: its service, how the lab starts it, and nodecert_time_servers.
HOSTS = {
    "slow-chrony": ("chrony", {}, [SILENT_SERVER, GOOD]),
    "stopped-ntpd": ("ntpd", {"running": False}, GOOD),
    "timesyncd": ("timesyncd", {}, f"{SILENT_SERVER}, {GOOD}"),
    "has-source": ("chrony", {"server": OWN}, GOOD),
    "told-silent": ("chrony", {}, SILENT_SERVER),
    "told-fast": ("chrony", {}, [GOOD, FAST]),
    "told-distrusted": ("chrony", {}, DISTRUSTED),
    "stopped-told-distrusted": ("timesyncd", {"running": False}, DISTRUSTED),
}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("fleet")
    add_server_addresses()
    with contextlib.ExitStack() as stack:
        servers = [TimeServer(GOOD), TimeServer(OWN), TimeServer(FAST, ahead_by=900), DomainController(DISTRUSTED, 123)]
        for server in servers:
            stack.enter_context(server)
        site = stack.enter_context(Site(scratch, stack.enter_context(StandInCa(scratch / "ca"))))
        nodes = {name: site.enrolled(name) for name in [*HOSTS, "no-service"]}
        hosts = {}
        for name, (service, options, given) in HOSTS.items():
            hosts[name] = stack.enter_context(TimeHost(nodes[name], service, **options))
            nodes[name].extra_variables["nodecert_time_servers"] = given
        nodes["no-service"].extra_variables["nodecert_time_servers"] = GOOD
        nodes["slow-chrony"].clock.offset = -600
        wait_until(lambda: "Normal" in hosts["has-source"].run("chronyc", "-n", "tracking"), what="chronyd")

        def repair(*flags):
            inventory = site.inventory(*nodes.values())
            return run_playbook("repair", inventory, "-e", "nodecert_fix_clock=true", *flags, scratch=scratch)

        before = {name: host.settings for name, host in hosts.items()}
        yield SimpleNamespace(hosts=hosts, nodes=nodes, before=before, outcome=repair("--forks", "10"), repair=repair)


@pytest.mark.parametrize(
    ("name", "question", "answer"),
    [
        ("slow-chrony", ("chronyc", "-n", "sources"), f"^* {GOOD}"),
        ("stopped-ntpd", ("ntpq", "-pn"), f"*{GOOD}"),
        ("timesyncd", ("timedatectl", "timesync-status"), f"Server: {GOOD}"),
    ],
)
def test_service_itself_says_that_it_follows_the_server(fleet, name, question, answer):
    assert answer in fleet.hosts[name].run(*question), fleet.outcome.output
    assert (fleet.outcome.codes(name), fleet.outcome.codes(name, "info")) == ([], [])
    assert fleet.outcome.steps(name)[-1] == "set_time_servers"
    assert "ActiveState=active\nUnitFileState=enabled" in fleet.hosts[name].settings["unit"]


def test_operators_own_lines_stay(fleet):
    assert fleet.hosts["slow-chrony"].settings["chrony.conf"] == fleet.before["slow-chrony"]["chrony.conf"]
    assert fleet.hosts["stopped-ntpd"].settings["ntp.conf"].startswith(fleet.before["stopped-ntpd"]["ntp.conf"] + "\n")


def test_wrong_clock_is_stepped_first_and_so_is_the_hardware_clock(fleet):
    clock = fleet.nodes["slow-chrony"].clock
    assert fleet.outcome.steps("slow-chrony") == ["set_clock", "set_time_servers"]
    assert abs(clock.offset) < 10
    assert clock.hwclock_calls.read_text() == "--systohc\n"


def test_host_with_a_source_is_left_alone(fleet):
    assert fleet.outcome.steps("has-source") == []
    assert fleet.hosts["has-source"].settings == fleet.before["has-source"]


def test_host_without_a_service_is_told_to_install_one(fleet):
    [finding] = fleet.outcome.report["hosts"]["no-service"]["findings"]
    assert fleet.outcome.steps("no-service") == []
    assert "Install or start a time service" in finding["advice"]


@pytest.mark.parametrize(
    ("name", "reason", "end"),
    [
        ("told-silent", f"{SILENT_SERVER} does not answer", "No setting was changed."),
        ("told-fast", f"{FAST} is +", "No setting was changed."),
        ("told-distrusted", "gives its own error as 10 s", "The old settings are back."),
        ("stopped-told-distrusted", "gives its own error as 10 s", "The old settings are back."),
    ],
)
def test_server_that_is_of_no_use_fails_the_host_and_leaves_its_settings(fleet, name, reason, end):
    [failure] = [each for each in fleet.outcome.report["hosts"][name]["findings"] if each["code"] == "repair_failed"]
    assert reason in failure["message"]
    assert failure["message"].endswith(end)
    assert fleet.hosts[name].settings == fleet.before[name]
    assert fleet.outcome.report["hosts"][name]["status"] == "warning"


def test_record_of_changes_has_the_hosts_that_got_servers_and_those_that_failed(fleet):
    given = {line["host"] for line in fleet.outcome.recorded("set_time_servers")}
    failed = {line["host"] for line in fleet.outcome.recorded("set_time_servers", "failed")}
    assert (given, failed) == ({"slow-chrony", "stopped-ntpd", "timesyncd"}, fleet.outcome.failed)
    [step] = fleet.outcome.recorded("set_clock")
    assert (step["host"], round(step["details"]["offset_seconds"], -1)) == ("slow-chrony", -600)


def test_only_those_hosts_fail(fleet):
    assert fleet.outcome.failed == {name for name in HOSTS if "told" in name}


@pytest.mark.thorough
def test_second_repair_changes_nothing(fleet):
    cured = ["slow-chrony", "stopped-ntpd", "timesyncd"]
    again = fleet.repair("--limit", ",".join(cured))
    assert (again.returncode, [again.steps(name) for name in cured]) == (0, [[], [], []])
