# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which servers a verified connection accepts, and at which of OpenSSL's security levels."""

from __future__ import annotations

import socket
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager, suppress

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet.api_server import Login
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet.kubeconfig import Kubeconfig
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.https import (
    ConnectionProblem,
    Session,
    tls_context,
)
from lab.puppet.old_master import only_tls_1_0

MODERN = (2048, "sha256")


def make_pair(path, strength, *options):
    """`cryptography` no longer signs with the old digests."""
    bits, digest = strength
    key = ["-newkey", f"rsa:{bits}", "-nodes", "-keyout", f"{path}.key"]
    command = ["openssl", "req", "-x509", *key, f"-{digest}", "-out", path, *options]
    subprocess.run(command, check=True, capture_output=True)


def no_forward_secrecy(context):
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("AES128-SHA:@SECLEVEL=0")


@contextmanager
def session_with(folder, ca, server, *, age=None):
    """The client has the server's own pair as its credential, as the admin on a CA host has."""
    bundle, pair = folder / "ca", folder / "server"
    make_pair(bundle, ca, "-subj", "/CN=CA")
    issuer = ["-CA", bundle, "-CAkey", f"{bundle}.key"]
    make_pair(pair, server, "-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1", *issuer)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.set_ciphers("DEFAULT:@SECLEVEL=0")
    serving.load_cert_chain(pair, f"{pair}.key")
    serving.load_verify_locations(bundle)
    serving.verify_mode = ssl.CERT_OPTIONAL
    if age:
        age(serving)

    def serve():
        with suppress(OSError):
            while True:
                plain = listener.accept()[0]
                with suppress(OSError), plain, serving.wrap_socket(plain, server_side=True) as channel:
                    if channel.recv(4096):
                        channel.sendall(b"HTTP/1.0 %d OK\r\n\r\n" % (200 if channel.getpeercert() else 403))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        context = tls_context(trusted=bundle.read_text())
        with closing(Session(*listener.getsockname(), context, timeout=60)) as session:
            yield session, context, lambda: context.load_cert_chain(pair, f"{pair}.key")
        listener.shutdown(socket.SHUT_RDWR)


def test_modern_server_is_never_dialled_at_level_0(tmp_path):
    with session_with(tmp_path, MODERN, MODERN) as (session, context, log_in):
        log_in()
        assert session.request("GET", "/", {}).status == 200
    assert context.security_level > 0
    assert context.minimum_version >= ssl.TLSVersion.TLSv1_2


@pytest.mark.parametrize(
    ("strength", "age"),
    [(MODERN, only_tls_1_0), (MODERN, no_forward_secrecy), ((1024, "sha1"), only_tls_1_0), ((2048, "sha1"), None)],
)
def test_old_master_takes_the_credential(tmp_path, strength, age):
    with session_with(tmp_path, strength, strength, age=age) as (session, dummy, log_in):
        log_in()
        assert session.request("GET", "/", {}).status == 200


@pytest.mark.parametrize(
    ("ca", "server", "age", "words"),
    [
        (MODERN, (1024, "sha256"), None, "1024 bits"),
        (MODERN, (2048, "sha1"), None, "SHA-1"),
        (MODERN, (2048, "sha1"), only_tls_1_0, "SHA-1"),
        ((1024, "sha1"), (1024, "md5"), None, "MD5"),
        ((1024, "sha1"), (768, "sha1"), None, "768 bits"),
        ((768, "sha1"), (1024, "sha1"), None, "768 bits"),
    ],
)
def test_server_that_is_weaker_than_its_ca_or_than_any_master_is_sent_nothing(tmp_path, ca, server, age, words):
    with session_with(tmp_path, ca, server, age=age) as (session, *dummy):
        for dummy in range(2):
            with pytest.raises(ConnectionProblem, match=words):
                session.request("GET", "/", {})


def test_api_server_with_a_short_key_gets_a_kubelets_certificate_but_no_token(tmp_path):
    with session_with(tmp_path, MODERN, (1024, "sha256")) as (session, *dummy):
        kubeconfig = Kubeconfig.new(f"{tmp_path}/kubelet.conf", f"https://{session.address}")
        kubeconfig.trust((tmp_path / "ca").read_bytes())
        make_pair(tmp_path / "node", MODERN, "-subj", "/CN=node", "-CA", tmp_path / "ca", "-CAkey", tmp_path / "ca.key")
        credential = (tmp_path / "node").read_bytes() + (tmp_path / "node.key").read_bytes()
        assert Login.verified(kubeconfig, credential, 60).identity()["status"] == 200
        kubeconfig.user["token"] = "secret"
        with pytest.raises(ConnectionProblem, match="1024 bits"):
            Login.verified(kubeconfig, credential, 60).identity()
