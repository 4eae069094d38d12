# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keys, requests, certificates and CRLs in the shape that Puppet gives them, with any dates."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import AttributeOID, ExtendedKeyUsageOID, NameOID

Key = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey
# The start and the end of a validity period, in days from now.
Days = tuple[float, float]
USUAL_LIFE: Days = (-1, 5 * 365)
CA_LIFE: Days = (-1, 15 * 365)

PUPPET_ARC = "1.3.6.1.4.1.34380.1."
TRUSTED_FACTS = {
    "pp_uuid": PUPPET_ARC + "1.1",
    "pp_preshared_key": PUPPET_ARC + "1.4",
    "pp_environment": PUPPET_ARC + "1.12",
    "pp_role": PUPPET_ARC + "1.13",
    "pp_datacenter": PUPPET_ARC + "1.19",
    "pp_authorization": PUPPET_ARC + "3.1",
    "pp_auth_role": PUPPET_ARC + "3.13",
    "pp_cli_auth": PUPPET_ARC + "3.39",
}


def new_key(bits: int = 2048) -> Key:
    return rsa.generate_private_key(public_exponent=65537, key_size=bits)


def pem(*items: Any) -> bytes:
    """Keys as the agent writes them (PKCS#1 or SEC1); certificates, requests and CRLs as everybody does."""
    encoding = serialization.Encoding.PEM
    return b"".join(
        item.private_bytes(encoding, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
        if isinstance(item, Key)
        else item.public_bytes(encoding)
        for item in items
    )


def load_key(text: bytes) -> Key:
    key = serialization.load_pem_private_key(text, None, unsafe_skip_rsa_key_validation=True)
    assert isinstance(key, Key)
    return key


def load_crls(text: bytes) -> list[x509.CertificateRevocationList]:
    begin = b"-----BEGIN X509 CRL-----"
    return [x509.load_pem_x509_crl(begin + block) for block in text.split(begin)[1:]]


def trusted_facts(item: x509.Certificate | x509.CertificateSigningRequest) -> dict[str, str]:
    names = {oid: name for name, oid in TRUSTED_FACTS.items()}
    return {
        names.get(extension.oid.dotted_string, extension.oid.dotted_string): extension.value.value[2:].decode()
        for extension in item.extensions
        if extension.oid.dotted_string.startswith(PUPPET_ARC)
    }


def dns_names(item: x509.Certificate | x509.CertificateSigningRequest) -> set[str]:
    lists = [extension.value for extension in item.extensions if extension.oid == x509.SubjectAlternativeName.oid]
    return {name for names in lists for name in names.get_values_for_type(x509.DNSName)}


def new_request(
    name: str,
    key: Key,
    *,
    facts: Mapping[str, str] | None = None,
    alt_names: Sequence[str] = (),
    password: str | None = None,
) -> x509.CertificateSigningRequest:
    builder = x509.CertificateSigningRequestBuilder().subject_name(_subject(name))
    for extension in _fact_extensions(facts) + ([_alt_names(name, alt_names)] if alt_names else []):
        builder = builder.add_extension(extension, critical=False)
    if password:
        builder = builder.add_attribute(AttributeOID.CHALLENGE_PASSWORD, password.encode())
    return builder.sign(key, hashes.SHA256())


@dataclass(frozen=True)
class Issuer:
    certificate: x509.Certificate
    key: Key

    @classmethod
    def create(cls, name: str, *, parent: Issuer | None = None, days: Days = CA_LIFE, key: Key | None = None) -> Issuer:
        """A root, or an intermediate under a parent. An existing name and key give an extended or older copy."""
        key = key or new_key()
        signer = parent.key if parent else key
        builder = (
            _builder(name, key.public_key(), signer, days)
            .issuer_name(parent.certificate.subject if parent else _subject(name))
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .add_extension(_key_usage(ca=True), critical=True)
        )
        return cls(builder.sign(signer, hashes.SHA256()), key)

    @property
    def name(self) -> str:
        return str(self.certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME)[0].value)

    def issue(
        self,
        name: str,
        public_key: Any,
        *,
        days: Days = USUAL_LIFE,
        facts: Mapping[str, str] | None = None,
        alt_names: Sequence[str] = (),
        serial: int | None = None,
        purposes: Sequence[x509.ObjectIdentifier] = (ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH),
    ) -> x509.Certificate:
        builder = (
            _builder(name, public_key, self.key, days, serial)
            .issuer_name(self.certificate.subject)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(_key_usage(ca=False), critical=True)
            .add_extension(x509.ExtendedKeyUsage(purposes), critical=True)
        )
        for extension in [_alt_names(name, alt_names), *_fact_extensions(facts)]:
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(self.key, hashes.SHA256())

    def crl(self, serials: Iterable[int] = (), *, days: Days = USUAL_LIFE) -> x509.CertificateRevocationList:
        start, end = _period(days)
        revoked = [x509.RevokedCertificateBuilder(serial, start).build() for serial in serials]
        return (
            x509.CertificateRevocationListBuilder(self.certificate.subject, start, end, [], revoked)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key()), critical=False)
            .add_extension(x509.CRLNumber(len(revoked)), critical=False)
            .sign(self.key, hashes.SHA256())
        )


