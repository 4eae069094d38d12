# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the tests of a renewal read from the files, without the collection's own parsers."""

from __future__ import annotations

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import serialization

from .. import pki
from ..node import Node
from .host import Host


def inventory(*hosts: Host | Node) -> dict[str, dict[str, Any]]:
    return {host.name: host.variables for host in hosts}


def certificates(path: Path) -> list[x509.Certificate]:
    return x509.load_pem_x509_certificates(path.read_bytes())


def days_left(path: Path) -> list[int]:
    """For each certificate or CRL of the file."""
    if b"X509 CRL" in path.read_bytes():
        ends = [crl.next_update_utc for crl in pki.load_crls(path.read_bytes()) if crl.next_update_utc]
    else:
        ends = [cert.not_valid_after_utc for cert in certificates(path)]
    return [round((end - datetime.now(UTC)).total_seconds() / 86400) for end in ends]


def without_dates(cert: x509.Certificate) -> tuple[Any, ...]:
    """The serial comes first."""
    key = cert.public_key().public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    extensions = [(each.oid, each.critical, each.value.public_bytes()) for each in cert.extensions]
    return cert.serial_number, cert.subject.public_bytes(), cert.issuer.public_bytes(), key, extensions


def entries(path: Path) -> list[list[tuple[int, datetime]]]:
    crls = pki.load_crls(path.read_bytes())
    return [sorted((entry.serial_number, entry.revocation_date_utc) for entry in crl) for crl in crls]


def inventory_line(host: Host) -> str:
    cert = host.certificate
    dates = f"{cert.not_valid_before_utc:%FT%T}UTC {cert.not_valid_after_utc:%FT%T}UTC"
    return f"0x{cert.serial_number:04X} {dates} /CN={host.certname}"
