# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""An HTTPS connection that says at which stage it failed, and never waits or reads without bound."""

from __future__ import annotations

import email.utils
import http.client
import io
import re
import socket
import ssl
import time
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Iterator, Mapping, NamedTuple, Optional, Tuple, cast

from .connection_problem import ConnectionProblem
from .files import MIB, PEM_LIMIT
from .tls import VerifyingContext, observing_context
from .x509 import to_base64

if TYPE_CHECKING:
    from .evidence import DateReading

Proxy = Tuple[str, int, Optional[str], Optional[str]]  # Host, port, user, password.

# Room for headers and chunk sizes beside a body.
_FRAMING = MIB
_YEAR_10000 = 253402300800
_NOT_TLS = ("WRONG_VERSION_NUMBER", "UNKNOWN_PROTOCOL", "PACKET_LENGTH_TOO_LONG", "RECORD_LAYER_FAILURE")
# What this Python's OpenSSL refuses says nothing about the agent, which has its own.
_LOCAL_LIMITS = ("PROTOCOL", "TOO_SMALL", "TOO_WEAK", "LEGACY", "NO_CIPHERS", "UNSUPPORTED_ELLIPTIC")
# OpenSSL's verdicts on a key that is too small, the server's or its CA's, and on a digest that is too weak.
_TOO_WEAK = (66, 67, 68)


class Reply(NamedTuple):
    status: int
    body: bytes
    time: DateReading | None


def tls_context(*, trusted: str | None = None) -> ssl.SSLContext:
    """Verify against the PEM text `trusted`. Without it the server's chain is only recorded, to be judged later."""
    if trusted is None:
        return observing_context()
    context = VerifyingContext(ssl.PROTOCOL_TLS_CLIENT)
    context.trust(trusted)
    return context


class Session:
    def __init__(
        self,
        host: str,
        port: int,
        context: ssl.SSLContext,
        *,
        timeout: float,
        proxy: Proxy | None = None,
        server_name: str | None = None,
    ) -> None:
        self.host = host
        self.port = port
        self.proxy = proxy
        self.timeout = timeout
        self.address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self.protocol: str | None = None
        self.chain: list[str] = []
        self._context = context
        self._server_name = server_name or host
        self._socket: ssl.SSLSocket | None = None

    def open(self) -> ssl.SSLSocket:
        context = self._context
        if not isinstance(context, VerifyingContext):
            return self._connect()
        try:
            channel = self._connect()
        except ConnectionProblem as problem:
            # A server that shares no cipher with us says only that the handshake has failed.
            may_be_old = problem.reason == "local_limit" or "handshake failure" in str(problem)
            if context.admits_old or not may_be_old:
                raise
            context.admit_old()
            channel = self._connect()
        objection = context.objection(self.chain)
        if objection:
            self.close()
            raise ConnectionProblem("verify", "local_limit", objection)
        return channel

    def _connect(self) -> ssl.SSLSocket:
        # A proxy is told the name as text, with no resolver to refuse it first.
        if not re.fullmatch(r"\w[\w.-]{0,253}|[0-9a-fA-F]*:[\w:.%]+", self.host):
            raise ConnectionProblem("resolve", "unresolved", "that is not a host name")
        with _stage("connect"):
            plain = socket.create_connection(self.proxy[:2] if self.proxy else (self.host, self.port), self.timeout)
        with plain:
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self.proxy:
                self._tunnel(plain, self.proxy)
            with _stage("tls_hello"):
                self._socket = self._context.wrap_socket(plain, server_hostname=self._server_name)
        self.protocol, self.chain = self._socket.version(), _peer_chain(self._socket)
        return self._socket

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    def request(
        self, method: str, path: str, headers: Mapping[str, str], body: bytes = b"", *, limit: int = PEM_LIMIT
    ) -> Reply:
        """Redirects are not followed: they would lead to an address that the operator never named."""
        message = _head(f"{method} {path}", {"Host": self.address, **headers, "Content-Length": str(len(body))}) + body
        if self._socket:
            try:
                return self._exchange(self._socket, message, limit)
            except ConnectionProblem as problem:
                # Servers close idle connections without notice.
                if problem.reason not in ("closed", "reset"):
                    raise
        return self._exchange(self.open(), message, limit)

    def _exchange(self, channel: ssl.SSLSocket, message: bytes, limit: int) -> Reply:
        self._socket = None
        try:
            with _stage("http"):
                sent = time.time()
                response = _send(channel, message, self.timeout, limit)
                received = time.time()
                if (response.length or 0) > limit:
                    raise _too_large(limit)
                body = response.read(limit + 1)
                if len(body) > limit:
                    raise _too_large(limit)
                if response.length:
                    raise http.client.IncompleteRead(b"")
            self._socket = None if response.will_close else channel
        finally:
            if not self._socket:
                channel.close()
        return Reply(response.status, body, _dated(response.getheader("Date"), sent, received))

    def _tunnel(self, plain: socket.socket, proxy: Proxy) -> None:
        headers = {"Host": self.address}
        if proxy[2]:
            headers["Proxy-Authorization"] = "Basic " + to_base64(f"{proxy[2]}:{proxy[3] or ''}".encode())
        with _stage("proxy"):
            status = _send(plain, _head(f"CONNECT {self.address}", headers), self.timeout, MIB).status
        if status != 200:
            raise ConnectionProblem("proxy", "refused", f"the proxy {proxy[0]}:{proxy[1]} answered {status}")
        plain.settimeout(self.timeout)


