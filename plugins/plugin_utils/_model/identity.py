# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the report says of one agent's identity."""

from __future__ import annotations

from typing import TypedDict

from .pki import DescribedCertificate


class DescribedKey(TypedDict):
    path: str
    state: str
    sha256: str | None


class DescribedRequest(TypedDict, total=False):
    key_sha256: str | None
    # A Puppet CA's request has the first of these, and a cluster's the other two.
    fingerprint: str
    name: str
    kind: str


class DescribedRecord(TypedDict):
    """What the authority holds for the name."""

    state: str
    # Whether it was read over verified TLS.
    verified: bool
    certificate: DescribedCertificate | None
    request: DescribedRequest | None


class Expiry(TypedDict):
    kind: str
    subject: str
    not_after: str


class _Remembered(TypedDict, total=False):
    # For a node without a certificate, the last one that a report had.
    last_certificate: DescribedCertificate


class DescribedIdentity(_Remembered):
    agent: str
    name: str
    # The start of its CA's key digest, or else its server's address.
    authority: str | None
    key: DescribedKey
    certificate: DescribedCertificate | None
    record: DescribedRecord | None
    expiries: list[Expiry]
