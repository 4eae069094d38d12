# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How a refused login is worded."""

from __future__ import annotations

from types import SimpleNamespace

import pytest
from ansible.errors import AnsibleAuthenticationFailure
from ansible_collections.nodecert.enrolment.plugins.connection.auto_ssh import Connection


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("lab@web: Permission denied (publickey,password).", "Invalid/incorrect password"),
        ("lab@web: Permission denied (keyboard-interactive).", "Invalid/incorrect password"),
        ("jump@bastion: Permission denied (publickey).", "The login was refused"),
        ("Received disconnect from web port 22:2: Too many authentication failures", "The login was refused"),
    ],
)
def test_password_is_blamed_only_by_a_server_that_takes_one(said, cause):
    connection = SimpleNamespace(_overrides=(), _has_password=True)
    with pytest.raises(AnsibleAuthenticationFailure) as failure:
        Connection._stop_pointless_retries(connection, f"Welcome\r\n{said}\r\n")
    assert str(failure.value).endswith(f"{cause}: {said}")
