# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The variables that the report offers."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._connection.ssh_check import _plain_arguments


@pytest.mark.parametrize("option", ["ssh_args", "ssh_common_args"])
@pytest.mark.parametrize(
    "given",
    [
        "-o 'ProxyCommand=sshpass -p s3cret ssh -W %h:%p bastion'",
        "-qo'proxycommand connect --token s3cret %h'",
        "-oSetEnv=TOKEN=s3cret",
    ],
)
def test_offered_arguments_hold_no_secret(option, given):
    [offered] = dict(_plain_arguments({option: f"-C {given} -o Port=2222"})).values()
    assert "s3cret" not in offered
    assert offered.endswith("=<as before>' -o Port=2222")
