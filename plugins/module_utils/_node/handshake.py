# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Try an agent's TLS connection with its certificate, and again without when that fails."""

from __future__ import annotations

import ssl
from typing import TYPE_CHECKING, Callable, TypeVar

from .connection_problem import ConnectionProblem
from .https import Session, tls_context

if TYPE_CHECKING:
    from .evidence import ConnectionEvidence, HandshakeEvidence

T = TypeVar("T")


def attempt(
    make_session: Callable[[ssl.SSLContext], Session],
    first_request: Callable[[Session], T],
    credential: tuple[str, str, bytes | None] | None,
) -> tuple[HandshakeEvidence, T | None]:
    """The handshake's evidence, and what `first_request` gave. The credential is (certificate, key, password).

    TLS 1.3 refuses a client only after the handshake, which is why a request is part of it.
    """
    context, client = tls_context(), "not_sent"
    if credential:
        try:
            context.load_cert_chain(credential[0], credential[1], credential[2] or b"")
            client = "accepted"
        except (OSError, ValueError):
            context, client = tls_context(), "not_loaded"
    evidence, result = try_once(make_session(context), first_request)
    if client == "accepted" and evidence["reason"]:
        client = "not_sent"
        if evidence["reason"] in ("alert", "closed", "reset"):
            anonymous, result = try_once(make_session(tls_context()), first_request)
            if not anonymous["reason"]:
                evidence, client = anonymous, "refused"
    return {**evidence, "client_certificate": client}, result


def try_once(session: Session, first_request: Callable[[Session], T]) -> tuple[ConnectionEvidence, T | None]:
    result, stage, reason, detail = None, "complete", None, None
    try:
        result = first_request(session)
    except ConnectionProblem as problem:
        stage, reason, detail = problem.stage, problem.reason, str(problem)
    evidence: ConnectionEvidence = {
        "host": session.host,
        "port": session.port,
        "proxy": f"{session.proxy[0]}:{session.proxy[1]}" if session.proxy else None,
        "protocol": session.protocol,
        "certificates": session.chain,
        "stage": stage,
        "reason": reason,
        "detail": detail,
    }
    return evidence, result
