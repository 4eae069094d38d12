# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Certificates and CRLs as the rules see them, and the checking of their signatures."""

from __future__ import annotations

import base64
import ipaddress
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import Any, TypedDict

from ...module_utils._node.evidence import CrlSummary
from ...module_utils._node.x509 import certificate_summary
from ...module_utils._puppet.extensions import name_of, trusted_facts

try:
    from cryptography import x509
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, utils
except ImportError:
    HAS_CRYPTOGRAPHY = False
else:
    HAS_CRYPTOGRAPHY = True

DAY = 86400
SHORTEST_RSA_KEY = 2048
# These are MD5 with RSA, SHA-1 with RSA, and SHA-1 with ECDSA.
_WEAK_SIGNATURES = ("1.2.840.113549.1.1.4", "1.2.840.113549.1.1.5", "1.2.840.10045.4.1")
_BASIC_CONSTRAINTS = "2.5.29.19"
_DER_TRUE = "\x01\x01"
_MAX_DEPTH = 8
# Caching pays because nodes share their CA's certificates, and many rules ask the same question.
_CACHED = 256
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def iso(moment: float) -> str:
    return (_EPOCH + timedelta(seconds=int(moment))).strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds_of(moment: str) -> int:
    """The reverse of `iso`. It raises ValueError for any other text."""
    return int(datetime.fromisoformat(moment.replace("Z", "+00:00")).timestamp())


def shown_serial(serial: str) -> str:
    """Return a serial for a message. Puppet's own tools print theirs in decimal, so ours shows its base."""
    return f"0x{serial}"


def shown_facts(extensions: Mapping[str, str]) -> dict[str, str]:
    """Return the trusted facts by their short names, with the pre-shared key hidden."""
    facts = {name_of(oid): value for oid, value in trusted_facts(extensions).items()}
    if "pp_preshared_key" in facts:
        facts["pp_preshared_key"] = "(hidden)"
    return facts


class RecordedCertificate(TypedDict):
    """What the record of changes says of a certificate."""

    serial: str
    fingerprint: str
    key_sha256: str
    not_after: str
    alt_names: list[str]
    trusted_facts: dict[str, str]


class DescribedCertificate(RecordedCertificate):
    """What the report says of it."""

    subject: str
    issuer: str
    not_before: str
    key_type: str


