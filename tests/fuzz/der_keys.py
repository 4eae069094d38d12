# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private keys: where `cryptography` reads one, we find the same public half."""

from __future__ import annotations

import random

from ansible_collections.nodecert.enrolment.plugins.module_utils._node.der import DerError
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.keys import public_half
from cryptography.exceptions import InternalError, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from . import specimens


def samples() -> list[bytes]:
    return [
        specimens.key(random.Random(seed)).private_bytes(Encoding.DER, form, NoEncryption())
        for seed in range(12)
        for form in (PrivateFormat.TraditionalOpenSSL, PrivateFormat.PKCS8)
    ]


def check(data: bytes) -> None:
    try:
        ours = public_half(data)
    except DerError:
        ours = b"refused"
    if ours is None:
        return
    try:
        theirs = serialization.load_der_private_key(data, None)
    except (ValueError, TypeError, InternalError, UnsupportedAlgorithm):
        return
    assert serialization.load_der_public_key(ours) == theirs.public_key()
