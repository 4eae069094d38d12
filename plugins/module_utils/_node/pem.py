# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find the PEM blocks in a file, as OpenSSL does: text around them and CRLF do no harm."""

from __future__ import annotations

import binascii
import re

from .der import DerError

CERTIFICATE, CRL, REQUEST, PRIVATE_KEY = "CERTIFICATE", "X509 CRL", "CERTIFICATE REQUEST", "PRIVATE KEY"
# Each block becomes evidence. A system's whole trust store has about 150.
MAX_BLOCKS = 500
_BEGIN = re.compile(rb"-----BEGIN ([A-Z0-9 ]{1,40})-----")


class Encrypted(DerError):
    """The block needs a password."""


def blocks(data: bytes, kind: str) -> list[bytes]:
    """The DER of every whole block whose label ends with `kind`. There is at least one."""
    found = []
    begin = _BEGIN.search(data)
    while begin:
        label = begin.group(1)
        following = _BEGIN.search(data, begin.end())
        end = data.find(b"-----END " + label + b"-----", begin.end(), following.start() if following else len(data))
        if end >= 0 and label.decode().endswith(kind):
            found.append(_decode(label, data[begin.end() : end]))
        if len(found) > MAX_BLOCKS:
            raise DerError(f"it holds more than the limit of {MAX_BLOCKS} {kind} blocks")
        begin = following
    if not found:
        raise DerError("it is empty" if not data.strip() else f"it holds no complete {kind} block")
    return found


def armour(der: bytes, kind: str) -> bytes:
    lines = b"".join(binascii.b2a_base64(der[at : at + 48]) for at in range(0, len(der), 48))
    return b"-----BEGIN %s-----\n%s-----END %s-----\n" % (kind.encode(), lines, kind.encode())


def _decode(label: bytes, body: bytes) -> bytes:
    if label.startswith(b"ENCRYPTED") or b"Proc-Type:" in body:
        raise Encrypted("it is encrypted")
    try:
        return binascii.a2b_base64(body)
    except binascii.Error:
        raise DerError("its base64 is damaged") from None
