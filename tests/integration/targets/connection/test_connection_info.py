# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""connection_info against a server for each cause, and its variables against the stock plugins."""

from __future__ import annotations

import json
import subprocess

import pytest
from lab.processes import Daemon, free_port
from lab.ssh_access import PASSWORD, make_key, public_half
from lab.sshd import Sshd
from lab.windows.ssh import CMD, DROPS_COMPRESSION, DROPS_MULTIPLEXING, POWERSHELL, Variant, WindowsSsh
from lab.windows.wsman import WsMan

STOCK = {"ansible_connection": "ssh"}
PLAY = {"hosts": "all", "connection": "nodecert.enrolment.auto_ssh", "gather_facts": False}
CHECK = [{**PLAY, "tasks": [{"name": "Check", "nodecert.enrolment.connection_info": {}}]}]


def use_rsa_key(server):
    key = server.access.client_key
    server.stop()
    key.unlink()
    subprocess.run(["ssh-keygen", "-q", "-t", "rsa", "-b", "2048", "-N", "", "-f", key], check=True)
    server.start()


def add_hosts_that_only_a_real_run_shows(site):
    site.add("key_too_open", Sshd).access.client_key.chmod(0o777)
    site.add("greets", WindowsSsh, Variant(shell="powershell", greeting=b"Welcome back\r\n"))
    site.add("no_powershell", WindowsSsh, CMD).machine.has_powershell_on_path = False
    site.add("git_bash", WindowsSsh, Variant(shell="bash"), ansible_python_interpreter="/usr/bin/python3")
    site.add("no_python", Sshd, ansible_python_interpreter="/usr/bin/no-python")
    site.add("wdac", WindowsSsh, CMD).machine.has_application_control = True
    site.add("no_tmp", Sshd, ansible_remote_tmp="/proc/nowhere")
    site.add("sudo_missing", Sshd, ansible_become=True, ansible_become_exe="/nowhere/sudo")
    site.add("other_account", WindowsSsh, CMD, ansible_become=True, ansible_become_user="puppet")
    use_rsa_key(site.add("old_signatures_refused", WindowsSsh, Variant(knows_only_ssh_rsa=True)))


def add_working_hosts(site):
    site.add("posix", Sshd)
    site.add("password", Sshd, password=PASSWORD)
    interactive = Variant(password_methods=("keyboard-interactive",))
    site.add("interactive", WindowsSsh, interactive, password=PASSWORD, ansible_shell_type="cmd")
    site.add("cmd", WindowsSsh, CMD)
    site.add("declared", WindowsSsh, CMD, ansible_shell_type="cmd", **STOCK)
    site.add("old_signatures", WindowsSsh, Variant(knows_only_ssh_rsa=True))
    use_rsa_key(site.servers["old_signatures"])
    site.configure("old_signatures", "PubkeyAcceptedAlgorithms +ssh-rsa")
    site.add("adjusted", WindowsSsh, DROPS_COMPRESSION)
    site.add("jumped", Sshd)
    site.add_jump_host("jumped", site.serve("bastion", Sshd))
    site.configure("jumped", "Host 127.0.0.1", "ProxyJump bastion", "Host *")
    site.hosts["local"] = {"ansible_connection": "local", "ansible_python_interpreter": "/usr/bin/python3"}


def add_hosts_that_need_variables(site):
    site.add("no_shell_type", WindowsSsh, POWERSHELL, **STOCK)
    site.add("wrong_shell_type", Sshd, ansible_shell_type="cmd")
    site.add("drops_compression", WindowsSsh, DROPS_COMPRESSION, ansible_ssh_extra_args="-Cx", **STOCK)
    site.add("drops_multiplexing", WindowsSsh, DROPS_MULTIPLEXING, **STOCK)
    no_sftp = {"settings": {"Subsystem": "sftp /bin/false"}}
    site.add("no_sftp", Sshd, server=no_sftp, ansible_ssh_transfer_method="sftp")
    not_found = {"settings": {"Subsystem": "sftp /usr/libexec/nowhere/sftp-server"}}
    site.add("sftp_not_found", Sshd, server=not_found, ansible_ssh_transfer_method="sftp")
    site.add("sudo_on_windows", WindowsSsh, CMD, ansible_shell_type="cmd", ansible_become=True, **STOCK)
    site.add("no_transfer", WindowsSsh, Variant(transfers_files=False), ansible_shell_type="cmd")


