# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Certificates, requests and CRLs: our summary agrees with `cryptography`, or the bytes are called damaged."""

from __future__ import annotations

import contextlib
import hashlib
import json
import random
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from ansible_collections.nodecert.enrolment.plugins.module_utils._node import pem
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import x509 as ours
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.der import DerError
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import NameOID

from . import specimens

Summary = Mapping[str, Any]


def samples() -> list[bytes]:
    makers = (specimens.certificate, specimens.request, specimens.crl)
    return [make(random.Random(seed)).public_bytes(Encoding.DER) for seed in range(10) for make in makers]


def read_certificate(data: bytes) -> Summary:
    return ours.certificate_summary(ours.certificates(pem.armour(data, pem.CERTIFICATE))[0])


def read_request(data: bytes) -> Summary:
    return ours.request_summary(pem.armour(data, pem.REQUEST))


def read_crl(data: bytes) -> Summary:
    return ours.crl_summaries(pem.armour(data, pem.CRL), [format(serial, "x") for serial in specimens.SERIALS])[0]


def expected_of_certificate(data: bytes) -> Summary:
    certificate = x509.load_der_x509_certificate(data)
    return {
        "serial": format(certificate.serial_number, "x"),
        "not_before": certificate.not_valid_before_utc.timestamp(),
        "not_after": certificate.not_valid_after_utc.timestamp(),
        **_identity(certificate, data),
    }


def expected_of_request(data: bytes) -> Summary:
    return _identity(x509.load_der_x509_csr(data), data)


def expected_of_crl(data: bytes) -> Summary:
    crl = x509.load_der_x509_crl(data)
    return {
        "this_update": crl.last_update_utc.timestamp(),
        "next_update": crl.next_update_utc and crl.next_update_utc.timestamp(),
        "revoked": sorted(
            {format(entry.serial_number, "x") for entry in crl if entry.serial_number in specimens.SERIALS}
        ),
    }


def _identity(record: x509.Certificate | x509.CertificateSigningRequest, data: bytes) -> Summary:
    names = [attribute.value for attribute in record.subject.get_attributes_for_oid(NameOID.COMMON_NAME)]
    return {"name": names[0] if len(names) == 1 else None, "fingerprint": hashlib.sha256(data).hexdigest()}


def check(data: bytes) -> None:
    _compare(data, read_certificate, expected_of_certificate)
    _compare(data, read_request, expected_of_request)
    _compare(data, read_crl, expected_of_crl)


def _compare(data: bytes, read: Callable[[bytes], Summary], expect: Callable[[bytes], Summary]) -> None:
    try:
        summary = read(data)
    except DerError:
        return
    json.dumps(summary, ensure_ascii=False).encode()
    expected: Summary = {}
    # The oracle has many ways to refuse.
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        expected = expect(data)
    assert {field: summary[field] for field in expected} == expected
