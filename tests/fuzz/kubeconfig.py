# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Kubeconfigs: every field can be asked for or is refused, and writing one back changes no value."""

from __future__ import annotations

import contextlib
import json

import yaml
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet.kubeconfig import Kubeconfig
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import plain_yaml
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.files import FileProblem

from .memory_file import holding

USERS = [
    {"client-certificate": "pki/current.pem", "client-key": "../pki/current.pem"},
    {"client-certificate-data": "Y2VydA==", "client-key-data": "a2V5"},
    {"token": "abcdef.0123456789abcdef"},
    {"token": "odd\x7f\x85\u2028"},
    {"exec": {"command": "login", "args": ["--as", "a b"], "env": None, "provideClusterInfo": True}},
]


def samples() -> list[bytes]:
    cluster = {"server": "https://[::1]:6443", "certificate-authority-data": "Y2E=", "proxy-url": "http://u:p@proxy:1"}
    documents = [
        {
            "kind": "Config",
            "clusters": [{"name": "c", "cluster": cluster}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
            "users": [{"name": "u", "user": user}],
        }
        for user in USERS
    ]
    return [write(document).encode() for document in documents for write in (yaml.safe_dump, json.dumps)]


def check(data: bytes) -> None:
    try:
        with holding(data) as path:
            config = Kubeconfig.read(path)
    except FileProblem as problem:
        assert problem.state in ("invalid", "unknown", "missing")
        return
    assert config.server.hostname
    assert config.login in ("certificate", "token", "exec", "none")
    for field in ("client-certificate", "client-key", "certificate-authority"):
        # A generated path is not opened: it could be any file of this machine.
        if config.file_of(field) is None:
            with contextlib.suppress(FileProblem):
                assert isinstance(config.content_of(field), bytes)
    # Dumped as JSON, NaN equals itself.
    assert json.dumps(plain_yaml.load(config.dump())) == json.dumps(plain_yaml.load(data))