def new_chain(*, tiers: int = 2, days: Days = CA_LIFE) -> list[Issuer]:
    """The signing CA first. It has the name of the real server's, as a regenerated CA would."""
    root = [Issuer.create(f"Puppet Root CA: {secrets.token_hex(7)}", days=days)] if tiers == 2 else []
    return [Issuer.create("Puppet CA: localhost", parent=root[0] if root else None, days=days), *root]


def redated(chain: Sequence[Issuer], days: Days) -> list[Issuer]:
    """The same names and keys with other dates: a CA before or after it was extended."""
    root = Issuer.create(chain[-1].name, days=days, key=chain[-1].key)
    return [*(Issuer.create(link.name, parent=root, days=days, key=link.key) for link in chain[:-1]), root]


def _subject(name: str) -> x509.Name:
    # Puppet signs names of more than the 64 characters that X.509 allows.
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name, _validate=len(name) <= 64)])


def _period(days: Days) -> tuple[datetime, datetime]:
    now = datetime.now(UTC)
    return now + timedelta(days=days[0]), now + timedelta(days=days[1])


def _builder(name: str, public_key: Any, signer: Key, days: Days, serial: int | None = None) -> x509.CertificateBuilder:
    start, end = _period(days)
    return (
        x509.CertificateBuilder()
        .subject_name(_subject(name))
        .public_key(public_key)
        # Far above the serials that the server counts out, so that the two never collide.
        .serial_number(serial or 2**40 + secrets.randbits(40))
        .not_valid_before(start)
        .not_valid_after(end)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public_key), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )


def _key_usage(*, ca: bool) -> x509.KeyUsage:
    unused = ("content_commitment", "data_encipherment", "key_agreement", "encipher_only", "decipher_only")
    return x509.KeyUsage(
        digital_signature=not ca, key_encipherment=not ca, key_cert_sign=ca, crl_sign=ca, **dict.fromkeys(unused, False)
    )


def _alt_names(name: str, others: Sequence[str]) -> x509.ExtensionType:
    return x509.SubjectAlternativeName([x509.DNSName(each) for each in dict.fromkeys([name, *others])])


def _fact_extensions(facts: Mapping[str, str] | None) -> list[x509.ExtensionType]:
    """Each value is a DER UTF8String, of fewer than 128 bytes here."""
    return [
        x509.UnrecognizedExtension(
            x509.ObjectIdentifier(TRUSTED_FACTS.get(name, name)), bytes([0x0C, len(value.encode())]) + value.encode()
        )
        for name, value in (facts or {}).items()
    ]