def add_unreachable_hosts(site):
    elsewhere = site.hosts["posix"]
    site.hosts["closed"] = {**elsewhere, "ansible_port": free_port()}
    site.hosts["unresolved"] = {**elsewhere, "ansible_host": "no..name"}
    site.hosts["bad_option"] = {**elsewhere, "ansible_ssh_extra_args": "-o NoSuchOption=1"}
    site.hosts["bad_quoting"] = {**elsewhere, "ansible_ssh_extra_args": "-o 'open"}
    site.hosts["web_server"] = {**elsewhere, "ansible_port": site.serve("web", WsMan).port, "ansible_ssh_timeout": 2}
    site.hosts["bad_proxy"] = {**elsewhere, "ansible_ssh_extra_args": "-o 'ProxyCommand=sh -c \"echo no %h >&2\"'"}
    site.add("no_shell", Sshd, server={"settings": {"ForceCommand": "/usr/sbin/nologin"}})
    site.add("wrong_password", WindowsSsh, CMD, password="wrong", ansible_winrm_port=site.servers["web"].port)
    site.add("wrong_key", Sshd, ansible_ssh_private_key_file=elsewhere["ansible_ssh_private_key_file"])


def add_host_key_hosts(site):
    other = public_half(make_key(site.scratch / "other_key"))

    def add(name, entry, *config):
        # Only the stand-in tells which passwords it got, and a module run costs ten times as much there.
        kind = Sshd if name in ("key_new_accepted", "key_unchecked", "key_hashed") else WindowsSsh
        access = site.add(name, kind, password=PASSWORD).access
        own = access.known_hosts.read_text()
        access.known_hosts.write_text(entry.format(own=own, other=f"{own.split()[0]} {other}\n"))
        site.configure(name, *config)
        return access

    add("key_unknown", "")
    add("key_changed", "{other}")
    add("key_revoked", "{own}@revoked {own}")
    add("key_new_accepted", "", "StrictHostKeyChecking accept-new")
    add("key_changed_unchecked", "{other}", "StrictHostKeyChecking no")
    add("key_unchecked", "")
    site.hosts["key_unchecked"]["ansible_host_key_checking"] = False
    subprocess.run(["ssh-keygen", "-H", "-f", add("key_hashed", "{own}").known_hosts], check=True, capture_output=True)

    # sshd reads the certificate anew for each connection.
    certificate = site.scratch / "key_certified" / "host_key-cert.pub"
    access = site.add("key_certified", Sshd, server={"settings": {"HostCertificate": str(certificate)}}).access
    sign = ["ssh-keygen", "-q", "-h", "-s", site.scratch / "other_key", "-I", "lab", "-n", "127.0.0.1"]
    subprocess.run([*sign, f"{access.host_key}.pub"], check=True)
    access.known_hosts.write_text(f"@cert-authority * {other}\n")


def add_agent_host(site):
    """Only the agent can use the key."""
    access = site.add("agent", Sshd).access
    socket = f"/run/agent-{access.port}"
    agent = Daemon(["ssh-agent", "-D", "-a", socket], log=site.scratch / "agent.log")
    site.stack.callback(agent.stop)
    add_key = ["env", f"SSH_AUTH_SOCK={socket}", "ssh-add", "-q", access.client_key]
    agent.await_ready(
        lambda: subprocess.run(add_key, capture_output=True, check=False).returncode == 0, what="ssh-agent"
    )
    subprocess.run(["ssh-keygen", "-q", "-p", "-a", "1", "-N", "locked", "-f", access.client_key], check=True)
    site.configure("agent", f"IdentityAgent {socket}", "IdentitiesOnly yes")


def add_winrm_hosts(site):
    https = {"https": True}
    site.add("winrm", WsMan)
    site.add("winrm_https", WsMan, server=https)
    site.add("winrm_wrong_password", WsMan, password="wrong", ansible_winrm_transport="basic,plaintext")
    site.add("winrm_wrong_path", WsMan, ansible_winrm_path="/other")
    site.add("winrm_is_http", WsMan, ansible_winrm_scheme="https")
    site.add("winrm_is_https", WsMan, server=https, ansible_winrm_scheme="http")
    site.add("winrm_wrong_name", WsMan, server=https, ansible_host="localhost")
    site.add("winrm_untrusted", WsMan, server=https)
    site.add("winrm_unchecked", WsMan, server=https, ansible_winrm_server_cert_validation="ignore")
    for name in ("winrm_untrusted", "winrm_unchecked"):
        del site.hosts[name]["ansible_winrm_ca_trust_path"]
    site.add("winrm_negotiates", WsMan).challenges = ["Negotiate", "Kerberos"]
    site.serve("winrm_stock", WsMan, port=5985).challenges = ["Negotiate", "Kerberos"]
    kept = ("ansible_connection", "ansible_host", "ansible_user", "ansible_password")
    site.hosts["winrm_stock"] = {name: site.hosts["winrm"][name] for name in kept}
    site.hosts["winrm_closed"] = {**site.hosts["winrm"], "ansible_port": free_port()}
    beside = {"ansible_winrm_port": site.servers["winrm"].port, "ansible_winrm_scheme": "http"}
    site.hosts["only_winrm_works"] = {**site.hosts["closed"], "ansible_password": PASSWORD, **beside}
    for name in ("key_unknown", "key_changed", "key_revoked"):
        site.hosts[name].update(beside)


