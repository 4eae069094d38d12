# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What each ansible-core says to a host with an old PowerShell."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.powershell import old_powershell

MODULE_REFUSED = "This module cannot run as it requires a minimum PowerShell version of 5.1, actual was"


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (f"internal error: {MODULE_REFUSED} 4.0", "has Windows PowerShell 4.0"),
        (f'{MODULE_REFUSED} "5.0.10586.117"', "has Windows PowerShell 5.0,"),
        ("Ansible requires PowerShell v5.1", "older than 5.1"),
        ("Ansible requires PowerShell v3.0 or newer", "older than 5.1"),
    ],
)
def test_old_powershell_is_named_with_what_to_install(error, said):
    finding = old_powershell(error)
    assert finding.code == "evidence_incomplete"
    assert said in finding.message
    assert "Windows Management Framework 5.1" in finding.advice


def test_other_failure_is_left_alone():
    assert old_powershell("'PowerShell' is not recognized as an internal or external command.") is None
