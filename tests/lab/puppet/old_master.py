# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A stand-in for a Puppet 3 master, which can no longer be installed. It follows the source of 3.0.0 and 3.8.7."""

from __future__ import annotations

import json
import ssl
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding

from . import pki
from .stand_in import Answer, Call, StandInCa

SHA256_WITH_RSA = bytes.fromhex("06092a864886f70d01010b")
SHA1_WITH_RSA = bytes.fromhex("06092a864886f70d010105")


class OldMaster(StandInCa):
    """One CA tier, TLS 1.0 only, URLs under the environment, and a SHA-1 CRL that needs a client certificate."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, chain=pki.new_chain(tiers=1))

    def tls_context(self) -> ssl.SSLContext:
        return only_tls_1_0(super().tls_context())

    def write_crl(self, serials: Sequence[int], *, days: pki.Days) -> None:
        crl = self.chain[0].crl(serials, days=days)
        signed = self._with_sha1(crl.public_bytes(Encoding.DER), crl.tbs_certlist_bytes)
        draft = self.crl_file.with_suffix(".new")
        draft.write_bytes(pki.pem(x509.load_der_x509_crl(signed)))
        draft.replace(self.crl_file)

    def certify(self, name: str, request: x509.CertificateSigningRequest) -> x509.Certificate:
        """Requested extensions are copied byte for byte. Masters that began as Puppet 2 sign with SHA-1."""
        usual = self.chain[0].issue(name, request.public_key())
        extensions = [each for each in usual.extensions if each.oid != x509.SubjectAlternativeName.oid]
        builder = x509.CertificateBuilder(
            usual.issuer,
            usual.subject,
            request.public_key(),
            usual.serial_number,
            usual.not_valid_before_utc.replace(tzinfo=None),
            usual.not_valid_after_utc.replace(tzinfo=None),
            [*extensions, *request.extensions],
        )
        draft = builder.sign(self.chain[0].key, hashes.SHA256())
        signed = self._with_sha1(draft.public_bytes(Encoding.DER), draft.tbs_certificate_bytes)
        certificate = x509.load_der_x509_certificate(signed)
        (self.cadir / "signed" / f"{name}.pem").write_bytes(pki.pem(certificate))
        return certificate

    def answer(self, call: Call) -> Answer:
        environment, kind, name = [*call.path.split("/", 3), "", ""][1:4]
        if not environment.replace("_", "").isalnum():
            return 400, f"The environment must be purely alphanumeric, not '{environment}'"
        public = kind in ("certificate", "certificate_request")
        if not public and not call.client:
            return 403, f"Forbidden request: access to /{kind}/{name}"
        # 3.0 knows formats by name, and not by media type.
        wanted = "s" if public or kind == "certificate_revocation_list" else "pson"
        if call.method == "GET" and wanted not in call.headers.get("Accept", "").replace(",", " ").split():
            return 400, "No specified acceptable formats are functional on this machine"
        if call.method == "PUT" and call.headers.get("Content-Type") != ("text/plain" if public else "text/pson"):
            return 400, "Client sent a mime-type that doesn't correspond to a format we support"
        if call.method == "PUT" and not public and "desired_state" not in json.loads(call.body):
            return 400, "State  invalid; Must specify desired state of 'signed' or 'revoked'"
        prefix = "/puppet/v3" if kind in ("node", "catalog") else "/puppet-ca/v1"
        status, value = super().answer(replace(call, path=f"{prefix}/{kind}/{name}"))
        if status == 404 and call.method == "DELETE":
            return 200, '"Nothing was deleted"'
        if kind.startswith("certificate_status") and status == 200:
            value = [_old_status(each) for each in value] if isinstance(value, list) else _old_status(value)
        return {204: 200, 409: 400}.get(status, status), value

    def _sign(self, name: str) -> None:
        request = self.request(name)
        assert request
        self.certify(name, request)
        (self.cadir / "requests" / f"{name}.pem").unlink()

    def _with_sha1(self, whole: bytes, signed_part: bytes) -> bytes:
        """`cryptography` no longer signs these with SHA-1. Both OIDs, and both signatures, are equally long."""
        key = self.chain[0].key
        assert isinstance(key, rsa.RSAPrivateKey)
        signature = key.sign(signed_part.replace(SHA256_WITH_RSA, SHA1_WITH_RSA), padding.PKCS1v15(), hashes.SHA1())
        return whole.replace(SHA256_WITH_RSA, SHA1_WITH_RSA)[: -len(signature)] + signature


def only_tls_1_0(context: ssl.SSLContext) -> ssl.SSLContext:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1
    context.set_ciphers("AES128-SHA:@SECLEVEL=0")
    return context


def _old_status(status: dict[str, object]) -> dict[str, object]:
    return {field: status[field] for field in ("name", "state", "fingerprint", "fingerprints", "dns_alt_names")}
