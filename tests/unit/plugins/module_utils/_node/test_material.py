# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reading certificates, keys, requests and CRLs from files, with `cryptography` as the oracle."""

from __future__ import annotations

import base64
import hashlib
import random
import tracemalloc

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import der, files, material, pem
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from fuzz import der_records, specimens
from lab.bad_input import NOT_FILES
from lab.puppet import pki

READERS = {
    "certificate": (material.certificate_file, "1 MiB"),
    "key": (material.key_file, "1 MiB"),
    "request": (material.request_file, "1 MiB"),
    "crl": (lambda path: material.crl_file(path, ["1"]), "64 MiB"),
}
SEEDS = range(40)


def key_id(holder):
    return hashlib.sha256(holder.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).hexdigest()


def alt_names(record):
    lists = [each.value for each in record.extensions if each.oid == x509.SubjectAlternativeName.oid]
    return sorted(
        f"{'DNS' if isinstance(name, x509.DNSName) else 'IP'}:{name.value}" for each in lists for name in each
    )


@pytest.fixture
def read(tmp_path):
    def read_bytes(kind, data):
        (tmp_path / "file").write_bytes(data)
        return READERS[kind][0](str(tmp_path / "file"))

    return read_bytes


@pytest.mark.parametrize("form", [PrivateFormat.TraditionalOpenSSL, PrivateFormat.PKCS8])
def test_key_is_known_by_its_public_half(read, form):
    for key in (specimens.key(random.Random(seed)) for seed in SEEDS):
        assert read("key", key.private_bytes(Encoding.PEM, form, NoEncryption()))["sha256"] == key_id(key)


@pytest.mark.parametrize(
    ("make", "ours", "theirs"),
    [
        (specimens.certificate, der_records.read_certificate, der_records.expected_of_certificate),
        (specimens.request, der_records.read_request, der_records.expected_of_request),
        (specimens.crl, der_records.read_crl, der_records.expected_of_crl),
    ],
    ids=["certificate", "request", "crl"],
)
def test_summary_agrees_with_cryptography(make, ours, theirs):
    for record in (make(random.Random(seed)) for seed in SEEDS):
        data = record.public_bytes(Encoding.DER)
        expected = theirs(data)
        if make is not specimens.crl:
            expected.update(key_sha256=key_id(record), alt_names=alt_names(record))
        summary = ours(data)
        assert {field: summary[field] for field in expected} == expected
        assert specimens.PASSWORD.decode() not in str(summary)


def test_key_cut_anywhere_is_damaged(read):
    text = pki.pem(specimens.rsa_key())
    assert {read("key", text[:length])["state"] for length in range(0, len(text) - 1, 7)} == {"damaged"}


def test_key_under_a_certificates_label_does_not_leave_the_node(read):
    found = read("certificate", pki.pem(specimens.rsa_key()).replace(b"RSA PRIVATE KEY", b"CERTIFICATE"))
    assert (found["state"], found["certificates"]) == ("damaged", None)


def test_key_beside_a_certificate_does_not_leave_the_node(read):
    certificate = specimens.certificate(random.Random(0))
    found = read("certificate", pki.pem(specimens.rsa_key(), certificate))["certificates"]
    assert found == [base64.b64encode(certificate.public_bytes(Encoding.DER)).decode()]


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("kind", NOT_FILES)
def test_what_is_no_file_or_too_large_is_refused_at_once(tmp_path, kind, reader):
    NOT_FILES[kind](tmp_path / "file")
    read_file, limit = READERS[reader]
    found = read_file(str(tmp_path / "file"))
    assert found["state"] == ("too_large" if kind == "huge" else "not_a_file")
    assert str(tmp_path / "file") in found["problem"]
    assert kind != "huge" or f"limit of {limit}" in found["problem"]


def test_file_longer_than_its_stated_size_is_refused_and_not_cut():
    with pytest.raises(files.FileProblem) as problem:
        files.read_file("/proc/self/status", 10)
    assert problem.value.state == "too_large"


def test_file_of_very_many_blocks_names_the_limit(read):
    found = read("crl", pki.pem(specimens.crl(random.Random(0))) * 501)
    assert found["state"] == "damaged"
    assert "limit of 500" in found["problem"]


def test_structure_of_a_million_tiny_fields_takes_little_memory(read):
    text = pem.armour(der.encode(der.SEQUENCE, b"\x30\x00" * 1_000_000), pem.CRL)
    tracemalloc.start()
    found = read("crl", text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found["state"] == "damaged"
    assert peak < 5 * len(text)
