# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A Puppet node and its CA inside one process, for unit tests that take a repair apart step by step.

The collection's own probe, rules, plan and steps run on real files. Only the network and Ruby are faked.
"""

from __future__ import annotations

import json
import os
import shutil
import time
from collections.abc import Mapping
from email.message import Message
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pytest
from ansible import constants
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import handshake, material, x509
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.connection_problem import ConnectionProblem
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.https import Reply
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet import (
    ca_access,
    ca_life,
    quick,
    repair,
    ruby_probe,
    strict,
)
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.ca_host import CaHost
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.ca_reader import CaReader
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.ruby_script import ScriptError
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.settings import ServerSettings, read_config
from ansible_collections.nodecert.enrolment.plugins.modules import posix_examine
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509 import Certificate, load_pem_x509_certificate

from . import authority, pki
from .stand_in import Call, StandInCa

FACT_NAMES = {oid: name for name, oid in pki.TRUSTED_FACTS.items()}


class Context:
    """Stands for an SSLContext, and remembers the client's certificate."""

    def __init__(self, **options: Any) -> None:
        self.client: Certificate | None = None

    def load_cert_chain(self, cert: str, key: str, password: bytes) -> None:
        self.client = pair_of(Path(cert), Path(key))
        if not self.client:
            raise OSError("key values mismatch")


def strict_context(settings: Mapping[str, Any], ciphers: str | None) -> Context | None:
    context = Context()
    context.client = pair_of(Path(settings["hostcert"]), Path(settings["hostprivkey"]))
    return context if context.client else None


def pair_of(cert: Path, key: Path) -> Certificate | None:
    if not (cert.exists() and key.exists()):
        return None
    certificate = load_pem_x509_certificate(cert.read_bytes())
    return certificate if certificate.public_key() == pki.load_key(key.read_bytes()).public_key() else None


class World:
    def __init__(self, folder: Path, patch: pytest.MonkeyPatch) -> None:
        patch.setattr(pki, "new_key", lambda: ec.generate_private_key(ec.SECP256R1()))
        # This CA never listens.
        patch.setattr(authority, "require_sandbox", lambda: None)
        patch.setattr(authority, "free_port", lambda: 8140)
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        for module in (quick, ca_access, ca_life):
            patch.setattr(module, "Session", self._session)
        for module in (handshake, ca_access):
            patch.setattr(module, "tls_context", Context)
        patch.setattr(strict, "context", strict_context)
        for module in (ruby_probe, repair):
            patch.setattr(module, "run_script", self._ruby)
        patch.setattr(CaHost, "find", self._ca_host)
        patch.setattr(posix_examine, "read_time_service", lambda: None)
        # Nothing here has to outlast a power cut.
        patch.setattr(os, "fsync", lambda descriptor: None)
        # ansible-test forks for each test, and the plays of two forks would share their state.
        patch.setattr(constants, "DEFAULT_LOCAL_TMP", str(folder / "tmp"))
        self.patch = patch
        self.delegate_is_ca_host = False
        self.folder = folder
        self.ca = StandInCa(folder / "ca")
        self.nodes: dict[str, MemoryNode] = {}

    def node(self, name: str) -> MemoryNode:
        self.nodes[name] = MemoryNode(self, name)
        return self.nodes[name]

    def accepts(self, certificate: Certificate | None) -> bool:
        if not certificate or certificate.serial_number in self.ca.revoked_serials():
            return False
        return certificate.not_valid_after_utc.timestamp() > time.time()

    def call(self, method: str, path: str, body: bytes = b"", client: Certificate | None = None) -> Reply:
        url = urlsplit(path)
        status, value = self.ca.take(Call(method, url.path, url.query, Message(), body, client))
        content = value if isinstance(value, str) else json.dumps(value)
        return Reply(status, content.encode(), {"date": int(time.time()), "sent": time.time(), "received": time.time()})

    def lose_notes(self, *, keeps_record: bool = False) -> None:
        """Make the next run's delegate another one, as each AWX job's is. Only a report host keeps the record."""
        if not keeps_record:
            (self.folder / "report" / "changes.jsonl").unlink(missing_ok=True)
        self.patch.setenv("XDG_STATE_HOME", os.environ["XDG_STATE_HOME"] + "+")

    def _ca_host(self, puppet_config: str | None) -> CaHost | None:
        if not self.delegate_is_ca_host:
            return None
        pair, cadir, folder = str(self.ca.folder / "server.pem"), str(self.ca.cadir), str(self.ca.folder)
        return CaHost(ServerSettings("localhost", pair, pair, cadir, f"{cadir}/signed", folder, folder, 8140))

    def _session(self, host: str, port: int, context: Context, **options: Any) -> Session:
        return Session(self, context)

    def _ruby(self, ruby: str, script: str, order: Mapping[str, Any], *, seconds: float) -> dict[str, Any]:
        node = self.nodes[Path(order["launch"]["command_line"]["config"]).parent.name]
        return getattr(node, f"ruby_{order['command']}")(order)


class Session:
    host, port, address, proxy, protocol = "localhost", 8140, "localhost:8140", None, "TLSv1.3"
    timeout = 1

    def __init__(self, world: World, context: Context) -> None:
        self._world, self._client = world, context.client
        self.chain = x509.certificates((world.ca.folder / "server.pem").read_bytes())

    def request(self, method: str, path: str, headers: Any, body: bytes = b"", *, limit: int = 0) -> Reply:
        if self._client and not self._world.accepts(self._client):
            raise ConnectionProblem("tls_hello", "alert", "certificate unknown")
        return self._world.call(method, path, body, self._client)

    def close(self) -> None:
        pass


