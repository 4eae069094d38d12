# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a Puppet CA's public records. The packaged auth.conf allows all of these without a credential."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable, Iterable, TypeVar
from urllib.parse import quote

from .._node import x509
from .._node.connection_problem import ConnectionProblem
from .._node.der import DerError
from .._node.files import CRL_LIMIT, PEM_LIMIT
from .._node.https import Reply, Session
from . import ca_dialect

if TYPE_CHECKING:
    from .evidence import CaBundle, CaCertificates, CaCrls, CaReply, CaRequest

T = TypeVar("T")


def name_problem(name: str) -> str | None:
    """Why a CA cannot be asked about this name."""
    if not name or "/" in name or not name.strip(".") or not all(" " <= letter <= "~" for letter in name):
        return f"{name!r} is not a certname: it must be printable ASCII without a slash"
    return None if name == name.lower() else f"{name!r} is not a certname: it must be lower case"


class CaReader:
    def __init__(self, session: Session) -> None:
        """Reads the CA's own certificates, which tells its dialect and time. Raises ConnectionProblem."""
        self.session, self.dialect = session, ca_dialect.CURRENT
        reply = self._find_dialect()
        self.time = reply.time
        outcome, certificates = _parsed("its own certificate", reply, x509.certificates)
        self.bundle: CaBundle = {**outcome, "certificates": certificates, "sha256": x509.sha256(reply.body)}
        self.lost: ConnectionProblem | None = None

    def path(self, kind: str, name: str) -> str:
        path = f"{self.dialect.ca_prefix}/{kind}/{quote(name, safe='')}"
        if self.dialect.query:
            path += f"?{self.dialect.query}"
        return path

    def get(self, kind: str, name: str, limit: int = PEM_LIMIT) -> Reply:
        return self.session.request("GET", self.path(kind, name), {"Accept": self.dialect.pem_type}, limit=limit)

    def certificate(self, name: str) -> CaCertificates:
        outcome, certificates = self._read("certificate", name, PEM_LIMIT, lambda data: x509.certificates(data)[:1])
        return {**outcome, "certificates": certificates}

    def request(self, name: str) -> CaRequest:
        outcome, request = self._read("certificate_request", name, PEM_LIMIT, x509.request_summary)
        return {**outcome, "request": request}

    def crl(self, serials: Iterable[str]) -> CaCrls:
        kind = "certificate_revocation_list"
        outcome, crls = self._read(kind, "ca", CRL_LIMIT, lambda data: x509.crl_summaries(data, serials))
        return {**outcome, "crls": crls}

    def _find_dialect(self) -> Reply:
        """Ask for the CA's certificates in each dialect that may fit. If none does, the first answer counts."""
        first = self.get("certificate", "ca")
        for dialect in ca_dialect.OLDER.get(first.status, ()):
            self.dialect = dialect
            reply = self.get("certificate", "ca")
            if reply.status == 200:
                return reply
        self.dialect = ca_dialect.CURRENT
        return first

    def _read(self, kind: str, name: str, limit: int, parse: Callable[[bytes], T]) -> tuple[CaReply, T | None]:
        # After one timeout the others are not sat out too.
        if not self.lost:
            try:
                return _parsed(f"{kind}/{name}", self.get(kind, name, limit), parse)
            except ConnectionProblem as problem:
                self.lost = problem
        return {"state": "failed", "problem": f"asked for {kind}/{name}, {self.lost}"}, None


def _parsed(what: str, reply: Reply, parse: Callable[[bytes], T]) -> tuple[CaReply, T | None]:
    if reply.status != 200:
        state = {404: "missing", 401: "denied", 403: "denied"}.get(reply.status, "failed")
        return {"state": state, "problem": f"asked for {what}, it answered HTTP {reply.status}"}, None
    try:
        return {"state": "present", "problem": None}, parse(reply.body)
    except DerError as error:
        return {"state": "failed", "problem": f"its answer for {what} is unusable: {error}"}, None
