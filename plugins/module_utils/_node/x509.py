# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Summaries of certificates, requests and CRLs. Nothing is verified here: the controller does that."""

from __future__ import annotations

import binascii
import hashlib
import socket
from itertools import chain
from typing import TYPE_CHECKING, Iterable, NamedTuple

from . import der, pem
from .der import BIT_STRING, INTEGER, OID, SEQUENCE, DerError, Element

if TYPE_CHECKING:
    from .evidence import CertificateSummary, CrlSummary, RequestSummary

_COMMON_NAME, _ALT_NAMES = "2.5.4.3", "2.5.29.17"
_EXTENSION_REQUESTS = ("1.2.840.113549.1.9.14", "1.3.6.1.4.1.311.2.1.14")
# By the OID of a signature algorithm: RSA's, and then ECDSA's.
_DIGESTS = {
    "1.2.840.113549.1.1.5": "sha1",
    "1.2.840.113549.1.1.11": "sha256",
    "1.2.840.113549.1.1.12": "sha384",
    "1.2.840.113549.1.1.13": "sha512",
    "1.2.840.10045.4.1": "sha1",
    "1.2.840.10045.4.3.2": "sha256",
    "1.2.840.10045.4.3.3": "sha384",
    "1.2.840.10045.4.3.4": "sha512",
}
_RSA = "1.2.840.113549.1.1.1"
_TIMES = (der.UTC_TIME, der.GENERALIZED_TIME)


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def to_base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def to_pem(encoded: Iterable[str]) -> str:
    return b"".join(pem.armour(binascii.a2b_base64(each), pem.CERTIFICATE) for each in encoded).decode()


def certificates(data: bytes) -> list[str]:
    """The certificates of a PEM file, as base64 DER. Only what has a certificate's shape is let out."""
    found = [der.parse(block).raw for block in pem.blocks(data, pem.CERTIFICATE)]
    for block in found:
        _certificate_fields(block)
    return [to_base64(block) for block in found]


def certificate_summary(encoded: str) -> CertificateSummary:
    block = binascii.a2b_base64(encoded)
    fields = _certificate_fields(block)
    start, end = fields[3].fields(0, 0)[:2]
    extensions = [field.fields(SEQUENCE)[0] for field in fields[6:] if field.tag == der.CONTEXT_3]
    return {
        "serial": format(fields[0].integer(), "x"),
        "issuer": to_base64(fields[2].raw),
        "not_before": start.time(),
        "not_after": end.time(),
        **_identity(block, fields[4], fields[5], extensions),
    }


def subject_of(encoded: str) -> Element:
    return _certificate_fields(binascii.a2b_base64(encoded))[4]


def key_type(encoded: str) -> tuple[str, int | None]:
    """The OID of a certificate's kind of key, or of its curve. And the key's size, if it is RSA."""
    algorithm, key = _certificate_fields(binascii.a2b_base64(encoded))[5].fields(SEQUENCE, BIT_STRING)[:2]
    oid = [field.oid() for field in algorithm.fields(OID) if field.tag == OID][-1]
    return oid, der.parse(key.value[1:]).fields(INTEGER)[0].integer().bit_length() if oid == _RSA else None


def request_summary(data: bytes) -> RequestSummary:
    """What a request asks for. Its other attributes, the challenge password among them, stay behind."""
    block = der.parse(pem.blocks(data, pem.REQUEST)[0])
    fields = block.fields(SEQUENCE, SEQUENCE, BIT_STRING)[0].fields(INTEGER, SEQUENCE, SEQUENCE)
    extensions: list[Element] = []
    for attribute in chain.from_iterable(fields[3:]):
        name, values = attribute.fields(OID, 0)[:2]
        if name.oid() in _EXTENSION_REQUESTS:
            extensions += values
    return _identity(block.raw, fields[1], fields[2], extensions)


def crl_summaries(data: bytes, serials: Iterable[str]) -> list[CrlSummary]:
    """Each CRL's dates, those of `serials` that it lists, and what it takes to check its signature."""
    wanted = {int(serial, 16) for serial in serials}
    return [_crl_summary(block, wanted) for block in pem.blocks(data, pem.CRL)]


def revocation_dates(data: bytes) -> dict[str, int]:
    """When each serial on the first CRL was revoked."""
    signed = der.parse(pem.blocks(data, pem.CRL)[0]).fields(SEQUENCE)[0]
    dates = {}
    for entry in _crl_fields(signed).entries or ():
        number, date = entry.fields(INTEGER, 0)[:2]
        dates[format(number.integer(), "x")] = date.time()
    return dates