class MemoryNode:
    """`host` is its name in the inventory, and its first certname."""

    def __init__(self, world: World, host: str) -> None:
        self.world, self.host = world, host
        self.folder = world.folder / host
        self.has_password = False
        self.asks_for: dict[str, str] = {}
        self.rename(host)

    def rename(self, name: str) -> None:
        self.name = name
        self.key_file = self.folder / f"ssl/private_keys/{name}.pem"
        self.cert_file = self.folder / f"ssl/certs/{name}.pem"
        for path in (self.key_file, self.cert_file):
            path.parent.mkdir(parents=True, exist_ok=True)
        folders = f"ssldir = {self.folder}/ssl\nvardir = {self.folder}/var\npublicdir = {self.folder}/var"
        (self.folder / "puppet.conf").write_text(f"certname = {name}\nserver = localhost\n{folders}\n")

    def enrol(self, **options: Any) -> Certificate:
        key, ca = pki.new_key(), self.world.ca
        certificate = ca.sign_key(self.name, key.public_key(), **options)
        self.key_file.write_bytes(pki.pem(key))
        self.cert_file.write_bytes(pki.pem(certificate))
        (self.folder / "ssl/certs/ca.pem").write_bytes(ca.bundle_file.read_bytes())
        (self.folder / "ssl/crl.pem").write_bytes(ca.crl_file.read_bytes())
        return certificate

    def rebuild(self) -> None:
        shutil.rmtree(self.folder)
        self.rename(self.name)

    @property
    def is_unfinished(self) -> bool:
        manifests = self.folder.glob("nodecert-quarantine/*/manifest.json")
        return any(not json.loads(path.read_text())["finished"] for path in manifests)

    @property
    def certificate(self) -> Certificate | None:
        return pair_of(self.cert_file, self.key_file)

    @property
    def works(self) -> bool:
        return self.world.accepts(self.certificate)

    def wake(self) -> None:
        """Do what the agent does without a certificate: make a key, ask, and fetch what the CA has for that key."""
        if self.cert_file.exists():
            return
        if not self.key_file.exists():
            self.key_file.write_bytes(pki.pem(pki.new_key()))
        key = pki.load_key(self.key_file.read_bytes())
        self._submit(pki.pem(pki.new_request(self.name, key, facts=self.asks_for)))
        held = self.world.ca.certificate(self.name)
        if held and held.public_key() == key.public_key():
            self.cert_file.write_bytes(pki.pem(held))

    def ruby_ask(self, order: Mapping[str, Any]) -> dict[str, Any]:
        evidence = quick.read_files(read_config(str(self.folder / "puppet.conf"), {}))
        files = (self.key_file, self.cert_file)
        state = "not_tried"
        if all(path.exists() for path in files):
            state = "works" if self.works else "fails"
        return {
            **evidence,
            **self._ask_server(evidence),
            "agent": {"state": state, "message": "certificate unknown", "unusable": {}},
            "extension_requests": {
                "state": "ok",
                "problem": None,
                "extensions": {pki.TRUSTED_FACTS[name]: value for name, value in self.asks_for.items()},
                "has_custom_attributes": self.has_password,
            },
            "digests": {str(path): x509.sha256(path.read_bytes()) if path.exists() else None for path in files},
        }

    def _ask_server(self, files: Mapping[str, Any]) -> dict[str, Any]:
        credential = (str(self.cert_file), str(self.key_file), None)
        has_pair = self.cert_file.exists() and self.key_file.exists()
        dial: Any = partial(Session, self.world)
        seen, ca = handshake.attempt(dial, CaReader, credential if has_pair else None)
        assert ca
        held = ca.certificate(self.name)
        serials = [each["serial"] for each in material.summaries(files["cert"], files["bundle"], seen, held)]
        record = {"certificate": held, "request": ca.request(self.name), "crl": ca.crl(serials)}
        proof = None
        if seen["client_certificate"] == "accepted":
            proof = ca.session.request("GET", f"/puppet/v3/node/{self.name}", {}).status
        authority = {"time": ca.time, "bundle": ca.bundle, "is_ruby_master": False, **record}
        return {"ca_handshake": seen, "authority": authority, "proof": proof}

    def ruby_prepare(self, order: Mapping[str, Any]) -> dict[str, Any]:
        if not order["identity"]:
            return {"keep": {}, "sizes": {}, "result": {"changed": False}}
        key = pki.new_key()
        facts = {FACT_NAMES[oid]: value for oid, value in order["identity"]["extensions"].items()}
        request = pki.pem(pki.new_request(self.name, key, facts=facts)).decode()
        result = {
            "changed": True,
            "quarantine": order["quarantine"],
            "key_sha256": x509.request_summary(request.encode())["key_sha256"],
            "request": request if order["hand_over"] else None,
        }
        return {"keep": {"new-key.pem": pki.pem(key).decode(), "request.pem": request}, "sizes": {}, "result": result}

    def ruby_submit(self, order: Mapping[str, Any]) -> dict[str, Any]:
        if self._submit(Path(order["quarantine"], "request.pem").read_bytes()).status != 200:
            raise ScriptError("The CA refused the request.")
        return {}

    def ruby_prove(self, order: Mapping[str, Any]) -> dict[str, Any]:
        staged = {file["setting"]: Path(order["quarantine"], file["staged"]) for file in order["files"]}
        for name, content in (("localcacert", order["bundle"]), ("hostcrl", self.world.ca.crl_file.read_text())):
            if name in staged:
                staged[name].write_text(content)
        pair = pair_of(staged.get("hostcert", self.cert_file), staged.get("hostprivkey", self.key_file))
        if not self.world.accepts(pair):
            raise ScriptError("The agent does not work with these files.")
        return {}

    def _submit(self, request: bytes) -> Reply:
        return self.world.call("PUT", f"/puppet-ca/v1/certificate_request/{self.name}", request)
