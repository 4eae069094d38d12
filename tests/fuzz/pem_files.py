# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""PEM files: only blocks of the kind asked for come out, and the same ones that `cryptography` finds."""

from __future__ import annotations

import random
import warnings

from ansible_collections.nodecert.enrolment.plugins.module_utils._node import pem
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.der import DerError
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from lab.puppet import pki

from . import specimens


def samples() -> list[bytes]:
    first, second = (pki.pem(specimens.certificate(random.Random(seed))) for seed in (1, 2))
    key = pki.pem(specimens.key(random.Random(0)))
    return [first, first + second, b"Subject: CN=a\n" + first + key, (key + second).replace(b"\n", b"\r\n")]


def check(data: bytes) -> None:
    try:
        found = pem.blocks(data, pem.CERTIFICATE)
    except DerError:
        return
    assert pem.blocks(b"".join(pem.armour(block, pem.CERTIFICATE) for block in found), pem.CERTIFICATE) == found
    try:
        with warnings.catch_warnings(action="ignore"):
            theirs = [each.public_bytes(Encoding.DER) for each in x509.load_pem_x509_certificates(data)]
    except (ValueError, x509.InvalidVersion):
        return
    # `cryptography` also reads damaged markers, which OpenSSL does not.
    if data.count(b"-----BEGIN CERTIFICATE-----") == len(found) == len(theirs):
        assert found == theirs
