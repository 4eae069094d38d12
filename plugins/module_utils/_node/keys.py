# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Identify a private key by the SHA-256 of its public half, the SubjectPublicKeyInfo."""

from __future__ import annotations

import os
import shutil
import subprocess

from . import der, pem
from .der import BIT_STRING, INTEGER, OCTET_STRING, SEQUENCE, DerError, Element
from .x509 import sha256

_RSA_OID = bytes.fromhex("06092a864886f70d010101")
_EC_OID = bytes.fromhex("06072a8648ce3d0201")


def key_sha256(data: bytes, *, password: bytes | None = None) -> str | None:
    """The key's identifier, or None when this node has no way to find it. Raises DerError for an unusable key."""
    try:
        public = public_half(pem.blocks(data, pem.PRIVATE_KEY)[0])
    except pem.Encrypted:
        if not password:
            raise DerError("it is encrypted, and there is no password for it") from None
        public = None
    if public:
        return sha256(public)
    return _ask_openssl(data, password)


def public_half(block: bytes) -> bytes | None:
    """Of RSA and EC keys in PKCS#1, SEC1 or PKCS#8. None for other algorithms, and for EC without its point."""
    key = der.parse(block)
    fields = key.fields(INTEGER, 0)
    if fields[1].tag == INTEGER:
        return _rsa(key) if len(fields) >= 9 else None
    if fields[1].tag == OCTET_STRING:
        return _ec(key, None)
    algorithm, inner = key.fields(INTEGER, SEQUENCE, OCTET_STRING)[1:3]
    kind, *parameters = algorithm.fields(der.OID)
    if kind.raw == _RSA_OID:
        return _rsa(der.parse(inner.value))
    if kind.raw == _EC_OID and parameters:
        return _ec(der.parse(inner.value), parameters[0])
    return None


def _rsa(key: Element) -> bytes:
    modulus, exponent, dummy, first, second, *rest = key.fields(*[INTEGER] * 9)[1:]
    has_two_primes = len(rest) == 3
    # The limit keeps a huge file from costing a huge multiplication.
    if has_two_primes and (len(key.value) > 16384 or first.integer() * second.integer() != modulus.integer()):
        raise DerError("its numbers do not belong together")
    numbers = der.encode(SEQUENCE, modulus.raw, exponent.raw)
    algorithm = der.encode(SEQUENCE, _RSA_OID, b"\x05\x00")
    return der.encode(SEQUENCE, algorithm, der.encode(BIT_STRING, b"\x00", numbers))


def _ec(key: Element, curve: Element | None) -> bytes | None:
    optional = {field.tag: field.fields(0)[0] for field in key.fields(INTEGER, OCTET_STRING)[2:]}
    curve = curve or optional.get(der.CONTEXT_0)
    point = optional.get(der.CONTEXT_1)
    if curve is None or point is None:
        return None
    return der.encode(SEQUENCE, der.encode(SEQUENCE, _EC_OID, curve.raw), point.raw)


def find_openssl() -> str | None:
    return shutil.which("openssl", path=os.environ.get("PATH", os.defpath) + ":/opt/puppetlabs/puppet/bin")


def _ask_openssl(data: bytes, password: bytes | None) -> str | None:
    openssl = find_openssl()
    if not openssl:
        return None
    try:
        # The environment, unlike the command line, is hidden from other users.
        ended = subprocess.run(
            [openssl, "pkey", "-pubout", "-outform", "DER", "-passin", "env:KEY_PASSWORD"],
            input=data,
            env={**os.environ, "KEY_PASSWORD": os.fsdecode(password or b"")},
            capture_output=True,
            timeout=10,
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    if ended.returncode:
        raise DerError("OpenSSL cannot open it" + (" with its password" if password else ""))
    return sha256(ended.stdout)
