# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What key_match_info reads from the files that a task names, on a host that has no Puppet."""

from __future__ import annotations

import base64
import hashlib
import shutil
import subprocess

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)
from lab.puppet import pki

RSA, P521 = pki.new_key(), ec.generate_private_key(ec.SECP521R1())
P256, ED25519 = ec.generate_private_key(ec.SECP256R1()), ed25519.Ed25519PrivateKey.generate()
OLD, PKCS8 = PrivateFormat.TraditionalOpenSSL, PrivateFormat.PKCS8


def written(key, form=OLD, password=None, encoding=Encoding.PEM):
    return key.private_bytes(encoding, form, BestAvailableEncryption(password) if password else NoEncryption())


def block(label, der):
    return b"-----BEGIN %s-----\n%s-----END %s-----\n" % (label, base64.encodebytes(der), label)


def digest(key):
    return hashlib.sha256(key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).hexdigest()


@pytest.fixture
def read(powershell, tmp_path):
    """The evidence about files with these contents. With `has_openssl`, the host has that program."""

    def read(*, has_openssl=False, **contents):
        for name, content in contents.items():
            (tmp_path / name).write_bytes(content)
        if has_openssl:
            (tmp_path / "openssl.exe").symlink_to(shutil.which("openssl"))
        env = {"PATH": str(tmp_path), "ProgramFiles": str(tmp_path)}
        files = {name: tmp_path / name for name in contents}
        return powershell.session.module("win_examine", env, files=files)["evidence"]

    return read


@pytest.mark.parametrize("form", [OLD, PKCS8])
@pytest.mark.parametrize("key", [RSA, P256, P521], ids=["rsa", "p256", "p521"])
def test_key_and_request_give_the_digest_of_their_public_half(read, key, form):
    evidence = read(key=written(key, form), csr=pki.pem(pki.new_request("web", key)))
    assert evidence["key"]["sha256"] == evidence["request"]["request"]["key_sha256"] == digest(key)


def test_key_is_found_among_text_with_a_bom_and_crlf(read):
    parameters = subprocess.check_output(["openssl", "ecparam", "-name", "prime256v1"])
    text = b"\xef\xbb\xbfcaf\xc3\xa9\n" + parameters + written(P256) + b"the end"
    assert read(key=text.replace(b"\n", b"\r\n"))["key"]["sha256"] == digest(P256)


@pytest.mark.parametrize("has_openssl", [True, False])
@pytest.mark.parametrize(
    ("key", "form", "password"), [(ED25519, PKCS8, None), (RSA, OLD, b"open"), (P256, PKCS8, b"open")]
)
def test_other_keys_take_openssl(read, has_openssl, key, form, password):
    found = read(has_openssl=has_openssl, key=written(key, form, password), passfile=b"open")["key"]
    assert (found["state"], found["sha256"]) == ("present", digest(key) if has_openssl else None)


def with_another_prime(key):
    prime = key.private_numbers().p.to_bytes(128)
    return block(b"RSA PRIVATE KEY", written(key, encoding=Encoding.DER).replace(prime, prime[:-1] + b"\0"))


DAMAGED = {
    "it is empty": b"\n",
    "it holds no complete PRIVATE KEY block": written(RSA)[:-40],
    "its base64 is damaged": written(RSA).replace(b"MII", b"MI", 1),
    "it is cut short": block(b"RSA PRIVATE KEY", written(RSA, encoding=Encoding.DER)[:-1]),
    "it has an unexpected structure": block(b"PRIVATE KEY", b"\x30\x00"),
    "its numbers do not belong together": with_another_prime(RSA),
    "it is encrypted, and there is no password for it": written(RSA, PKCS8, b"open"),
}


@pytest.mark.parametrize("reason", DAMAGED)
def test_damaged_key_is_named_with_the_reason(read, tmp_path, reason):
    found = read(key=DAMAGED[reason])["key"]
    assert (found["state"], found["problem"]) == ("damaged", f"{tmp_path}/key is unusable: {reason}")


def test_only_certificates_leave_the_node(read):
    certificates = [issuer.certificate for issuer in pki.new_chain()]
    encoded = [each.public_bytes(Encoding.DER) for each in certificates]
    key = written(RSA, encoding=Encoding.DER)
    for content, expected in [
        (written(RSA) + pki.pem(*certificates), encoded),
        (block(b"TRUSTED CERTIFICATE", encoded[0] + key), encoded[:1]),
    ]:
        assert list(map(base64.b64decode, read(cert=content)["cert"]["certificates"])) == expected
    for content in (block(b"CERTIFICATE", key), pki.pem(certificates[0]) * 501):
        found = read(cert=content)["cert"]
        assert (found["state"], found["certificates"]) == ("damaged", None)
