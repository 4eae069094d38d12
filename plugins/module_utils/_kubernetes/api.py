# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""JSON requests over the official client's connections and credentials.

The client's generated methods and models are not used. They change between releases, and are slow
to load and to fill.
"""

from __future__ import annotations

import json
import re
import ssl
import threading
import time
from email.utils import parsedate_to_datetime
from typing import Any, Mapping
from urllib.parse import urlencode

from .._node import material
from .errors import ClusterError, OutageError, StatusError, UnverifiedError
from .items import PAGE_SIZE, all_pages

try:
    import urllib3
    from kubernetes.client import Configuration
    from kubernetes.client.rest import RESTClientObject
except ImportError:
    pass  # Reported through access.CLIENT_IMPORT_ERROR.

UNVERIFIED_ADVICE = (
    "Give its CA, or accept the risk with nodecert_kube_allow_unverified_tls (the option allow_unverified_tls)."
)
_RETRIES_WHEN_THROTTLED = 8
_LONGEST_PAUSE = 10


class Api:
    """One cluster's API server."""

    def __init__(self, configuration: Configuration) -> None:
        self._configuration = configuration
        self.server: str = configuration.host
        self.ca_file: str | None = configuration.ssl_ca_cert
        self.verified = self.server.startswith("https://")
        # This is the fingerprint of the client's certificate, if it has one.
        own = material.summaries(material.certificate_file(configuration.cert_file)) if configuration.cert_file else []
        self.login: str | None = own[0]["fingerprint"] if own else None
        self.time: float | None = None
        # Verifying is always tried first, since only a verified server is changed.
        self._may_read_unverified = not configuration.verify_ssl
        self._pools = {threading.get_ident(): self._open_pool()}

    @property
    def _pool(self) -> Any:
        """urllib3 loads the certificates into its context for each new connection, so no two threads may share one."""
        thread = threading.get_ident()
        if thread not in self._pools:
            self._pools[thread] = self._open_pool()
        return self._pools[thread]

    def _open_pool(self) -> Any:
        self._configuration.verify_ssl = self.verified
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        try:
            pool = RESTClientObject(self._configuration).pool_manager
            if self.verified:
                pool.connection_pool_kw["ssl_context"] = self._verifying_context()
        except ssl.SSLError:
            message = f"The CA that is given for {self.server} is not a PEM certificate."
            raise ClusterError(message) from None
        except (OSError, ValueError):
            message = f"The proxy or CA file that is given for {self.server} cannot be used."
            raise ClusterError(message) from None
        return pool

    def _verifying_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.ca_file)
        # Python 3.13 turns this on. It would reject the CAs of MicroK8s and of older EKS clusters,
        # which kubectl accepts.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        # urllib3 then checks the name itself. Before version 2, it cannot have the context check
        # an IP address.
        context.check_hostname = False
        return context

    def connect(self, *, allow_unverified: bool) -> None:
        """Settle whether the server verifies, before anything depends on it."""
        try:
            self._send("GET", "/version", None)
        except UnverifiedError as error:
            if not (self._may_read_unverified or allow_unverified):
                if self.ca_file:
                    raise
                raise UnverifiedError(f"{error} No CA is given for it. {UNVERIFIED_ADVICE}") from None
            self.verified = False
            self._pools.clear()

    def _headers(self) -> dict[str, str]:
        headers = {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": "nodecert.enrolment",
            "Accept-Encoding": "gzip",
        }
        try:
            credentials: Mapping[str, Any] = self._configuration.auth_settings()
        except Exception as error:
            # The client may renew the token through a plugin, whose error may quote the token.
            message = f"The token for {self.server} cannot be renewed ({type(error).__name__})."
            raise ClusterError(message) from None
        for credential in credentials.values():
            value = (credential["value"] or "").strip()  # A token file usually ends in a newline.
            if not re.fullmatch(r"[ -~]*", value):
                raise ClusterError(
                    f"The token for {self.server} holds a line break or another character that none can."
                )
            if value:
                headers["Authorization"] = value
        return headers

    def _send(self, method: str, target: str, body: object) -> Any:
        try:
            return self._pool.request(
                method,
                self.server + target,
                body=None if body is None else json.dumps(body),
                headers=self._headers(),
                timeout=urllib3.Timeout(connect=10, read=60),
                retries=False,
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise self._transport_error(error) from None

    def _transport_error(self, error: BaseException) -> ClusterError:
        causes: list[BaseException] = [error]
        while causes:
            cause = causes.pop(0)
            # urllib3 wraps the real error.
            for inner in (*cause.args, cause.__cause__):
                if isinstance(inner, BaseException):
                    causes.append(inner)
            if isinstance(cause, (ssl.SSLCertVerificationError, urllib3.connection.CertificateError)):
                reason = getattr(cause, "verify_message", "it is for another name")
                return UnverifiedError(f"The certificate of {self.server} does not verify: {reason}.")
            if isinstance(cause, (ssl.SSLEOFError, ssl.SSLZeroReturnError)):
                # A load balancer does this when no API server is behind it.
                return OutageError(f"{self.server} cannot be reached: it closed the connection.")
            if isinstance(cause, ssl.SSLError):
                reason = cause.reason or "unreadable client certificate or key"
                return ClusterError(f"TLS with {self.server} failed ({reason}).")
            if isinstance(cause, OSError) and cause.strerror:
                return OutageError(f"{self.server} cannot be reached: {cause.strerror}.")
        return OutageError(f"{self.server} cannot be reached: {type(error).__name__}.")

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        needs: str,
        **query: object,
    ) -> dict[str, Any]:
        """Make one request. `needs` is the permission to name if the server forbids it."""
        parameters = urlencode({name: value for name, value in query.items() if value})
        target = f"{path}?{parameters}" if parameters else path
        response = self._send(method, target, body)
        for dummy in range(_RETRIES_WHEN_THROTTLED):
            if response.status != 429:
                break
            pause = response.headers.get("Retry-After", "")
            time.sleep(min(int(pause), _LONGEST_PAUSE) if pause.isdigit() else 1)
            response = self._send(method, target, body)
        self._note_time(response.headers.get("Date"))
        try:
            answer = json.loads(response.data)
        except ValueError:
            answer = None
        if response.status >= 300:
            detail = answer.get("message", "") if isinstance(answer, dict) else ""
            message = self._explain(response.status, f"{method} {path}", detail, needs)
            raise StatusError(message, status=response.status)
        if not isinstance(answer, dict):
            raise OutageError(f"{self.server} is not a Kubernetes API server: its answer to {path} is not JSON.")
        return answer

    def _note_time(self, date: str | None) -> None:
        try:
            self.time = parsedate_to_datetime(date or "").timestamp()
        except (TypeError, ValueError):
            return

    def _explain(self, status: int, request: str, detail: str, needs: str) -> str:
        if status == 401:
            return f"{self.server} does not accept the credential (401): it has expired, or is another cluster's."
        if status == 403:
            # An approval needs two permissions, and only the server's text tells which is missing.
            signer = re.search(r'approve requests with signerName "([^"]+)"', detail)
            missing = f"approve on signers {signer.group(1)}" if signer else needs
            return f"The credential lacks the permission {missing} (403: {detail})."
        if status == 429:
            return f"{self.server} still throttled {request} after {_RETRIES_WHEN_THROTTLED} retries (429)."
        if detail:
            return f"{self.server} answered {request} with {status}: {detail}."
        return f"{self.server} answered {request} with {status}."

    def items(self, path: str, *, needs: str, **query: object) -> list[dict[str, Any]]:
        return self.listing(path, needs=needs, **query)[0]

    def listing(
        self,
        path: str,
        *,
        needs: str,
        **query: object,
    ) -> tuple[list[dict[str, Any]], str | None]:
        """Return every item as of one moment, and that moment's resourceVersion."""
        try:
            return self._pages(path, needs, {**query, "limit": PAGE_SIZE})
        except StatusError as error:
            if error.status != 410:
                raise
        # The server compacted its history between two pages. That cannot happen to a single answer.
        return self._pages(path, needs, query)

    def _pages(
        self,
        path: str,
        needs: str,
        query: Mapping[str, object],
    ) -> tuple[list[dict[str, Any]], str | None]:
        versions = []

        def fetch(token: str | None) -> dict[str, Any]:
            page = self.call("GET", path, needs=needs, **query, **{"continue": token})
            versions.append((page.get("metadata") or {}).get("resourceVersion"))
            return page

        return all_pages(fetch), versions[0]

    def events(self, path: str, *, since: str) -> list[dict[str, Any]] | None:
        """Return what has changed since a listing.

        The result is None if the listing is too old, or if the credential may not watch.
        """
        query = urlencode({"watch": "true", "resourceVersion": since, "timeoutSeconds": 1})
        response = self._send("GET", f"{path}?{query}", None)
        try:
            events = [json.loads(line) for line in response.data.splitlines()]
        except ValueError:
            return None
        if response.status != 200:
            return None
        if any(event.get("type") not in ("ADDED", "MODIFIED", "DELETED") for event in events):
            return None
        return events
