# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A login that only ssh itself could make is not called refused."""

from __future__ import annotations

from unittest.mock import Mock

import paramiko
import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._connection.check import Obstacle
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._connection.ssh_login import Credentials
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._connection.ssh_route import Route

USUAL = {"hostname": "web", "port": "22", "user": "lab", "identityagent": "none", "pubkeyauthentication": "true"}


@pytest.mark.parametrize(
    ("settings", "offered", "code"),
    [
        ({"gssapiauthentication": "yes", "ticket": ""}, "gssapi-with-mic", "login_not_checked"),
        ({"gssapiauthentication": "yes"}, "gssapi-with-mic", "login_refused"),
        ({"certificatefile": "/keys/cert.pub"}, "publickey", "login_not_checked"),
        ({"pkcs11provider": "/lib/token.so"}, "publickey", "login_not_checked"),
        ({"identityfile": "/keys/%u"}, "publickey", "login_not_checked"),
        ({"identityfile": "/keys/%r"}, "publickey", "login_refused"),
        ({"gssapiauthentication": "yes", "ticket": ""}, "publickey", "login_refused"),
        ({"gssapiauthentication": "no", "ticket": ""}, "gssapi-with-mic", "login_refused"),
        ({"certificatefile": "/keys/cert.pub"}, "password", "login_refused"),
    ],
)
def test_login_is_refused_only_if_ssh_has_no_other_means(tmp_path, monkeypatch, settings, offered, code):
    (tmp_path / "klist").symlink_to("/bin/true" if "ticket" in settings else "/bin/false")
    monkeypatch.setenv("PATH", str(tmp_path))
    route = Route(["ssh"], "web", {name: [value] for name, value in {**USUAL, **settings}.items()})
    transport = Mock(auth_handler=None, auth_none=Mock(side_effect=paramiko.BadAuthenticationType("No.", [offered])))
    with pytest.raises(Obstacle) as obstacle:
        Credentials(route, None).log_in(transport)
    assert obstacle.value.code == code
