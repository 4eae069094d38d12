# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The check_connection playbook, with --become on a mixed inventory."""

from __future__ import annotations

import re

import pytest
import yaml
from lab import reports
from lab.processes import free_port
from lab.ssh_access import PASSWORD
from lab.sshd import Sshd
from lab.windows.ssh import DROPS_COMPRESSION, WindowsSsh
from lab.windows.wsman import WsMan


@pytest.fixture(scope="module")
def site(new_site, core):
    site = new_site()
    site.hosts["no_plugin"] = {"ansible_connection": "no_such_plugin"}  # First, where tasks that run once would run.
    site.add("posix", Sshd, password=PASSWORD)
    site.add("windows", WindowsSsh, DROPS_COMPRESSION)
    site.add("stock", WindowsSsh, DROPS_COMPRESSION, ansible_connection="ssh")
    site.add("winrm", WsMan, ansible_become=False)
    site.add("winrm_with_sudo", WsMan)
    site.add("wrong_password", WindowsSsh, password="mistyped")
    site.hosts["closed"] = {**site.hosts["posix"], "ansible_port": free_port(), "nodecert_fail_on": "never"}
    site.add("limited_away", Sshd)
    return site.run("check_connection", "--become", "--limit", "!limited_away", core=core)


def test_every_host_gets_a_status_and_its_cause(site):
    hosts = reports.validate(site.outcome.report)["hosts"]
    assert {host: (entry["status"], site.outcome.codes(host)) for host, entry in hosts.items()} == {
        "posix": ("healthy", []),
        "windows": ("healthy", []),
        "winrm": ("healthy", []),
        "stock": ("unreachable", ["compression_dropped", "shell_type_wrong", "become_method_wrong"]),
        "winrm_with_sudo": ("unreachable", ["become_method_wrong"]),
        "wrong_password": ("unreachable", ["login_refused"]),
        "closed": ("unreachable", ["port_closed"]),
        "no_plugin": ("unknown", ["check_failed"]),
    }


def test_what_auto_ssh_gets_round_is_only_a_note(site):
    assert site.outcome.codes("windows", "info") == ["compression_dropped", "shell_type_wrong", "become_method_wrong"]


def test_summary_prints_the_variables_as_yaml_to_paste(site):
    (block,) = re.findall(r"^  stock, windows:\n((?:    .*\n)+)", site.outcome.output, re.MULTILINE)
    assert yaml.safe_load(block) == site.outcome.report["hosts"]["stock"]["connection"]["variables"]
    assert yaml.safe_load(block)["ansible_shell_type"] == "cmd"


def test_run_fails_for_the_hosts_whose_own_setting_says_so(site):
    assert site.outcome.returncode == 2
    assert site.outcome.failed == {"no_plugin", "stock", "winrm_with_sudo", "wrong_password"}


def test_playbook_spends_one_wrong_password_and_keeps_the_right_one_to_itself(site):
    assert site.servers["wrong_password"].passwords == ["mistyped"]
    assert site.servers["limited_away"].logins == 0
    written = "".join(path.read_text() for path in (site.outcome.folder / "nodecert-report").iterdir())
    assert PASSWORD not in written + site.outcome.output