@pytest.fixture(scope="module")
def site(new_site):
    site = new_site()
    for add in (
        add_working_hosts,
        add_hosts_that_need_variables,
        add_hosts_that_only_a_real_run_shows,
        add_unreachable_hosts,
        add_host_key_hosts,
        add_agent_host,
        add_winrm_hosts,
    ):
        add(site)
    return site.run(CHECK, "--check")


@pytest.fixture(scope="module")
def info(site):
    return {host: result for (host, task), result in site.results.items()}


@pytest.mark.parametrize(
    "host",
    [
        *(
            "posix",
            "password",
            "interactive",
            "old_signatures",
            "jumped",
            "local",
            "agent",
            "key_hashed",
            "key_certified",
        ),
        *("key_new_accepted", "key_unchecked", "winrm", "winrm_https", "winrm_unchecked"),
    ],
)
def test_working_host_has_no_problem(info, host):
    assert (info[host].get("reachable"), info[host].get("problems")) == (True, []), info[host]


@pytest.mark.parametrize(
    ("host", "cause"),
    [
        ("closed", "port_closed"),
        ("unresolved", "address_unresolved"),
        ("bad_option", "connection_settings_invalid"),
        ("bad_quoting", "connection_settings_invalid"),
        ("web_server", "not_ssh"),
        ("bad_proxy", "proxy_failed"),
        ("key_unknown", "host_key_unknown"),
        ("key_changed", "host_key_changed"),
        ("key_changed_unchecked", "host_key_changed"),
        ("key_revoked", "host_key_revoked"),
        ("wrong_password", "login_refused"),
        ("wrong_key", "login_refused"),
        ("no_shell", "shell_unusable"),
        ("key_too_open", "key_file_too_open"),
        ("greets", "profile_prints_text"),
        ("no_powershell", "powershell_not_found"),
        ("git_bash", "default_shell_unsupported"),
        ("no_python", "module_failed"),
        ("no_transfer", "sftp_unavailable"),
        ("old_signatures_refused", "login_refused"),
        ("no_shell_type", "shell_type_wrong"),
        ("wrong_shell_type", "shell_type_wrong"),
        ("drops_compression", "compression_dropped"),
        ("drops_multiplexing", "second_session_dropped"),
        ("no_sftp", "sftp_unavailable"),
        ("sftp_not_found", "sftp_unavailable"),
        ("sudo_on_windows", "become_method_wrong"),
        ("other_account", "become_method_wrong"),
        ("wdac", "check_failed"),
        ("no_tmp", "file_copy_failed"),
        ("sudo_missing", "module_failed"),
        ("winrm_closed", "port_closed"),
        ("winrm_wrong_password", "winrm_login_refused"),
        ("winrm_wrong_path", "not_winrm"),
        ("winrm_is_http", "not_winrm"),
        ("winrm_is_https", "not_winrm"),
        ("winrm_wrong_name", "winrm_certificate_untrusted"),
        ("winrm_untrusted", "winrm_certificate_untrusted"),
        ("winrm_negotiates", "winrm_transport_not_offered"),
    ],
)
def test_cause_is_named(info, host, cause):
    assert (info[host].get("reachable"), info[host].get("cause")) == (False, cause), info[host]


@pytest.mark.parametrize(
    ("host", "message", "advice"),
    [
        ("no_transfer", "has no sftp subsystem", "Enable the sftp subsystem"),
        ("sftp_not_found", "is enabled, but its program is not found", "internal-sftp"),
        ("no_sftp", "is enabled, but its program ends at once (exit status 1)", "internal-sftp"),
        ("greets", "Welcome back", "Remove the output"),
        ("wdac", "WDAC or AppLocker", "not signed"),
        ("no_tmp", "/proc/nowhere", "ansible_remote_tmp"),
        ("sudo_missing", "not found", "become method"),
        ("no_python", "no-python", "ansible_python_interpreter"),
    ],
)
def test_advice_fits_the_fault(info, host, message, advice):
    [problem] = [each for each in info[host]["problems"] if each["blocks"]]
    assert message in problem["message"]
    assert advice in problem["advice"]


