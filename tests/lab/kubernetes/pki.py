# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keys, requests and certificates of any shape or age, as the cluster's signer would not make them on demand."""

from __future__ import annotations

import ipaddress
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey
AltName = str | x509.GeneralName
PEM, DER = serialization.Encoding.PEM, serialization.Encoding.DER
NODES = ("system:nodes",)


def new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def key_pem(key: Key) -> str:
    return key.private_bytes(PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()).decode()


def _subject(common_names: Sequence[str], organisations: Sequence[str]) -> x509.Name:
    return x509.Name(
        [x509.NameAttribute(NameOID.ORGANIZATION_NAME, name) for name in organisations]
        + [x509.NameAttribute(NameOID.COMMON_NAME, name) for name in common_names]
    )


def _general_name(name: AltName) -> x509.GeneralName:
    if not isinstance(name, str):
        return name
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def request_pem(
    *common_names: str, alt_names: Sequence[AltName] = (), organisations: Sequence[str] = NODES, key: Key | None = None
) -> str:
    builder = x509.CertificateSigningRequestBuilder().subject_name(_subject(common_names, organisations))
    if alt_names:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(_general_name, alt_names)), critical=False)
    return builder.sign(key or new_key(), hashes.SHA256()).public_bytes(PEM).decode()


@dataclass(frozen=True)
class Pair:
    certificate: x509.Certificate
    key: Key

    @property
    def certificate_pem(self) -> str:
        return self.certificate.public_bytes(PEM).decode()

    @property
    def pem(self) -> str:
        """Certificate and key in one text, as the kubelet stores them."""
        return self.certificate_pem + key_pem(self.key)


def _builder(subject: x509.Name, key: Key, days: tuple[float, float]) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now + timedelta(days=days[0]))
        .not_valid_after(now + timedelta(days=days[1]))
    )


def new_authority(
    name: str = "kubernetes",
    *,
    days: tuple[float, float] = (-800, 3650),
    parent: Pair | None = None,
    key: Key | None = None,
) -> Pair:
    key, subject = key or new_key(), _subject([name], [])
    builder = _builder(subject, key, days).issuer_name(parent.certificate.subject if parent else subject)
    builder = builder.add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
    return Pair(builder.sign(parent.key if parent else key, hashes.SHA256()), key)


def issue(
    authority: Pair,
    common_name: str,
    *,
    organisations: Sequence[str] = NODES,
    alt_names: Sequence[AltName] = (),
    days: tuple[float, float] = (-1, 364),
    key: Key | None = None,
    purpose: x509.ObjectIdentifier | None = None,
) -> Pair:
    """A serving certificate if it has alt names, else a client's. `days` is its window, counted from now."""
    key = key or new_key()
    purpose = purpose or (ExtendedKeyUsageOID.SERVER_AUTH if alt_names else ExtendedKeyUsageOID.CLIENT_AUTH)
    builder = _builder(_subject([common_name], organisations), key, days).issuer_name(authority.certificate.subject)
    builder = builder.add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
    if alt_names:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(_general_name, alt_names)), critical=False)
    return Pair(builder.sign(authority.key, hashes.SHA256()), key)
