# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A CertificateSigningRequest of the API, read into what the rules ask about."""

from __future__ import annotations

import base64
import hashlib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from ...module_utils._kubernetes.items import NODE_PREFIX, SIGNERS, Item, parse_time
from ...module_utils._node.x509 import certificates
from .._model.pki import Certificate, load_certificate

try:
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
except ImportError:
    pass  # Reported through pki.HAS_CRYPTOGRAPHY.

_KINDS = {signer: kind for kind, signer in SIGNERS.items()}


@dataclass(frozen=True)
class Content:
    """What the PKCS#10 request itself asks for."""

    problem: str | None = None
    common_names: tuple[str, ...] = ()
    organisations: tuple[str, ...] = ()
    # Each has its type in front, as in DNS:name and IP:address.
    alt_names: tuple[str, ...] = ()
    key_sha256: str | None = None


# A request is read anew with each change of its status, and checking its signature is the slow part.
@lru_cache(4096)
def read_content(pem: bytes) -> Content:
    if pem.count(b"-----BEGIN") > 1:
        return Content("it holds more than one PEM block")
    malformed = (
        x509.InvalidVersion,
        x509.DuplicateExtension,
        x509.UnsupportedGeneralNameType,
        UnsupportedAlgorithm,
    )
    try:
        # Go allows a CN of over 64 characters, about which cryptography warns.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _content(x509.load_pem_x509_csr(pem))
    except (ValueError, TypeError, KeyError, *malformed):
        return Content("it is not a readable PEM certificate request")


def _content(request: x509.CertificateSigningRequest) -> Content:
    key = request.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    alt_names: list[str] = []
    for extension in request.extensions:
        if isinstance(extension.value, x509.SubjectAlternativeName):
            alt_names += map(_alt_name, extension.value)
    return Content(
        problem=None if request.is_signature_valid else "its signature is not that of its key",
        common_names=_attributes(request.subject, x509.NameOID.COMMON_NAME),
        organisations=_attributes(request.subject, x509.NameOID.ORGANIZATION_NAME),
        alt_names=tuple(alt_names),
        key_sha256=hashlib.sha256(key).hexdigest(),
    )


def _attributes(subject: x509.Name, oid: x509.ObjectIdentifier) -> tuple[str, ...]:
    return tuple(str(attribute.value) for attribute in subject.get_attributes_for_oid(oid))


def _alt_name(name: x509.GeneralName) -> str:
    labels = {
        x509.DNSName: "DNS",
        x509.IPAddress: "IP",
        x509.RFC822Name: "email",
        x509.UniformResourceIdentifier: "URI",
    }
    if type(name) in labels:
        return f"{labels[type(name)]}:{name.value}"
    return f"other:{type(name).__name__}"


def _decoded(text: object) -> bytes:
    if not isinstance(text, str):
        return b""
    try:
        return base64.b64decode(text)
    except ValueError:
        return b""


def _conditions(status: Mapping[str, Any]) -> dict[str, str]:
    conditions = {}
    for entry in status.get("conditions") or ():
        texts = (entry.get("reason"), entry.get("message"))
        conditions[entry["type"]] = ": ".join(text for text in texts if text)
    return conditions


@dataclass(frozen=True)
class Request:
    name: str
    created: float
    version: int
    signer: str | None
    requester: str
    groups: frozenset[str]
    usages: frozenset[str]
    # This maps the type of each condition to its reason and message.
    conditions: Mapping[str, str]
    issued: bytes
    content: Content
    item: Item = field(repr=False, compare=False)

    @classmethod
    def of(cls, item: Item) -> Request:
        metadata = item.get("metadata") or {}
        spec = item.get("spec") or {}
        status = item.get("status") or {}
        version = str(metadata.get("resourceVersion", ""))
        return cls(
            name=metadata.get("name", ""),
            created=parse_time(metadata.get("creationTimestamp")),
            version=int(version) if version.isdecimal() else 0,
            signer=spec.get("signerName"),
            requester=spec.get("username", ""),
            groups=frozenset(spec.get("groups") or ()),
            usages=frozenset(spec.get("usages") or ()),
            conditions=_conditions(status),
            issued=_decoded(status.get("certificate")),
            content=read_content(_decoded(spec.get("request"))),
            item=item,
        )

    @cached_property
    def certificate(self) -> Certificate | None:
        try:
            return load_certificate(certificates(self.issued)[0])
        except ValueError:
            return None

    @property
    def addresses(self) -> list[str]:
        return [name.partition(":")[2] for name in self.content.alt_names]

    @property
    def age_order(self) -> tuple[float, int]:
        """Creation is stamped in whole seconds; within one, the version tells which came later."""
        return self.created, self.version

    @property
    def state(self) -> str:
        if "Denied" in self.conditions:
            return "denied"
        if "Failed" in self.conditions:
            return "failed"
        if self.issued:
            return "issued"
        if "Approved" in self.conditions:
            return "approved"
        return "pending"

    @property
    def kind(self) -> str:
        if self.signer in _KINDS:
            return _KINDS[self.signer]
        return "serving" if "server auth" in self.usages else "client"

    @property
    def has_kubelet_signer(self) -> bool:
        return self.signer in _KINDS

    @property
    def node(self) -> str | None:
        """The node that would get the certificate, or else the one that asked."""
        # Of several CNs, Go reads the last.
        for name in (*reversed(self.content.common_names), self.requester):
            if name.startswith(NODE_PREFIX):
                return name.removeprefix(NODE_PREFIX) or None
        return None

    @property
    def made_by_node(self) -> bool:
        return bool(self.node) and self.requester == f"{NODE_PREFIX}{self.node}"

    @property
    def concerns_kubelet(self) -> bool:
        """Network plugins also ask with a node's credential, for certificates of their own."""
        if self.has_kubelet_signer or self.signer is None:
            return True
        return any(name.startswith(NODE_PREFIX) for name in self.content.common_names)
