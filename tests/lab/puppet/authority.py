# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the real Puppet CA and its stand-in share: a folder in Puppet's layout, and an admin's calls."""

from __future__ import annotations

import http.client
import json
import ssl
from functools import cached_property
from pathlib import Path
from typing import Any

from cryptography import x509

from ..processes import LabError, free_port, require_sandbox
from . import pki

ADMIN_NAME = "lab-admin"


class Authority:
    def __init__(self, folder: Path, *, port: int | None = None) -> None:
        require_sandbox()
        self.folder = folder
        self.port = port or free_port()
        self.cadir = folder / "ca"
        self.bundle_file = self.cadir / "ca_crt.pem"
        self.crl_file = self.cadir / "ca_crl.pem"
        self.admin_cert_file = folder / "admin.pem"
        self.admin_key_file = folder / "admin.key"

    @property
    def url(self) -> str:
        return f"https://localhost:{self.port}"

    @property
    def variables(self) -> dict[str, Any]:
        return {
            "nodecert_puppet_ca_url": self.url,
            "nodecert_puppet_ca_bundle": str(self.bundle_file),
            "nodecert_puppet_ca_cert": str(self.admin_cert_file),
            "nodecert_puppet_ca_key": str(self.admin_key_file),
        }

    @cached_property
    def chain(self) -> list[pki.Issuer]:
        """The CA's certificates with their keys, the signing one first."""
        certificates = x509.load_pem_x509_certificates(self.bundle_file.read_bytes())
        return [
            pki.Issuer(certificate, pki.load_key((self.cadir / name).read_bytes()))
            for certificate, name in zip(certificates, ("ca_key.pem", "root_key.pem"), strict=False)
        ]

    def issue(self, name: str, key: pki.Key, **options: Any) -> x509.Certificate:
        """Sign with the CA's key, past its policy, and file the certificate as the CA would."""
        certificate = self.chain[0].issue(name, key.public_key(), **options)
        (self.cadir / "signed" / f"{name}.pem").write_bytes(pki.pem(certificate))
        return certificate

    def certificate(self, name: str) -> x509.Certificate | None:
        path = self.cadir / "signed" / f"{name}.pem"
        return x509.load_pem_x509_certificate(path.read_bytes()) if path.exists() else None

    def request(self, name: str) -> x509.CertificateSigningRequest | None:
        path = self.cadir / "requests" / f"{name}.pem"
        return x509.load_pem_x509_csr(path.read_bytes()) if path.exists() else None

    def revoked_serials(self) -> set[int]:
        return {entry.serial_number for entry in pki.load_crls(self.crl_file.read_bytes())[0]}

    def submit(self, name: str, request: x509.CertificateSigningRequest) -> None:
        self._expect(200, "PUT", f"certificate_request/{name}", pki.pem(request))

    def sign(self, name: str) -> None:
        self._expect(204, "PUT", f"certificate_status/{name}", {"desired_state": "signed"})

    def revoke(self, name: str) -> None:
        self._expect(204, "PUT", f"certificate_status/{name}", {"desired_state": "revoked"})

    def delete(self, name: str) -> None:
        self._expect(204, "DELETE", f"certificate_status/{name}")

    def call(self, method: str, path: str, body: bytes | dict[str, Any] | None = None) -> tuple[int, bytes]:
        """One request under /puppet-ca/v1/, as the admin."""
        context = ssl.create_default_context(cafile=self.bundle_file)
        context.load_cert_chain(self.admin_cert_file, self.admin_key_file)
        kind = "application/json" if isinstance(body, dict) else "text/plain"
        content = json.dumps(body).encode() if isinstance(body, dict) else body
        connection = http.client.HTTPSConnection("localhost", self.port, context=context, timeout=120)
        try:
            connection.request(method, f"/puppet-ca/v1/{path}", content, {"Content-Type": kind, "Accept": "*/*"})
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def _expect(self, wanted: int, method: str, path: str, body: bytes | dict[str, Any] | None = None) -> None:
        status, answer = self.call(method, path, body)
        if status != wanted:
            raise LabError(f"{method} {path} answered {status}: {answer.decode(errors='replace')}")

    def _create_admin(self) -> None:
        key = pki.new_key()
        self.admin_key_file.write_bytes(pki.pem(key))
        self.admin_cert_file.write_bytes(pki.pem(self.issue(ADMIN_NAME, key, facts={"pp_cli_auth": "true"})))