def test_every_stage_is_reported(site, info):
    access = site.servers["adjusted"].access
    fingerprint = subprocess.check_output(["ssh-keygen", "-lf", access.host_key], text=True).split()[1]
    assert info["adjusted"]["ssh"] == {
        "host": "127.0.0.1",
        "port": access.port,
        "user": "lab",
        "proxied": False,
        "port_open": True,
        "banner": "SSH-2.0-OpenSSH_7.1",
        "host_key": {"type": "ssh-ed25519", "fingerprint": fingerprint, "status": "known"},
        "login": "publickey",
        "shell": "cmd",
        "second_session": True,
        "compression": False,
        "file_transfer": "sftp",
    }
    assert [info[host]["ssh"]["file_transfer"] for host in ("no_sftp", "no_transfer")] == ["scp", "none"]
    assert info["jumped"]["ssh"]["proxied"]
    assert site.servers["bastion"].logins
    assert "no 127.0.0.1" in info["bad_proxy"]["msg"]


@pytest.mark.parametrize("host", ["cmd", "adjusted"])
def test_what_auto_ssh_gets_round_does_not_block(info, host):
    assert info[host]["reachable"]
    assert info[host]["variables"]["ansible_shell_type"] == "cmd"


def test_inventory_that_turns_auto_ssh_off_is_told_the_line_to_change(info):
    [problem] = info["declared"]["problems"]
    assert (info["declared"]["reachable"], problem["code"]) == (True, "auto_ssh_bypassed")
    assert "ansible_connection: nodecert.enrolment.auto_ssh" in problem["advice"]


def test_stock_winrm_server_is_found_on_the_other_port_without_a_password(site, info):
    wanted = {"ansible_port": 5985, "ansible_winrm_scheme": "http", "ansible_winrm_transport": "ntlm"}
    assert info["winrm_stock"]["variables"] == {"ansible_connection": "winrm", **wanted}
    assert site.servers["winrm_stock"].passwords == []


def test_check_stops_at_the_first_refused_login(site, info):
    assert site.servers["wrong_password"].passwords == ["wrong"]
    assert site.servers["winrm_wrong_password"].passwords == ["wrong"]
    assert "winrm" not in info["wrong_password"]


@pytest.mark.parametrize(
    "host",
    [
        *("key_unknown", "key_changed", "key_changed_unchecked", "key_revoked"),
        *("winrm_untrusted", "winrm_wrong_name", "winrm_is_http", "winrm_is_https", "winrm_negotiates"),
    ],
)
def test_no_password_goes_to_an_unverified_host(site, host):
    assert site.servers[host].passwords == []
    assert not {"ssh", "winrm"} <= set(site.results[host, "Check"])


def test_check_leaves_nothing_behind(site, info):
    assert site.servers["key_new_accepted"].access.known_hosts.read_text() == ""
    assert site.servers["winrm"].open_shells == 0
    assert PASSWORD not in json.dumps(info) + site.outcome.output


def test_winrm_is_offered_when_only_it_works(site, info):
    result = info["only_winrm_works"]
    assert (result["reachable"], result["cause"], result["winrm"]["login"]) == (False, "port_closed", "plaintext")
    assert result["variables"]["ansible_port"] == site.servers["winrm"].port
    assert info["winrm_negotiates"]["variables"]["ansible_winrm_transport"] == "ntlm"


def test_pasted_variables_make_the_stock_plugins_work(site, info, new_site):
    pasted = new_site()
    over_ssh = ["no_shell_type", "wrong_shell_type", "drops_compression", "drops_multiplexing", "no_sftp"]
    over_ssh.append("sudo_on_windows")
    for host in [*over_ssh, "winrm_is_https"]:
        pasted.hosts[host] = {**site.hosts[host], **info[host]["variables"]}
    tasks = [
        {"name": "Echo", "raw": "echo hello"},
        {"name": "Transfer", "round_trip": {}, "when": "ansible_connection == 'ssh'"},
    ]
    pasted.run([{"hosts": "all", "gather_facts": False, "tasks": tasks}])
    assert pasted.outcome.returncode == 0, pasted.outcome.output
    assert all(pasted.results[host, "Transfer"]["fetched"] == "there and back" for host in over_ssh)


@pytest.mark.thorough
@pytest.mark.parametrize("other_core", ["2.16", "latest"])
def test_other_cores_give_the_same_answers(site, info, new_site, other_core):
    again = new_site()
    again.hosts = {
        host: site.hosts[host] for host in ("password", "drops_compression", "winrm_https", "only_winrm_works")
    }
    again.run(CHECK, core=other_core)
    for host in again.hosts:
        for field in ("reachable", "problems", "variables", "ssh", "winrm"):
            assert again.results[host, "Check"].get(field) == info[host].get(field), again.results[host, "Check"]


def test_no_host_outside_the_inventory_is_checked(new_site):
    site = new_site()
    server = site.add("own", Sshd)
    task = {"name": "Check", "nodecert.enrolment.connection_info": {}, "delegate_to": "127.0.0.2"}
    site.run([{**PLAY, "tasks": [task]}])
    assert "Remove delegate_to" in site.results["own", "Check"]["msg"]
    assert server.logins == 0