@dataclass(frozen=True)
class Certificate:
    """Two certificates are equal when their bytes are."""

    fingerprint: str
    encoded: str = field(compare=False, repr=False)
    parsed: x509.Certificate = field(compare=False, repr=False)
    name: str | None = field(compare=False)
    subject: str = field(compare=False)
    issuer: str = field(compare=False)
    serial: str = field(compare=False)
    not_before: int = field(compare=False)
    not_after: int = field(compare=False)
    key_sha256: str = field(compare=False)
    alt_names: Sequence[str] = field(compare=False)
    extensions: Mapping[str, str] = field(compare=False, repr=False)

    @property
    def is_root(self) -> bool:
        return self.subject == self.issuer and _has_signed(self, self)

    @property
    def key_type(self) -> str:
        """The kind and size of the key, such as `rsa-4096` or `ec-secp256r1`."""
        try:
            key = self.parsed.public_key()
        except (UnsupportedAlgorithm, ValueError):
            return "unknown"
        if isinstance(key, rsa.RSAPublicKey):
            return f"rsa-{key.key_size}"
        if isinstance(key, ec.EllipticCurvePublicKey):
            return f"ec-{key.curve.name}"
        return type(key).__name__.removesuffix("PublicKey").lower()

    @property
    def weakness(self) -> str | None:
        """Why OpenSSL refuses it at security level 2, the default of today's distributions."""
        if not self.weakness_of_key and self.parsed.signature_algorithm_oid.dotted_string in _WEAK_SIGNATURES:
            return "it is signed with MD5 or SHA-1"
        return self.weakness_of_key

    @property
    def weakness_of_key(self) -> str | None:
        kind, dummy, size = self.key_type.partition("-")
        if kind == "rsa" and int(size) < SHORTEST_RSA_KEY:
            return f"its RSA key has only {size} bits"
        return None

    @property
    def is_for_clients(self) -> bool:
        return self.permits(x509.ExtendedKeyUsageOID.CLIENT_AUTH.dotted_string)

    def permits(self, *oids: str) -> bool:
        """Whether it may be used for one of these purposes. A certificate that lists none serves every one."""
        try:
            purposes = self.parsed.extensions.get_extension_for_class(x509.ExtendedKeyUsage).value
        except (x509.ExtensionNotFound, ValueError, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
            return True
        return any(purpose.dotted_string in oids for purpose in purposes)

    def is_valid_at(self, moment: float) -> bool:
        return self.not_before <= moment <= self.not_after

    @property
    def host_names(self) -> list[str]:
        """The names that it may serve. The common name counts only without a DNS alt name."""
        names = []
        has_dns_name = any(alt_name.startswith("DNS:") for alt_name in self.alt_names)
        if self.name and not has_dns_name:
            names.append(self.name)
        for alt_name in self.alt_names:
            if alt_name.startswith(("DNS:", "IP:")):
                names.append(alt_name.partition(":")[2])
        return names

    def serves(self, host: str) -> bool:
        exact = address_key(host)
        wildcard = "*." + exact.partition(".")[2]
        return any(address_key(name) in (exact, wildcard) for name in self.host_names)

    def describe(self) -> DescribedCertificate:
        return {
            "subject": self.subject,
            "issuer": self.issuer,
            "serial": self.serial,
            "not_before": iso(self.not_before),
            "not_after": iso(self.not_after),
            "key_sha256": self.key_sha256,
            "fingerprint": self.fingerprint,
            "key_type": self.key_type,
            "alt_names": list(self.alt_names),
            "trusted_facts": shown_facts(self.extensions),
        }


@dataclass(frozen=True)
class Crl:
    """A probe's summary of a CRL. `revoked` holds only the serials that the probe asked about."""

    issuer: str
    this_update: int
    next_update: int | None
    revoked: frozenset[str]
    digest_algorithm: str | None
    digest: str | None
    signature: str
    # When each of those serials was revoked.
    revoked_at: Mapping[str, int] = field(default_factory=dict, compare=False)

    @classmethod
    def load(cls, summary: CrlSummary) -> Crl:
        dates = {serial: int(date) for serial, date in summary.get("revoked_at", {}).items()}
        # This raises for a date that no report could show.
        list(map(iso, dates.values()))
        return cls(
            issuer=summary["issuer"],
            this_update=summary["this_update"],
            next_update=summary["next_update"],
            revoked=frozenset(summary["revoked"]),
            digest_algorithm=summary["digest_algorithm"],
            digest=summary["digest"],
            signature=summary["signature"],
            revoked_at=dates,
        )

    def is_from(self, issuer: Certificate) -> bool:
        if self.digest_algorithm and self.digest:
            return _verifies_digest(issuer, self.digest_algorithm, self.digest, self.signature)
        # A signature scheme that the node cannot digest leaves only the name to go by.
        return base64.b64decode(self.issuer) == issuer.parsed.subject.public_bytes()

    def has_expired(self, now: float) -> bool:
        return self.next_update is not None and self.next_update < now


@lru_cache(_CACHED)
def load_certificate(encoded: str) -> Certificate:
    """Load a certificate from base64 DER, or raise ValueError."""
    summary = certificate_summary(encoded)
    # Puppet signs names of over 64 characters, about which cryptography warns.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            parsed = x509.load_der_x509_certificate(base64.b64decode(encoded))
            subject = parsed.subject.rfc4514_string()
            summary["issuer"] = parsed.issuer.rfc4514_string()
        except (x509.InvalidVersion, TypeError, KeyError) as error:
            raise ValueError("it is not a valid certificate") from error
    return Certificate(encoded=encoded, parsed=parsed, subject=subject, **summary)


def load_certificates(encoded: Iterable[str] | None) -> tuple[Certificate, ...]:
    return tuple(map(load_certificate, encoded or ()))


def issuers_of(
    leaf: Certificate,
    trusted: Sequence[Certificate],
    links: Sequence[Certificate] = (),
    *,
    needs_root: bool = True,
) -> tuple[Certificate, ...] | None:
    """Return the chain above the leaf, up to a root in `trusted`, or None if there is none.

    `links` are untrusted intermediates that may complete the chain. Dates are not checked.
    OpenSSL needs a root, whereas Go ends a chain at any certificate that it trusts.
    """
    return _issuers_of(leaf, tuple(trusted), tuple(links), needs_root)


@lru_cache(_CACHED)
def _issuers_of(
    leaf: Certificate,
    trusted: tuple[Certificate, ...],
    links: tuple[Certificate, ...],
    needs_root: bool,
) -> tuple[Certificate, ...] | None:
    # Of two certificates for one key, OpenSSL too takes the one that is still valid.
    candidates = sorted(trusted, key=lambda each: -each.not_after)
    candidates += [link for link in links if not link.is_root]
    chain: list[Certificate] = []
    child = leaf
    while len(chain) < _MAX_DEPTH:
        parent = _parent_of(child, candidates, chain)
        if parent is None:
            return None
        chain.append(parent)
        if parent.is_root:
            return tuple(chain)
        if not needs_root and parent in trusted:
            return tuple(chain)
        child = parent
    return None


def _parent_of(
    child: Certificate,
    candidates: Sequence[Certificate],
    used: Sequence[Certificate],
) -> Certificate | None:
    for candidate in candidates:
        if candidate not in used and _has_signed(candidate, child):
            return candidate
    return None


def crl_of(issuer: Certificate, crls: Iterable[Crl]) -> Crl | None:
    """Return the newest of the CRLs that this issuer has signed."""
    signed = [crl for crl in crls if crl.is_from(issuer)]
    return max(signed, key=lambda crl: crl.this_update, default=None)


def is_ip_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def address_key(name: str) -> str:
    """Addresses compare as addresses, and DNS names without case or trailing dot."""
    try:
        return str(ipaddress.ip_address(name))
    except ValueError:
        return name.lower().rstrip(".")


@lru_cache(_CACHED)
def _has_signed(issuer: Certificate, child: Certificate) -> bool:
    if issuer.subject != child.issuer:
        return False
    if issuer != child and not _may_sign(issuer):
        return False
    # cryptography's verify_directly_issued_by would refuse the SHA-1 of old CAs.
    try:
        key: Any = issuer.parsed.public_key()
        signed = child.parsed
        signature, data = signed.signature, signed.tbs_certificate_bytes
        algorithm: Any = signed.signature_hash_algorithm
        if isinstance(key, rsa.RSAPublicKey):
            scheme: Any = signed.signature_algorithm_parameters or padding.PKCS1v15()
            key.verify(signature, data, scheme, algorithm)
        elif isinstance(key, ec.EllipticCurvePublicKey):
            key.verify(signature, data, ec.ECDSA(algorithm))
        else:
            key.verify(signature, data)
    except (InvalidSignature, UnsupportedAlgorithm, ValueError, TypeError):
        return False
    return True


@lru_cache(_CACHED)
def _may_sign(issuer: Certificate) -> bool:
    try:
        return issuer.parsed.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
    except x509.ExtensionNotFound:
        return issuer.subject == issuer.issuer
    except (ValueError, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
        # cryptography refuses other extensions of old CAs that OpenSSL accepts, so read the bytes.
        return _DER_TRUE in issuer.extensions.get(_BASIC_CONSTRAINTS, "")


@lru_cache(_CACHED)
def _verifies_digest(issuer: Certificate, algorithm: str, digest: str, signature: str) -> bool:
    hashed = utils.Prehashed(getattr(hashes, algorithm.upper())())
    try:
        key = issuer.parsed.public_key()
        if isinstance(key, rsa.RSAPublicKey):
            key.verify(base64.b64decode(signature), bytes.fromhex(digest), padding.PKCS1v15(), hashed)
        elif isinstance(key, ec.EllipticCurvePublicKey):
            key.verify(base64.b64decode(signature), bytes.fromhex(digest), ec.ECDSA(hashed))
        else:
            return False
    except (InvalidSignature, UnsupportedAlgorithm, ValueError):
        return False
    return True
