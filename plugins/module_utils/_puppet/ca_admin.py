# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The calls to a Puppet CA that need an admin credential."""

from __future__ import annotations

import json
import os
import time
from typing import Any, Callable, Mapping

from .._node import material
from .._node.files import CRL_LIMIT
from .._node.https import ConnectionProblem, Reply
from .ca_access import Access, CaError
from .ca_reader import CaReader, name_problem
from .retries import PAUSES, patiently
from .submission import try_to_submit

_DENIED = (401, 403)
_STATES = ("requested", "signed", "revoked")


class CaAdmin:
    def __init__(self, access: Access) -> None:
        self._session = access.session
        self.reader = self._guarded(lambda: CaReader(access.session))
        if self.reader.bundle["state"] != "present":
            raise CaError(f"{self._session.address} is not a working Puppet CA: {self.reader.bundle['problem']}.")

    def read(self, ask: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """A public record that is known to be present or missing."""
        record = ask()
        for pause in PAUSES:
            if record["state"] != "failed":
                break
            time.sleep(pause)
            self.reader.lost = None
            record = ask()
        if record["state"] not in ("present", "missing"):
            raise CaError(f"The CA at {self._session.address} cannot be read: {record['problem']}.")
        return record

    def listing(self) -> list[dict[str, Any]]:
        reply = self._expect("list its certificates", "GET", "certificate_statuses", "any")
        try:
            return [_listed(entry) for entry in json.loads(reply.body)]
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

    def denials(self, names: list[str]) -> dict[str, list[str]]:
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
        refusal = self._guarded(lambda: try_to_submit(self.reader, name, request))
        if refusal:
            raise CaError(refusal)

    def sign(self, name: str) -> None:
        self._expect(f"sign {name}", "PUT", "certificate_status", name, {"desired_state": "signed"})

    def revoke(self, name: str) -> None:
        # Not /clean, which loses concurrent revocations before Puppet Server 8.1.
        self._expect(f"revoke {name}", "PUT", "certificate_status", name, {"desired_state": "revoked"})

    def delete(self, name: str) -> None:
        self._expect(f"delete {name}", "DELETE", "certificate_status", name, also=(404,))

    def _is_on_crl(self, name: str) -> bool:
        held = material.summaries(self.read(lambda: self.reader.certificate(name)))
        crls = self.read(lambda: self.reader.crl([each["serial"] for each in held]))["crls"]
        return any(crl["revoked"] for crl in crls or ())

    def _expect(
        self, action: str, method: str, kind: str, name: str, body: Any = None, also: tuple[int, ...] = ()
    ) -> Reply:
        reply = patiently(lambda: self._call(method, kind, name, body))
        if reply.status in _DENIED:
            needs = self.reader.dialect.admin_needs
            raise CaError(f"The credential may not make the CA {action} (HTTP {reply.status}). It needs {needs}.")
        if reply.status not in also:
            _require_success(reply, action)
        return reply

    def _call(self, method: str, kind: str, name: str, body: Any = None) -> Reply:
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

    def _guarded(self, call: Callable[[], Any]) -> Any:
        try:
            return call()
        except ConnectionProblem as problem:
            hint = " It may be refusing the credential." if problem.reason == "alert" else ""
            raise CaError(f"The CA at {self._session.address} failed at {problem.stage}: {problem}.{hint}") from None


def require_name(name: str) -> None:
    problem = "'ca' is the CA's own certificate" if name == "ca" else name_problem(name)
    if problem:
        raise CaError(f"{problem}.")


def _require_success(reply: Reply, action: str) -> None:
    if reply.status not in (200, 204):
        said = " ".join(reply.body[:300].decode("utf-8", "replace").split())
        raise CaError(f"The CA did not {action}: HTTP {reply.status} {said}")


def _listed(entry: Mapping[str, Any]) -> dict[str, Any]:
    serial, end = entry.get("serial_number"), entry.get("not_after")
    return {
        "name": str(entry["name"]),
        "state": str(entry["state"]),
        "fingerprint": str(entry.get("fingerprint", "")).replace(":", "").lower(),
        "serial": None if serial is None else format(int(serial), "x"),
        "not_after": end and end.replace("UTC", "Z"),
    }
