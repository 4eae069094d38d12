# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One playbook run on each supported ansible-core, over POSIX hosts and every kind of Windows-like server."""

from __future__ import annotations

import json
from pathlib import Path

import pytest
import yaml
from lab.ssh_access import PASSWORD
from lab.sshd import Sshd
from lab.windows.ssh import CMD, DROPS_COMPRESSION, DROPS_MULTIPLEXING, POWERSHELL, Variant, WindowsSsh

BOTH_FAULTS = Variant(banner="OpenSSH_7.1", drops_compressed_logins=True, drops_multiplexed_sessions=True)
INTERACTIVE = Variant(password_methods=("keyboard-interactive",))
STOCK = {"ansible_connection": "ssh"}
QUESTION = "echo cmd=%OS% powershell=$env:OS"


def add_posix_hosts(site):
    site.add("posix", Sshd, transfers=True, runs_python=True)
    site.add("posix_stock", Sshd, transfers=True, runs_python=True, **STOCK)
    site.add("posix_password", Sshd, password=PASSWORD)
    site.add("posix_declared", Sshd, ansible_shell_type="sh")
    site.add("posix_wrong_password", Sshd, password="wrong", ansible_ssh_retries=2)
    site.add("posix_delegate", Sshd)
    site.add("posix_waited", Sshd)
    site.add("idle", Sshd)


def add_windows_hosts(site):
    site.add("cmd", WindowsSsh, CMD)
    site.add("powershell", WindowsSsh, POWERSHELL, runs_powershell=True)
    site.add("drops_compression", WindowsSsh, DROPS_COMPRESSION, transfers=True, ansible_ssh_retries=2)
    site.add("drops_multiplexing", WindowsSsh, DROPS_MULTIPLEXING, runs_powershell=True)
    site.add("stock_drops_compression", WindowsSsh, DROPS_COMPRESSION, ansible_shell_type="cmd", **STOCK)
    site.add("stock_drops_multiplexing", WindowsSsh, DROPS_MULTIPLEXING, ansible_shell_type="cmd", **STOCK)
    site.add("password", WindowsSsh, BOTH_FAULTS, password=PASSWORD)
    site.add("wrong_password", WindowsSsh, BOTH_FAULTS, password="wrong", ansible_ssh_retries=2)
    site.add("interactive", WindowsSsh, INTERACTIVE, password=PASSWORD)
    site.add("interactive_wrong_password", WindowsSsh, INTERACTIVE, password="wrong")
    site.add("declared", WindowsSsh, BOTH_FAULTS, ansible_shell_type="cmd")
    site.add("declared_password", WindowsSsh, BOTH_FAULTS, password=PASSWORD, ansible_shell_type="cmd")
    site.add("declared_wrong_password", WindowsSsh, CMD, password="wrong", ansible_shell_type="cmd")
    site.add("other_account", WindowsSsh, CMD, runs_powershell=True, ansible_become_user="postgres")
    site.add("multiplexed", WindowsSsh, DROPS_COMPRESSION, transfers=True, ansible_auto_ssh_windows_multiplexing=True)
    site.add("windows_reset", WindowsSsh, BOTH_FAULTS)
    site.add("windows_delegate", WindowsSsh, CMD)
    site.add("unknown_key", WindowsSsh, CMD, password=PASSWORD).access.known_hosts.write_text("")


def add_insistent_hosts(site):
    """Their flags and ssh_config ask for what the server drops."""
    socket = "/run/flags.socket"
    flags = {"ansible_ssh_args": "-Cq", "ansible_ssh_extra_args": f"-M -S {socket}"}
    site.add("flags", WindowsSsh, BOTH_FAULTS, transfers=True, ansible_sftp_extra_args="-C", **flags)
    scp = {"ansible_ssh_transfer_method": "scp", "ansible_scp_extra_args": "-Cp", "ansible_ssh_args": ""}
    site.add("config", WindowsSsh, BOTH_FAULTS, transfers=True, **scp)
    site.configure("config", "Compression yes", "ControlMaster auto", "ControlPath /run/config-%p", "LogLevel QUIET")


def add_proxied_hosts(site):
    bastion = site.serve("bastion", Sshd)
    for name in ("proxy_jump", "proxy_command"):
        site.add(name, WindowsSsh, BOTH_FAULTS, transfers=True)
        site.add_jump_host(name, bastion)
    site.hosts["proxy_jump"]["ansible_ssh_common_args"] += " -J bastion"
    config = site.servers["proxy_command"].access.config
    site.hosts["proxy_command"]["ansible_ssh_common_args"] += f" -o 'ProxyCommand=ssh -C -F {config} -W %h:%p bastion'"


def add_late_host(site):
    """Down for the first two connections."""
    server = site.add("windows_waited", WindowsSsh, DROPS_COMPRESSION)
    server.turns_away = 2


@pytest.fixture(scope="module")
def site(new_site, core):
    site = new_site()
    for add in (add_posix_hosts, add_windows_hosts, add_insistent_hosts, add_proxied_hosts, add_late_host):
        add(site)
    return site.run(yaml.safe_load(Path(__file__).with_name("mixed.yml").read_text()), "-vvv", core=core)


@pytest.mark.parametrize(
    "host",
    [
        *("posix", "posix_password", "cmd", "powershell", "drops_compression", "drops_multiplexing", "password"),
        *("declared", "multiplexed", "flags", "config", "proxy_jump", "proxy_command", "interactive"),
        "declared_password",
    ],
)
def test_host_is_reached(site, host):
    assert site.results[host, "Echo"]["stdout"].strip() == "hello"


@pytest.mark.parametrize("host", ["stock_drops_compression", "stock_drops_multiplexing"])
def test_stock_plugin_fails_on_the_faulty_servers_even_with_the_right_shell(site, host):
    assert site.results[host, "Echo"]["status"] == "unreachable"
    assert site.servers[host].logins


