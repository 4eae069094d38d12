# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keys, certificates, requests and CRLs that are the same on every run, so that a failure can be repeated."""

from __future__ import annotations

import random
from datetime import datetime, timedelta
from functools import cache
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import AttributeOID, NameOID
from lab.puppet.pki import PUPPET_ARC, Key

CURVES = (ec.SECP256R1(), ec.SECP384R1(), ec.SECP521R1())
NAMES = ("web1.example.test", "db_2", "nœud", "a b")
SERIALS = (1, 127, 128, 255, 256, 2**64, 2**158)
PASSWORD = b"challenge-password"


@cache
def rsa_key(seed: int = 0) -> rsa.RSAPrivateKey:
    chance = random.Random(seed)
    p, q = _prime(chance), _prime(chance)
    d = pow(65537, -1, (p - 1) * (q - 1))
    public = rsa.RSAPublicNumbers(65537, p * q)
    return rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public).private_key()


def key(chance: random.Random) -> Key:
    if chance.random() < 0.4:
        return rsa_key(chance.randrange(3))
    return ec.derive_private_key(chance.getrandbits(chance.choice([8, 240])) + 1, chance.choice(CURVES))


def certificate(chance: random.Random) -> x509.Certificate:
    start, end = _period(chance)
    subject, serial = _name(chance), chance.choice(SERIALS)
    builder = x509.CertificateBuilder(_name(chance), subject, key(chance).public_key(), serial, start, end)
    for extension in _extensions(chance):
        builder = builder.add_extension(extension, critical=chance.random() < 0.3)
    return builder.sign(rsa_key(), hashes.SHA256())


def request(chance: random.Random) -> x509.CertificateSigningRequest:
    builder = x509.CertificateSigningRequestBuilder().subject_name(_name(chance))
    for extension in _extensions(chance):
        builder = builder.add_extension(extension, critical=False)
    return builder.add_attribute(AttributeOID.CHALLENGE_PASSWORD, PASSWORD).sign(rsa_key(), hashes.SHA256())


def crl(chance: random.Random) -> x509.CertificateRevocationList:
    start, end = _period(chance)
    serials = chance.sample(SERIALS, chance.randint(0, 4))
    revoked = [x509.RevokedCertificateBuilder(serial, start).build() for serial in serials]
    builder = x509.CertificateRevocationListBuilder(_name(chance), start, end, [], revoked)
    return builder.add_extension(x509.CRLNumber(1), critical=False).sign(rsa_key(), hashes.SHA256())


def _prime(chance: random.Random) -> int:
    while True:
        candidate = chance.getrandbits(512) | 3 << 510 | 1
        if all(candidate % small for small in range(3, 200, 2)) and pow(2, candidate - 1, candidate) == 1:
            return candidate


def _name(chance: random.Random) -> x509.Name:
    organisation = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, "system:nodes")] * chance.randint(0, 1)
    return x509.Name([*organisation, x509.NameAttribute(NameOID.COMMON_NAME, chance.choice(NAMES))])


def _period(chance: random.Random) -> tuple[datetime, datetime]:
    """On both sides of 2050, where the encoding of dates changes."""
    start = datetime(1960, 1, 1) + timedelta(seconds=chance.randrange(3 * 10**9))
    return start, start + timedelta(seconds=chance.randrange(3 * 10**9))


def _extensions(chance: random.Random) -> list[x509.ExtensionType]:
    names = [x509.DNSName("a.example.test"), x509.IPAddress(ip_address("192.0.2.1")), x509.IPAddress(ip_address("::1"))]
    offered = [
        x509.SubjectAlternativeName(chance.sample(names, chance.randint(1, 3))),
        x509.BasicConstraints(ca=False, path_length=None),
        x509.UnrecognizedExtension(x509.ObjectIdentifier(PUPPET_ARC + "1.13"), b"\x0c\x03web"),
        x509.UnrecognizedExtension(x509.ObjectIdentifier(PUPPET_ARC + "2.70000"), b"bare text"),
    ]
    return chance.sample(offered, chance.randint(0, 4))
