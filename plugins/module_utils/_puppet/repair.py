# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The node's part in a Puppet repair. The controller has decided what to do; each method is one step."""

from __future__ import annotations

import os
import ssl
import time
from contextlib import closing, suppress
from typing import Any, Mapping
from urllib.parse import quote

from .._node import journal, material, pem, x509
from .._node.files import CRL_LIMIT
from .._node.folders import Content, RepairError
from .._node.https import Session, tls_context
from .._node.quarantine import Quarantine
from . import locks
from .ca_reader import CaReader
from .new_request import make_key_and_request
from .settings import AgentConfig
from .submission import try_to_submit

_REQUEST = "request.pem"
_FILES = ("hostprivkey", "hostcert", "localcacert", "hostcrl")
_CRL_CHECKS = {"chain": ssl.VERIFY_CRL_CHECK_CHAIN, "leaf": ssl.VERIFY_CRL_CHECK_LEAF, "false": ssl.VERIFY_DEFAULT}


def require_unchanged(config: AgentConfig, params: Mapping[str, Any]) -> None:
    """Wait for a running agent, then make sure that the plan is still about these files."""
    settings = config.evidence["settings"]
    lock = locks.await_agent(settings, params["lock_timeout"])
    if lock:
        raise RepairError(f"An agent run still holds {lock} after {params['lock_timeout']} s.", hold="agent_busy")
    certificates = material.summaries(material.certificate_file(settings["hostcert"]))
    found = {
        "key_sha256": _key_sha256(settings),
        "fingerprint": certificates[0]["fingerprint"] if certificates else None,
    }
    if found != params["expected"]:
        raise RepairError("The node's key or certificate changed after it was examined.", hold="plan_changed")


