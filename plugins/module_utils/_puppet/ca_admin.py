# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The calls to a Puppet CA that need an admin credential."""

from __future__ import annotations

import json
import os
import time
from functools import cached_property
from typing import Any, Callable, Mapping, Sequence, TypeVar

from .._node import material, x509
from .._node.connection_problem import ConnectionProblem
from .._node.der import DerError
from .._node.files import CRL_LIMIT, FileProblem
from .._node.https import Reply
from .ca_access import Access, AccessError, CaError
from .ca_host import CaHost
from .ca_reader import CaReader, name_problem
from .ca_receipts import Receipts
from .ca_types import ListedName
from .evidence import CaReply
from .extensions import oid_of
from .infrastructure import sign_of_infrastructure
from .set_aside import set_aside_record

_DENIED = (401, 403)
_STATES = ("requested", "signed", "revoked")
# A CA on shared storage has answered 500 right after a change.
_PAUSES = (0.5, 1, 2)


T = TypeVar("T")
ReplyT = TypeVar("ReplyT", bound=CaReply)


class CaAdmin:
    def __init__(self, access: Access) -> None:
        self.access, self._session = access, access.session
        self.reader = self._guarded(lambda: CaReader(access.session))
        own_cas = self.reader.bundle["certificates"]
        if not own_cas:
            error = AccessError if self.reader.bundle["state"] == "denied" else CaError
            raise error(f"{self._session.address} is not a working Puppet CA: {self.reader.bundle['problem']}.")
        self.now: float = self.reader.time["date"] if self.reader.time else time.time()
        self.server_certificate = self._session.chain[0]
        server = x509.certificate_summary(self.server_certificate)
        # A compiler or a standby may have a copy of the CA's folder, so the server that answers must be this host's.
        self.host = None
        if access.host:
            own = material.summaries(material.certificate_file(access.host.access["ca_cert"]))
            if own and own[0]["key_sha256"] == server["key_sha256"]:
                self.host = access.host
        self.server_names = [name[len("DNS:") :] for name in server["alt_names"] if name.startswith("DNS:")]
        # To revoke one of these would lock out every agent, or the operator.
        self.own_names = [name for name in (server["name"], access.admin_name) if name]
        signing_ca = x509.certificate_summary(own_cas[0])
        self.receipts = Receipts(authority=signing_ca["key_sha256"], secret=access.secret)

    def read(self, ask: Callable[[], ReplyT]) -> ReplyT:
        """A public record that is known to be present or missing."""
        record = ask()
        for pause in _PAUSES:
            if record["state"] != "failed":
                break
            time.sleep(pause)
            self.reader.lost = None
            record = ask()
        if record["state"] not in ("present", "missing"):
            raise CaError(f"The CA at {self._session.address} cannot be read: {record['problem']}.")
        return record

    def listing(self) -> list[ListedName]:
        reply = self._expect("list its certificates", "GET", "certificate_statuses", "any")
        try:
            return [self._listed(entry) for entry in json.loads(reply.body)]
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise CaError(f"The CA at {self._session.address} answered with something other than a list.") from None

    def status(self, name: str) -> str | None:
        """`requested`, `signed` or `revoked`. None if the CA has no record, or the credential may not ask.

        Under `enable-infra-crl`, this is the only place where an agent's revocation shows.
        """
        reply = patiently(lambda: self._call("GET", "certificate_status", name))
        if reply.status in (404, *_DENIED):
            return None
        _require_success(reply, f"give the status of {name}")
        try:
            state = json.loads(reply.body)["state"]
        except (ValueError, TypeError, KeyError, RecursionError):
            state = None
        if state not in _STATES:
            raise CaError(f"The CA at {self._session.address} answered with something other than a status.")
        if state == "revoked" and self.reader.dialect.calls_invalid_revoked and not self._is_on_crl(name):
            return "signed"
        return str(state)

    @cached_property
    def revocations(self) -> dict[str, int]:
        """When each serial was revoked, as first read. It is empty if the CA keeps its CRL private."""
        return self.read_revocations()

    def read_revocations(self) -> dict[str, int]:
        try:
            if self.host:
                return self.host.revocations()
            reply = self._guarded(lambda: self.reader.get("certificate_revocation_list", "ca", CRL_LIMIT))
            return x509.revocation_dates(reply.body)
        except (DerError, FileProblem):
            return {}

    @property
    def can_set_aside(self) -> bool:
        return self.host is not None and self.host.is_writable

    def rename_record(self, name: str, new_name: str) -> None:
        self._in_folder(lambda host: host.rename_record(name, new_name))

    def add_record(self, name: str, pem: str) -> None:
        self._in_folder(lambda host: host.add_record(name, pem))

    def _in_folder(self, change: Callable[[CaHost], None]) -> None:
        if not self.host:
            raise CaError("The delegate is no longer the host of this CA.")
        try:
            change(self.host)
        except OSError as error:
            raise CaError(f"The CA's folder cannot be changed: {error}.") from None

    def denials(self, names: Sequence[str]) -> dict[str, list[str]]:
        """What the credential may not do to each name.

        auth.conf is applied before the request is looked at, so an empty order and an unknown name test it harmlessly.
        """
        nobody = f"nodecert-access-check-{os.urandom(8).hex()}"
        may_delete = not names or self._call("DELETE", "certificate_status", nobody).status not in _DENIED
        denials: dict[str, list[str]] = {}
        for name in names:
            denials[name] = []
            if self._call("PUT", "certificate_status", name, {}).status in _DENIED:
                denials[name] += ["sign", "revoke"]
            if not may_delete:
                denials[name].append("delete")
        return denials

    def submit(self, name: str, request: bytes) -> None:
        headers = {"Content-Type": "text/plain", "Accept": self.reader.dialect.pem_type}
        path = self.reader.path("certificate_request", name)
        reply = patiently(lambda: self._guarded(lambda: self._session.request("PUT", path, headers, request)))
        if reply.status == 200:
            return
        # The CA may refuse and keep the request all the same.
        if x509.request_summary(request)["key_sha256"] not in self._keys_held_for(name):
            # The body of any other answer may quote the request.
            taken = " It holds another for this name." if b"already has" in reply.body else ""
            raise CaError(f"The CA refused the request with HTTP {reply.status}.{taken}")

    def sign(self, name: str) -> None:
        self._expect(f"sign {name}", "PUT", "certificate_status", name, {"desired_state": "signed"})

    def revoke(self, name: str) -> None:
        # Not /clean, which loses concurrent revocations before Puppet Server 8.1.
        self._expect(f"revoke {name}", "PUT", "certificate_status", name, {"desired_state": "revoked"})

    def delete(self, name: str) -> None:
        self._expect(f"delete {name}", "DELETE", "certificate_status", name, also=(404,))

    def _keys_held_for(self, name: str) -> list[str]:
        pending = self.reader.request(name)["request"]
        held = material.summaries(self.reader.certificate(name))
        return [each["key_sha256"] for each in (*held, pending) if each]

    def _is_on_crl(self, name: str) -> bool:
        held = material.summaries(self.read(lambda: self.reader.certificate(name)))
        crls = self.read(lambda: self.reader.crl([each["serial"] for each in held]))["crls"]
        return any(crl["revoked"] for crl in crls or ())

    def _expect(
        self, action: str, method: str, kind: str, name: str, body: object = None, also: tuple[int, ...] = ()
    ) -> Reply:
        reply = patiently(lambda: self._call(method, kind, name, body))
        if reply.status in _DENIED:
            needs = self.reader.dialect.admin_needs
            raise AccessError(f"The credential may not make the CA {action} (HTTP {reply.status}). It needs {needs}.")
        if reply.status not in also:
            _require_success(reply, action)
        return reply

    def _call(self, method: str, kind: str, name: str, body: object = None) -> Reply:
        require_name(name)
        dialect = self.reader.dialect
        headers = {"Accept": dialect.status_accept, "Content-Type": dialect.status_type}
        content = b"" if body is None else json.dumps(body).encode()
        if method == "DELETE" and dialect.query:
            # WEBrick takes the query of a DELETE from its body alone.
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            content = dialect.query.encode()
        path = self.reader.path(kind, name)
        return self._guarded(lambda: self._session.request(method, path, headers, content, limit=4 * CRL_LIMIT))

    def _guarded(self, call: Callable[[], T]) -> T:
        try:
            return call()
        except ConnectionProblem as problem:
            hint = " It may be refusing the credential." if problem.reason == "alert" else ""
            # No bundle verifies a server whose certificate has ended.
            is_distrusted = problem.reason == "unverified" and "has expired" not in str(problem)
            error = AccessError if is_distrusted or problem.reason == "alert" else CaError
            raise error(f"The CA at {self._session.address} failed at {problem.stage}: {problem}.{hint}") from None

    def _listed(self, entry: Mapping[str, Any]) -> ListedName:
        name = str(entry["name"])
        serial = entry.get("serial_number")
        end = entry.get("not_after")
        authorizations = entry.get("authorization_extensions") or {}
        extensions = {oid_of(key): str(value) for key, value in authorizations.items()}
        sign = sign_of_infrastructure(name, extensions, entry.get("dns_alt_names") or (), self.server_names)
        is_admin = oid_of("pp_cli_auth") in extensions
        set_aside = set_aside_record(name)
        return {
            "name": name,
            "replaces": set_aside.stem if set_aside else None,
            "state": str(entry["state"]),
            "fingerprint": str(entry.get("fingerprint", "")).replace(":", "").lower(),
            "serial": None if serial is None else format(int(serial), "x"),
            "not_after": end and end.replace("UTC", "Z"),
            "is_infrastructure": name in self.own_names or sign is not None,
            "is_other_server": sign is not None and not is_admin and name not in self.own_names,
        }


def patiently(ask: Callable[[], Reply]) -> Reply:
    """Ask again while the CA is only busy."""
    reply = ask()
    for pause in _PAUSES:
        # A Ruby master answers 500 to what it refuses, and on Ruby 2.7 also to a request that it has stored.
        is_busy = reply.status == 429 or (reply.status >= 500 and b'"RUNTIME_ERROR"' not in reply.body)
        if not is_busy:
            break
        time.sleep(pause)
        reply = ask()
    return reply


def require_name(name: str) -> None:
    if name == "ca":
        raise CaError("'ca' is the CA's own certificate.")
    problem = name_problem(name)
    if problem:
        raise CaError(f"{problem}.")


def _require_success(reply: Reply, action: str) -> None:
    if reply.status not in (200, 204):
        said = " ".join(reply.body[:300].decode("utf-8", "replace").split())
        raise CaError(f"The CA did not {action}: HTTP {reply.status} {said}")
