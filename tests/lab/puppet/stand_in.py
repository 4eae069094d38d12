# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A stand-in for Puppet Server, for CAs that are broken or that a test must steer. It starts at once."""

from __future__ import annotations

import json
import socket
import ssl
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from email.message import Message
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from . import pki
from .authority import Authority
from .listeners import Listener

BAD_ENVIRONMENT = "The environment must be purely alphanumeric"
NO_FORMAT = "Server Error: Facts but no fact format provided for"
NO_PLUGINS = {
    "path": "/",
    "relative_path": ".",
    "type": "directory",
    "links": "follow",
    "owner": 0,
    "group": 0,
    "mode": 0o755,
    "checksum": {"type": "ctime", "value": "{ctime}0"},
}


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    query: str
    headers: Message
    body: bytes
    client: x509.Certificate | None

    @property
    def cannot_compile(self) -> bool:
        """Whether it asks for a catalog with facts that have no format, which only shows whether it may ask."""
        return "/catalog/" in self.path and "facts=" in self.query and "facts_format=" not in self.query


# A status, and text or a value to send as JSON.
Answer = tuple[int, Any]


class StandInCa(Authority):
    """A context manager. It answers as Puppet Server 7 with the packaged auth.conf does, and serves empty catalogs.

    `calls` lists what was asked, and `access_checks` instead the requests for a catalog that cannot be compiled.
    `intercept` sees each call first, and answers instead unless it returns None.
    """

    def __init__(
        self,
        folder: Path,
        *,
        chain: Sequence[pki.Issuer] | None = None,
        server_name: str = "localhost",
        server_days: pki.Days = pki.USUAL_LIFE,
        crl_days: pki.Days = pki.USUAL_LIFE,
        autosign: bool = False,
    ) -> None:
        super().__init__(folder)
        self.chain = list(chain or pki.new_chain())
        self.autosign = autosign
        self.clock_offset = 0
        # OpenSSL's cipher list, where the usual one will not do, and the CAs whose clients are let in beside its own.
        self.ciphers: str | None = None
        self.other_cas: list[pki.Issuer] = []
        self.calls: list[Call] = []
        self.access_checks: list[Call] = []
        self.issued: list[x509.Certificate] = []
        self.intercept: Callable[[Call], Answer | None] = lambda call: None
        self._lock = threading.Lock()
        for name in ("signed", "requests"):
            (self.cadir / name).mkdir(parents=True)
        self.bundle_file.write_bytes(pki.pem(*(link.certificate for link in self.chain)))
        self.write_crl((), days=crl_days)
        self.serve_with(name=server_name, days=server_days)
        self._create_admin()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *details: object) -> None:
        self.stop()

    def start(self) -> None:
        self._listener = Listener(self._converse, port=self.port)

    def stop(self) -> None:
        self._listener.stop()

    def write_crl(self, serials: Sequence[int], *, days: pki.Days) -> None:
        draft = self.crl_file.with_suffix(".new")
        draft.write_bytes(pki.pem(self.chain[0].crl(serials, days=days), *(link.crl() for link in self.chain[1:])))
        draft.replace(self.crl_file)

    def serve_with(self, key: pki.Key | None = None, *, name: str = "localhost", **options: Any) -> None:
        """Change the server's own certificate. The options are those of Issuer.issue."""
        key = key or pki.new_key()
        (self.folder / "server.pem").write_bytes(pki.pem(self.issue(name, key, **options), key))

    def trust_also(self, issuer: pki.Issuer) -> None:
        self.other_cas.append(issuer)
        parts = [part for each in self.other_cas for part in (each.certificate, each.crl())]
        (self.folder / "other-cas.pem").write_bytes(pki.pem(*parts))

    def tls_context(self) -> ssl.SSLContext:
        """Made for each connection, so that it has the CRL of that moment."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        if self.ciphers:
            context.set_ciphers(self.ciphers)
        context.load_cert_chain(self.folder / "server.pem")
        if self.other_cas:
            context.load_verify_locations(self.folder / "other-cas.pem")
        context.load_verify_locations(self.bundle_file)
        context.load_verify_locations(self.crl_file)
        context.verify_mode = ssl.CERT_OPTIONAL
        context.verify_flags = ssl.VERIFY_CRL_CHECK_LEAF
        return context

    def answer(self, call: Call) -> Answer:
        forbidden = 403, f"Forbidden request: {call.path} (method :{call.method.lower()})."
        admin = call.client is not None and pki.trusted_facts(call.client).get("pp_cli_auth") == "true"
        match [call.method, *call.path.strip("/").split("/")]:
            case ["GET", "status", "v1", "simple", *_]:
                return 200, "running"
            case ["GET", "puppet-ca", "v1", "certificate", "ca"]:
                return 200, self.bundle_file.read_text()
            case ["GET", "puppet-ca", "v1", "certificate_revocation_list", "ca"]:
                return 200, self.crl_file.read_text()
            case ["GET", "puppet-ca", "v1", "certificate" | "certificate_request" as kind, name]:
                found = self.certificate(name) if kind == "certificate" else self.request(name)
                return (200, pki.pem(found).decode()) if found else (404, f"Could not find {kind} {name}")
            case ["PUT", "puppet-ca", "v1", "certificate_request", name]:
                return self._accept(name, call.body)
            case ["GET", "puppet-ca", "v1", "certificate_statuses", _] if admin:
                statuses = [self._status(name) for name in sorted({path.stem for path in self.cadir.glob("*/*.pem")})]
                return 200, [each for each in statuses if each and call.query in ("", f"state={each['state']}")]
            case [_, "puppet-ca", "v1", "certificate_status", name] if admin:
                return self._administer(name, call)
            case ["GET", "puppet", "v3", "file_metadatas", *_] if call.client:
                return 200, [NO_PLUGINS]
            case [_, "puppet", "v3", "node" | "catalog", name] if call.client:
                own = [attribute.value for attribute in call.client.subject] == [name]
                if own and call.cannot_compile:
                    return (400, BAD_ENVIRONMENT) if call.body else (500, {"message": f"{NO_FORMAT} {name}"})
                return (200, {"name": name, "environment": "production", "version": 1}) if own else forbidden
        return forbidden

    def _accept(self, name: str, body: bytes) -> Answer:
        if status := self._status(name):
            return 400, f"{name} already has a {status['state']} certificate; ignoring certificate request"
        (self.cadir / "requests" / f"{name}.pem").write_bytes(body)
        if self.autosign:
            self._sign(name)
        return 200, ""

    def _administer(self, name: str, call: Call) -> Answer:
        status = self._status(name)
        if not status:
            return 404, "Resource not found."
        if call.method == "GET":
            return 200, status
        if call.method == "DELETE":
            for path in self.cadir.glob(f"*/{name}.pem"):
                path.unlink()
        elif "desired_state" not in json.loads(call.body):
            return 400, 'Missing required parameter "desired_state"'
        elif json.loads(call.body)["desired_state"] == "signed":
            if status["state"] != "requested":
                return 409, f"Cannot sign certificate for host {name} without a certificate request"
            self._sign(name)
        elif status["state"] == "requested":
            return 409, f"Cannot revoke certificate for host {name} without a signed certificate"
        else:
            self.write_crl([*self.revoked_serials(), status["serial_number"]], days=(-1 / 86400, 5 * 365))
        return 204, ""

    def sign_key(self, name: str, public_key: Any, **options: Any) -> x509.Certificate:
        """Issue under the next serial, and enter that in the inventory, as the server does."""
        certificate = self.chain[0].issue(name, public_key, serial=len(self.issued) + 1, **options)
        self.issued.append(certificate)
        (self.cadir / "signed" / f"{name}.pem").write_bytes(pki.pem(certificate))
        (self.cadir / "serial").write_text(f"{len(self.issued) + 1:04X}")
        dates = (certificate.not_valid_before_utc, certificate.not_valid_after_utc)
        row = [f"0x{certificate.serial_number:04X}", *(f"{date:%Y-%m-%dT%H:%M:%S}UTC" for date in dates), f"/CN={name}"]
        with (self.cadir / "inventory.txt").open("a") as inventory:
            print(*row, file=inventory)
        return certificate

    def _sign(self, name: str) -> None:
        request = self.request(name)
        assert request
        alt_names = sorted(pki.dns_names(request))
        self.sign_key(name, request.public_key(), facts=pki.trusted_facts(request), alt_names=alt_names)
        (self.cadir / "requests" / f"{name}.pem").unlink()

    def _status(self, name: str) -> dict[str, Any] | None:
        record = self.certificate(name) or self.request(name)
        if not record:
            return None
        digest = hashes.Hash(hashes.SHA256())
        digest.update(record.public_bytes(serialization.Encoding.DER))
        fingerprint = digest.finalize().hex(":").upper()
        alt_names = [f"DNS:{each}" for each in sorted(pki.dns_names(record))]
        status: dict[str, Any] = {
            "name": name,
            "state": "requested",
            "fingerprint": fingerprint,
            "fingerprints": {"SHA256": fingerprint, "default": fingerprint},
            "dns_alt_names": alt_names,
            "subject_alt_names": alt_names,
            "authorization_extensions": {},
        }
        if isinstance(record, x509.Certificate):
            status.update(
                state="revoked" if record.serial_number in self.revoked_serials() else "signed",
                serial_number=record.serial_number,
                not_before=f"{record.not_valid_before_utc:%Y-%m-%dT%H:%M:%S}UTC",
                not_after=f"{record.not_valid_after_utc:%Y-%m-%dT%H:%M:%S}UTC",
            )
        return status

    def _converse(self, client: socket.socket) -> None:
        with self.tls_context().wrap_socket(client, server_side=True) as secured:
            _Exchange(secured, ("127.0.0.1", 0), self)  # type: ignore[arg-type]

    def take(self, call: Call) -> Answer:
        (self.access_checks if call.cannot_compile else self.calls).append(call)
        if answer := self.intercept(call):
            return answer
        with self._lock:
            return self.answer(call)


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1
    server: Any

    def respond(self) -> None:
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        presented = self.connection.getpeercert(binary_form=True)
        client = x509.load_der_x509_certificate(presented) if presented else None
        status, value = self.server.take(Call(self.command, unquote(url.path), url.query, self.headers, body, client))
        content = (value if isinstance(value, str) else json.dumps(value)).encode()
        self.send_response_only(status)
        self.send_header("Date", formatdate(time.time() + self.server.clock_offset, usegmt=True))
        self.send_header("X-Puppet-Version", "7.23.0")
        self.send_header("Content-Type", "text/plain" if isinstance(value, str) else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_DELETE = respond