class Repair:
    def __init__(self, config: AgentConfig, store: Quarantine, params: Mapping[str, Any]) -> None:
        self._config, self._store, self._params = config, store, params
        self._settings = config.evidence["settings"]
        self._name = self._settings["certname"]

    def quarantine(self) -> dict[str, Any]:
        """Do all that can fail on the node while the CA is still untouched."""
        settings, identity, hand_over = self._settings, self._params["identity"], self._params["hand_over"]
        with closing(self._session("ca", tls_context(trusted=self._params["bundle"]))) as session:
            ca = CaReader(session)
        if ca.bundle["state"] in ("failed", "missing"):
            raise RepairError(f"{session.address} is no use as a CA: {ca.bundle['problem']}.")
        key = request = b""
        if identity:
            key, request = make_key_and_request(
                self._config.evidence, identity, bare_facts=ca.dialect.bare_facts, public=hand_over
            )
        modes = {settings["ssldir"]: 0o771, os.path.join(settings["ssldir"], "private_keys"): 0o750}
        self._store.require_room([settings[name] for name in _FILES], modes)
        if self._params["certificate"]:
            self._store.keep(journal.PREVIOUS_CERTIFICATE, self._params["certificate"].encode())
        if not identity:
            return {"changed": False}
        self._store.keep(_REQUEST, request)
        # The new key goes in at once, so that an agent which wakes up does not make a third.
        gone = dict.fromkeys(settings[name] for name in ("hostcert", "hostcsr", "hostpubkey"))
        result = self._replace({**gone, settings["hostprivkey"]: Content(key, 0o640)})
        handed = request.decode() if hand_over else None
        return {**result, "key_sha256": x509.request_summary(request)["key_sha256"], "request": handed}

    def request(self) -> dict[str, Any]:
        request = self._store.kept(_REQUEST)
        with closing(self._session("ca", tls_context(trusted=self._params["bundle"]))) as session:
            refusal = try_to_submit(CaReader(session), self._name, request)
        if refusal:
            raise RepairError(refusal)
        return {"changed": True}

    def fetch(self) -> dict[str, Any]:
        certificate = self._params["certificate"].encode()
        fits = x509.certificate_summary(x509.certificates(certificate)[0])["key_sha256"]
        if _key_sha256(self._settings) not in (fits, None):
            raise RepairError(f"{self._settings['hostprivkey']} is no longer the key that the certificate is for.")
        return self._replace({self._settings["hostcert"]: Content(certificate), self._settings["hostcsr"]: None})

    def install_trust(self) -> dict[str, Any]:
        changes: dict[str, Content | None] = {}
        if "bundle" in self._params["install"]:
            changes[self._settings["localcacert"]] = Content(self._params["bundle"].encode())
        if "crl" in self._params["install"]:
            changes[self._settings["hostcrl"]] = Content(self._download_crl())
        return self._replace(changes)

    def prove(self) -> dict[str, Any]:
        """Ask for the node's own record, checking the server as the agent does. No catalog is compiled."""
        settings = self._settings
        bundle = material.certificate_file(settings["localcacert"])
        if not bundle["certificates"]:
            raise RepairError(f"{bundle['problem']}.")
        context = self._authenticated(tls_context(trusted=x509.to_pem(bundle["certificates"])))
        if settings["certificate_revocation"] != "false" and os.path.isfile(settings["hostcrl"]):
            context.load_verify_locations(cafile=settings["hostcrl"])
            context.verify_flags |= _CRL_CHECKS[settings["certificate_revocation"]]
        with closing(self._session("ca", context)) as session:
            dialect = CaReader(session).dialect
        path = dialect.proof_path.format(name=quote(self._name, ""), environment=quote(settings["environment"], ""))
        with closing(self._session("server", context)) as session:
            status = session.request("GET", path, {"Accept": dialect.proof_type}).status
        if status in (401, 403):
            raise RepairError(f"{session.address} does not accept the node as {self._name}: HTTP {status}.")
        self._store.finish()
        return {"changed": False}

    def release(self) -> dict[str, Any]:
        self._store.release()
        return {"changed": False}

    def _download_crl(self) -> bytes:
        context = tls_context(trusted=self._params["bundle"])
        # Old masters give their CRL only to a client with a certificate.
        with suppress(RepairError):
            self._authenticated(context)
        with closing(self._session("ca", context)) as session:
            reply = CaReader(session).get("certificate_revocation_list", "ca", CRL_LIMIT)
        if reply.status != 200:
            raise RepairError(f"The CA answered HTTP {reply.status} when asked for its CRL.")
        # A CRL is dated to the second, and an agent that lags at all refuses one from its future.
        lag = max(crl["this_update"] for crl in x509.crl_summaries(reply.body, [])) - time.time()
        if lag > self._params["max_lag"]:
            raise RepairError(f"The CA's CRL lies {lag:.0f} s in this node's future. Fix the clock first.")
        time.sleep(max(lag, 0))
        return b"".join(pem.armour(block, pem.CRL) for block in pem.blocks(reply.body, pem.CRL))

    def _authenticated(self, context: ssl.SSLContext) -> ssl.SSLContext:
        cert, key = self._settings["hostcert"], self._settings["hostprivkey"]
        try:
            context.load_cert_chain(cert, key, material.read_password(self._settings["passfile"]) or b"")
        except OSError:
            raise RepairError(f"{cert} and {key} cannot be loaded as a pair.") from None
        return context

    def _session(self, role: str, context: ssl.SSLContext) -> Session:
        host, port = self._params[role]["host"], self._params[role]["port"]
        return Session(host, port, context, timeout=self._params["timeout"], proxy=self._config.proxy(host, port))

    def _replace(self, changes: Mapping[str, Content | None]) -> dict[str, Any]:
        files = self._store.replace(changes)
        return {"changed": bool(files), "files": files, "quarantine": self._store.path if files else None}


def _key_sha256(settings: Mapping[str, Any]) -> str | None:
    password = material.read_password(settings["passfile"])
    return material.key_file(settings["hostprivkey"], password=password, cert_path=settings["hostcert"])["sha256"]