@pytest.mark.parametrize("host", ["powershell", "drops_multiplexing"])
def test_windows_gets_powershell_modules_in_a_play_with_become(site, host):
    assert site.results[host, "PowerShell module"]["os"] == "Windows_NT"


def test_posix_host_gets_python_modules_and_become(site):
    assert site.results["posix", "Python module"]["ping"] == "pong"
    assert site.results["posix", "Become"]["stdout"].strip() == "root"


def test_task_for_another_account_does_not_run_as_the_login(site):
    assert site.results["other_account", "PowerShell module"]["status"] == "failed"


@pytest.mark.parametrize("host", ["drops_compression", "flags", "config", "proxy_jump", "proxy_command"])
def test_commands_and_files_travel_without_multiplexing_and_compression(site, host):
    assert site.results[host, "Transfer"]["fetched"] == "there and back"
    dummy, *after_detection = site.servers[host].logins
    assert len(after_detection) == 4
    assert not any(login.compressed or login.control_master for login in after_detection)


def test_option_keeps_multiplexing_but_not_compression(site):
    assert site.results["multiplexed", "Transfer"]["fetched"] == "there and back"
    logins = [(login.compressed, login.control_master) for login in site.servers["multiplexed"].logins]
    assert logins == [(True, True), (False, False), (False, True)]


def test_no_control_master_lingers_on_windows(site):
    assert not site.servers["cmd"].connections


def test_posix_host_logs_in_as_often_as_with_the_stock_plugin(site):
    ours, stock = site.servers["posix"], site.servers["posix_stock"]
    assert ours.logins == stock.logins == 2  # One before the reset and one after it.
    assert site.servers["posix_password"].logins == site.servers["posix_waited"].logins == 1


def test_windows_host_is_asked_anew_after_a_reset(site):
    assert site.results["windows_reset", "Transfer again"]["fetched"] == "there and back"
    assert site.servers["windows_reset"].commands.count(QUESTION) >= 2


def test_declared_shell_saves_the_detection(site):
    assert len(site.servers["declared"].commands) == 1
    assert site.servers["posix_declared"].sessions == 1


def test_wrong_password_costs_one_attempt_despite_retries(site):
    assert site.servers["wrong_password"].passwords == ["wrong"]
    assert site.servers["interactive_wrong_password"].passwords == ["wrong"]
    assert site.servers["declared_wrong_password"].passwords == ["wrong"]
    assert site.servers["posix_wrong_password"].refused_passwords == 1
    for host in ("wrong_password", "posix_wrong_password"):
        assert site.results[host, "Echo"]["status"] == "unreachable"
        assert "password" in site.results[host, "Echo"]["msg"]


def test_unknown_host_key_is_refused_and_not_learnt(site):
    server = site.servers["unknown_key"]
    assert site.results["unknown_key", "Echo"]["status"] != "ok"
    assert (server.passwords, server.logins, server.access.known_hosts.read_text()) == ([], [], "")


@pytest.mark.parametrize("host", ["posix", "cmd", "powershell"])
def test_delegate_gets_its_own_shell(site, host):
    assert [item["shell"] for item in site.results[host, "Delegate"]["results"]] == ["cmd", "sh"]


def test_shared_delegate_is_asked_once(site):
    assert site.servers["windows_delegate"].commands.count(QUESTION) == 1


def test_tasks_that_need_no_connection_cause_no_login(site):
    assert site.results["idle", "Pause"]["status"] == "ok"
    assert site.servers["idle"].logins == 0


def test_wait_for_connection_detects_a_host_that_comes_up_late(site):
    assert site.results["windows_waited", "Wait"]["status"] == "ok"
    assert site.servers["windows_waited"].turns_away == 0
    assert site.results["posix_waited", "Wait"]["status"] == "ok"


def test_verbose_output_says_what_was_detected_and_changed(site):
    output = site.outcome.output
    assert "auto_ssh: Windows with cmd, detected; PowerShell modules, multiplexing and compression off" in output
    assert "auto_ssh: Windows with powershell, detected earlier;" in output
    assert "compression off, sudo left out" in output
    assert "auto_ssh: POSIX shell, detected; nothing changed" in output
    assert PASSWORD not in output


def test_every_stock_option_is_there_with_its_variables_and_default(new_site, core):
    names = ("ansible.builtin.ssh", "nodecert.enrolment.auto_ssh")
    documents = json.loads(new_site().call("ansible-doc", "--type", "connection", "--json", *names, core=core).stdout)
    stock, ours = (documents[name]["doc"]["options"] for name in names)
    assert set(ours) == {*stock, "windows_multiplexing"}

    def sources(option):
        listed = [each for kind in ("vars", "env", "ini", "cli", "keyword") for each in option.get(kind, [])]
        return option.get("default"), [(each.get("name"), each.get("section"), each.get("key")) for each in listed]

    assert {name: sources(ours[name]) for name in stock} == {name: sources(stock[name]) for name in stock}


def test_one_line_of_ansible_cfg_turns_it_on_for_ad_hoc_commands(new_site, core):
    site = new_site()
    site.add("posix", Sshd)
    site.add("windows", WindowsSsh, BOTH_FAULTS)
    (site.scratch / "ansible.cfg").write_text("[defaults]\ntransport = nodecert.enrolment.auto_ssh\n")
    (site.scratch / "hosts.json").write_text(json.dumps({"all": {"hosts": site.hosts}}))
    ended = site.call("ansible", "all", "-i", "hosts.json", "-m", "raw", "-a", "echo hello", core=core)
    assert (ended.returncode, ended.stdout.split().count("hello")) == (0, 2), ended.stdout + ended.stderr
