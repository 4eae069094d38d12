# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The cause that is read from the words of ssh, WinRM and Ansible, and their look-alikes."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._connection.check import (
    Check,
    Failure,
    Obstacle,
    reconcile,
)
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._connection.winrm_check import login_obstacle

VIA_SSH = "Failed to connect to the host via ssh:"
KINIT = "Kerberos auth failure for principal ops@EXAMPLE.TEST with subprocess: kinit:"


@pytest.mark.parametrize(
    ("stage", "text", "code"),
    [
        ("connection", f"{VIA_SSH} ops@host: Permission denied (publickey,gssapi-with-mic).", "login_refused"),
        ("connection", f"{VIA_SSH} ops@host: Permission denied ().", "login_refused"),
        ("connection", "Invalid/incorrect username/password. Skipping remaining 2 retries", "login_refused"),
        ("connection", f"{VIA_SSH} proxy: token: Permission denied (os error 13)", "connection_failed"),
        ("connection", f"{VIA_SSH} proxy: token: Permission denied (13).", "connection_failed"),
        ("connection", f"{VIA_SSH} Use of 'powershell' is logged. Connection reset", "connection_failed"),
        ("connection", "Timeout (12s) waiting for privilege escalation prompt: ", "module_failed"),
        ("module", 'Der Befehl "PowerShell" ist entweder falsch geschrieben', "powershell_not_found"),
        ("module", "The 'powershell' shell plugin failed", "module_failed"),
        ("module", "'PowerShell' was blocked by your organization's Device Guard policy.", "check_failed"),
    ],
)
def test_failure_that_the_stages_do_not_explain_is_named(stage, text, code):
    assert [obstacle.code for obstacle in reconcile(Check({}), Failure(stage, text)).obstacles] == [code]


def test_full_disk_is_not_blamed_on_sftp_that_ansible_can_do_without():
    check = Check({}, [Obstacle("sftp_unavailable", "The server has no sftp subsystem.", blocks=False)])
    obstacles = reconcile(check, Failure("transfer", "Failed to create temporary directory.")).obstacles
    assert [obstacle.code for obstacle in obstacles if obstacle.blocks] == ["file_copy_failed"]


@pytest.mark.parametrize(
    ("text", "code", "advice"),
    [
        ("ntlm: the specified credentials were rejected by the server", "winrm_login_refused", "password"),
        (f"{KINIT} Password incorrect while getting initial credentials", "winrm_login_refused", "password"),
        (f"{KINIT} Clock skew too great while getting initial credentials", "winrm_shell_failed", "clocks"),
        (f'{KINIT} Cannot find KDC for realm "example.test"', "winrm_shell_failed", "realm"),
        ("authGSSClientStep() failed: Server not found in Kerberos database", "winrm_shell_failed", "host's name"),
        ("Access is denied. (extended fault data: {'wsmanfault_code': '5'})", "winrm_shell_failed", "remote shells"),
    ],
)
def test_only_a_refused_account_is_told_to_check_its_password(text, code, advice):
    obstacle = login_obstacle(text, transport="kerberos", user="ops")
    assert obstacle.code == code
    assert advice in obstacle.advice
