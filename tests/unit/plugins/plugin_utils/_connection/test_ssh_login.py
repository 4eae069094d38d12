# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A login is not called refused if only ssh itself could make it, or if the server answers quickly."""

from __future__ import annotations

import socket
import threading
import time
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


class KeyThenPassword(paramiko.ServerInterface):
    has_seen_key = False

    def get_allowed_auths(self, username):
        return "password" if self.has_seen_key else "publickey"

    def check_auth_publickey(self, username, key):
        self.has_seen_key = True
        return paramiko.AUTH_PARTIALLY_SUCCESSFUL

    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL if self.has_seen_key and password == "secret" else paramiko.AUTH_FAILED


class SlowToReturn(socket.socket):
    """The answer arrives while the sender is still in send(), as on a busy controller."""

    def send(self, data):
        sent = super().send(data)
        time.sleep(0.05)
        return sent


def test_answer_that_overtakes_the_request_is_not_missed(tmp_path):
    key = paramiko.ECDSAKey.generate()
    key.write_private_key_file(str(tmp_path / "key"))
    settings = {**USUAL, "identityfile": str(tmp_path / "key"), "passwordauthentication": "yes"}
    route = Route(["ssh"], "web", {name: [value] for name, value in settings.items()})
    near, far = socket.socketpair()
    with paramiko.Transport(far) as server, paramiko.Transport(SlowToReturn(fileno=near.detach())) as client:
        server.add_server_key(paramiko.ECDSAKey.generate())
        server.start_server(threading.Event(), KeyThenPassword())
        client.start_client()
        assert Credentials(route, "secret").log_in(client) == "password"