def with_serial(encoded: str, serial: str) -> str:
    """A copy of the certificate with another serial. Its signature no longer fits, so it is nobody's credential."""
    block = binascii.a2b_base64(encoded)
    signed, algorithm, signature = der.parse(block).fields(SEQUENCE, SEQUENCE, BIT_STRING)[:3]
    old = _certificate_fields(block)[0]
    fields = (block[signed.body : old.start], _encoded_serial(int(serial, 16)), block[old.end : signed.end])
    return to_base64(der.encode(SEQUENCE, der.encode(SEQUENCE, *fields), algorithm.raw, signature.raw))


def _encoded_serial(serial: int) -> bytes:
    return der.encode(INTEGER, serial.to_bytes(serial.bit_length() // 8 + 1, "big", signed=True))


def _certificate_fields(block: bytes) -> list[Element]:
    signed = der.parse(block).fields(SEQUENCE, SEQUENCE, BIT_STRING)[0]
    version = [der.CONTEXT_0] if signed.value[:1] == bytes([der.CONTEXT_0]) else []
    return signed.fields(*version, INTEGER, *[SEQUENCE] * 5)[len(version) :]


def _identity(block: bytes, subject: Element, key: Element, extension_lists: list[Element]) -> RequestSummary:
    names = []
    for attribute in chain.from_iterable(subject):
        kind, text = attribute.fields(OID, 0)[:2]
        if kind.oid() == _COMMON_NAME:
            names.append(text.text())
    alt_names: list[str] = []
    extensions = {}
    for extension in chain.from_iterable(extension_lists):
        fields = extension.fields(OID, 0)
        oid, value = fields[0].oid(), fields[-1].value
        if oid == _ALT_NAMES:
            alt_names += map(_alt_name, der.parse(value))
        elif oid in extensions:
            raise DerError("it has the same extension twice")
        else:
            extensions[oid] = _extension_text(value)
    return {
        "name": names[0] if len(names) == 1 else None,
        "fingerprint": sha256(block),
        "key_sha256": sha256(key.raw),
        "alt_names": sorted(set(alt_names)),
        "extensions": extensions,
    }


def _alt_name(name: Element) -> str:
    if name.tag == 0x82:
        return "DNS:" + name.text()
    if name.tag == 0x87 and len(name.value) in (4, 16):
        return "IP:" + socket.inet_ntop(socket.AF_INET if len(name.value) == 4 else socket.AF_INET6, name.value)
    return "other:" + name.raw.hex()


def _extension_text(value: bytes) -> str:
    try:
        inner = der.parse(value)
        if inner.end == len(value) and inner.tag in (der.UTF8_STRING, 0x13, 0x16):
            return inner.text()
    except DerError:
        pass
    # Puppet 3 wrote the bare text.
    return value.decode("utf-8", "replace")


class _CrlFields(NamedTuple):
    issuer: Element
    this_update: Element
    next_update: Element | None
    entries: Element | None


def _crl_fields(signed: Element) -> _CrlFields:
    version = [INTEGER] if signed.value[:1] == bytes([INTEGER]) else []
    issuer, this_update, *optional = signed.fields(*version, SEQUENCE, SEQUENCE, 0)[len(version) + 1 :]
    next_update = None
    entries = None
    for field in optional:
        if field.tag in _TIMES:
            next_update = field
        elif field.tag == SEQUENCE:
            entries = field
    return _CrlFields(issuer, this_update, next_update, entries)


def _crl_summary(block: bytes, wanted: set[int]) -> CrlSummary:
    signed, algorithm, signature = der.parse(block).fields(SEQUENCE, SEQUENCE, BIT_STRING)[:3]
    issuer, this_update, next_update, entries = _crl_fields(signed)
    digest = _DIGESTS.get(algorithm.fields(OID)[0].oid())
    listed = _listed(entries, wanted) if entries else {}
    summary: CrlSummary = {
        "issuer": to_base64(issuer.raw),
        "this_update": this_update.time(),
        "next_update": next_update.time() if next_update else None,
        "revoked": sorted(listed),
        "digest_algorithm": digest,
        "digest": hashlib.new(digest, signed.raw).hexdigest() if digest else None,
        "signature": to_base64(signature.value[1:]),
    }
    return {**summary, "revoked_at": listed} if listed else summary


def _listed(entries: Element, wanted: set[int]) -> dict[str, int]:
    """When each of the wanted serials was revoked."""
    # A byte search spares a healthy node the walk over thousands of entries.
    raw = entries.raw
    if not any(_encoded_serial(serial) in raw for serial in wanted):
        return {}
    listed = ((Element(entry.data, entry.body, entry.end).integer(), entry) for entry in entries)
    return {format(serial, "x"): entry.fields(INTEGER, 0)[1].time() for serial, entry in listed if serial in wanted}
