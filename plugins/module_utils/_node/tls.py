# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How strict a TLS client is: not at all where it only looks, and as far as the server allows where it trusts."""

from __future__ import annotations

import binascii
import ssl
from contextlib import suppress
from typing import Any, Iterable, NamedTuple

from . import der, x509
from .der import OID, SEQUENCE

_LEGACY_SERVER_CONNECT = 0x4
# OpenSSL 3 speaks TLS 1.0 and accepts SHA-1 only at security level 0, so the ciphers have to be named.
_OLD_CIPHERS = "HIGH:!aNULL:!eNULL:!MD5:!3DES:!DSS:!PSK:!SRP:@SECLEVEL=0"
_USUAL_BITS, _FEWEST_BITS = 2048, 1024
# By the OID of a signature algorithm.
_BROKEN_DIGESTS = {"1.2.840.113549.1.1.2": "MD2", "1.2.840.113549.1.1.3": "MD4", "1.2.840.113549.1.1.4": "MD5"}
_SHA_1 = ("1.2.840.113549.1.1.5", "1.3.14.3.2.29", "1.2.840.10045.4.1", "1.2.840.10040.4.3")


class _Strength(NamedTuple):
    key_bits: int
    signature: str

    @classmethod
    def of(cls, encoded: str) -> _Strength:
        algorithm = der.parse(binascii.a2b_base64(encoded)).fields(SEQUENCE, SEQUENCE)[1]
        return cls(x509.key_type(encoded)[1] or _USUAL_BITS, algorithm.fields(OID)[0].oid())


def observing_context() -> ssl.SSLContext:
    """It verifies nothing and takes any server, so that the server's chain can be recorded and judged later."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    _admit_old(context, "DEFAULT:@SECLEVEL=0")
    return context


class VerifyingContext(ssl.SSLContext):
    """It has the system's security level and needs TLS 1.2, until that proves too much for an old master.

    OpenSSL then checks no key's size and no digest, so `objection` does: a server's certificates may be as dated as
    the trusted CA's own, and no more. The highest version is still offered, so nobody can force a lower one.
    """

    admits_old = False
    # Whether a 1024-bit key passes under any CA. That is for a client which sends no secret.
    admits_short_keys = False

    def trust(self, bundle: str) -> None:
        self.minimum_version = ssl.TLSVersion.TLSv1_2
        self.load_verify_locations(cadata=bundle)
        self._trusted = x509.certificates(bundle.encode())

    def admit_old(self) -> None:
        self.admits_old = True
        _admit_old(self, _OLD_CIPHERS)

    def load_cert_chain(self, *arguments: Any, **options: Any) -> None:
        try:
            super().load_cert_chain(*arguments, **options)
        except ssl.SSLError as error:
            if not str(error.reason).endswith(("TOO_SMALL", "TOO_WEAK")):
                raise
            # An old master's admin has a certificate of the same age.
            self.admit_old()
            super().load_cert_chain(*arguments, **options)

    def objection(self, chain: Iterable[str]) -> str | None:
        """Why a server with these certificates must not be sent anything."""
        if not self.admits_old:
            return None
        trusted = [_Strength.of(each) for each in self._trusted]
        fewest_bits = _FEWEST_BITS if self.admits_short_keys else _USUAL_BITS
        fewest_bits = min(fewest_bits, *(each.key_bits for each in trusted))
        if fewest_bits < _FEWEST_BITS:
            return f"the trusted CA's key has only {fewest_bits} bits"
        for strength in (_Strength.of(each) for each in chain if each not in self._trusted):
            if strength.key_bits < fewest_bits:
                return f"the server's certificate has a key of {strength.key_bits} bits, and needs {fewest_bits}"
            if strength.signature in _BROKEN_DIGESTS:
                return f"the server's certificate is signed with {_BROKEN_DIGESTS[strength.signature]}"
            if strength.signature in _SHA_1 and not any(_is_dated(each.signature) for each in trusted):
                return "the server's certificate is signed with SHA-1, unlike that of its CA"
        return None


def _is_dated(signature: str) -> bool:
    return signature in _SHA_1 or signature in _BROKEN_DIGESTS


def _admit_old(context: ssl.SSLContext, ciphers: str) -> None:
    # A system's policy, such as FIPS, may forbid this.
    with suppress(ValueError, ssl.SSLError):
        context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
        context.set_ciphers(ciphers)
    context.options |= _LEGACY_SERVER_CONNECT