class _BoundedReader(io.RawIOBase):
    """One reply's allowance of time and bytes.

    A socket's timeout starts anew with each byte, so a dripping server would never trip it. And http.client reads
    trailers, or a chunk of negative size, without end.
    """

    def __init__(self, channel: socket.socket, timeout: float, limit: int) -> None:
        super().__init__()
        self._channel, self._deadline = channel, time.monotonic() + timeout
        self._limit, self._allowance = limit, limit + _FRAMING

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        remaining = self._deadline - time.monotonic()
        if remaining <= 0:
            raise socket.timeout()
        self._channel.settimeout(remaining)
        count = self._channel.recv_into(buffer)
        self._allowance -= count
        if self._allowance < 0:
            raise _too_large(self._limit)
        return count

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)


def _too_large(limit: int) -> ConnectionProblem:
    return ConnectionProblem("http", "too_large", f"the reply exceeds the limit of {limit // MIB} MiB")


def _head(request: str, headers: Mapping[str, str]) -> bytes:
    lines = [f"{request} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    if not all(line.isprintable() for line in lines):
        raise ConnectionProblem("resolve", "unresolved", "the address holds a control character")
    return "\r\n".join([*lines, "", ""]).encode()


def _send(channel: socket.socket, message: bytes, timeout: float, limit: int) -> http.client.HTTPResponse:
    channel.settimeout(timeout)
    channel.sendall(message)
    # Of a socket it uses only `makefile`.
    response = http.client.HTTPResponse(cast(socket.socket, _BoundedReader(channel, timeout, limit)))
    response.begin()
    return response


def _dated(header: str | None, sent: float, received: float) -> DateReading | None:
    try:
        parsed = email.utils.parsedate_tz(header)
        date = email.utils.mktime_tz(parsed) if parsed else -1
    except (ValueError, OverflowError, IndexError):
        return None
    return {"date": date, "sent": sent, "received": received} if 0 <= date < _YEAR_10000 else None


def _peer_chain(channel: ssl.SSLSocket) -> list[str]:
    # The whole chain is private before Python 3.13, and absent before 3.10.
    sent: Any = getattr(getattr(channel, "_sslobj", None), "get_unverified_chain", list)()
    if sent:
        return [to_base64(ssl.PEM_cert_to_DER_cert(each.public_bytes())) for each in sent[:8]]
    leaf = channel.getpeercert(binary_form=True)
    return [to_base64(leaf)] if leaf else []


@contextmanager
def _stage(stage: str) -> Iterator[None]:
    try:
        yield
    except (socket.gaierror, UnicodeError):
        raise ConnectionProblem("resolve", "unresolved", "the name does not resolve") from None
    except socket.timeout:
        raise ConnectionProblem(stage, "timeout", "no complete answer came in time") from None
    except ssl.SSLCertVerificationError as error:
        reason = "local_limit" if error.verify_code in _TOO_WEAK else "unverified"
        raise ConnectionProblem("verify", reason, f"it does not verify: {error.verify_message}") from None
    except (ssl.SSLEOFError, ssl.SSLZeroReturnError, http.client.RemoteDisconnected, http.client.IncompleteRead):
        raise ConnectionProblem(stage, "closed", "the peer closed the connection") from None
    except ssl.SSLError as error:
        raise ConnectionProblem(stage, *_tls_failure(error.reason or "UNEXPECTED_EOF")) from None
    except (ConnectionResetError, BrokenPipeError):
        raise ConnectionProblem(stage, "reset", "the peer reset the connection") from None
    except OSError as error:
        reason = "refused" if stage == "connect" else "closed"
        raise ConnectionProblem(stage, reason, (error.strerror or "the connection ended").lower()) from None
    except (http.client.HTTPException, ValueError, OverflowError):
        raise ConnectionProblem(stage, "not_http", "the answer is not HTTP") from None


def _tls_failure(name: str) -> tuple[str, str]:
    words = name.lower().replace("_", " ")
    if name in _NOT_TLS:
        return "not_tls", "the peer does not speak TLS"
    if "EOF" in name:
        return "closed", "the peer closed the connection"
    if any(mark in name for mark in _LOCAL_LIMITS):
        return "local_limit", words
    return "alert", words
