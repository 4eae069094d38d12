# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What can be wrong on the way to any agent's server, and with that server's own certificates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .certificate_rules import ends_soon
from .evidence import Handshake, Offset
from .findings import Finding, found
from .pki import Certificate, iso


def connection(handshake: Handshake, offset: Offset) -> Iterator[Finding]:
    if not handshake.reason:
        return
    where = handshake.address + (f" through the proxy {handshake.proxy}" if handshake.proxy else "")
    facts = handshake.describe()
    if handshake.stage in ("resolve", "connect", "proxy"):
        yield found("ca_unreachable", f"The node cannot reach {where}: {handshake.detail}.", **facts)
    elif handshake.reason == "local_limit":
        message = f"The probe's TLS library cannot talk to {where} ({handshake.detail}). The agent's own may."
        yield found("evidence_incomplete", message, advice="Run the agent to see whether it works.", **facts)
    elif handshake.stage == "http":
        yield found("ca_answer_unusable", f"{where} completes the handshake, but {handshake.detail}.", **facts)
    else:
        message = (
            f"{where} accepts the connection, but at the TLS hello {_clause(handshake)}. No certificate was looked "
            f"at, so the clock ({offset.seconds:+.0f} s from the {offset.reference}'s) is not the cause."
        )
        yield found("handshake_failed", message, **facts, **offset.describe())


def refused_client(handshake: Handshake) -> Finding:
    """For a refusal that no other finding explains."""
    message = f"{handshake.address} refuses the node's certificate, although nothing visible is wrong with it."
    advice = "Look at the server's log, and at the CA bundle and CRL with which it checks clients."
    return found("handshake_failed", message, advice=advice, **{**handshake.describe(), "stage": "client_certificate"})


def server_name(handshake: Handshake, name: str) -> Iterator[Finding]:
    if handshake.leaf and not handshake.leaf.serves(name):
        names = handshake.leaf.host_names
        message = f"The agent asks for {name}, but the certificate of {handshake.address} lists {', '.join(names)}."
        yield found("server_name_mismatch", message, name=name, names=names)


def ca_changed(handshake: Handshake, leaf: Certificate, bundle_path: str) -> Finding:
    message = (
        f"The certificate of {handshake.address}, issued by {leaf.issuer}, has no chain to a key in {bundle_path}."
    )
    return found("ca_changed", message, server_certificate=leaf.describe())


def bundle_outdated(
    own: Sequence[Certificate], current: Sequence[Certificate], path: str, now: float
) -> Iterator[Finding]:
    ends = {each.key_sha256: each.not_after for each in sorted(own, key=lambda each: each.not_after)}
    extended = [each for each in current if ends.get(each.key_sha256, each.not_after) < each.not_after]
    if extended:
        ca = min(extended, key=lambda each: ends[each.key_sha256])
        end = ends[ca.key_sha256]
        yield found(
            "ca_bundle_outdated",
            f"In {path}, {ca.subject} ends on {iso(end)}. The CA's runs until {iso(ca.not_after)}.",
            severity="error" if end < now else "warning",
            not_after=iso(end),
        )


def expiries(
    server: Certificate | None, issuers: Sequence[Certificate], now: float, warn_within: float | None = None
) -> Iterator[Finding]:
    if issuers:
        first = min(issuers, key=lambda issuer: issuer.not_after)
        yield from lifetime(
            "ca", f"The CA certificate {first.subject}", first.not_before, first.not_after, now, warn_within
        )
    if server:
        what = f"The server certificate {server.subject}"
        yield from lifetime("server_cert", what, server.not_before, server.not_after, now, warn_within)


def lifetime(
    prefix: str, what: str, start: float, end: float, now: float, warn_within: float | None = None
) -> Iterator[Finding]:
    if now > end:
        yield found(f"{prefix}_expired", f"{what} expired on {iso(end)}.", not_after=iso(end))
    elif ends_soon(start, end, now, warn_within):
        yield found(f"{prefix}_expiring", f"{what} ends on {iso(end)}.", not_after=iso(end))


def _clause(handshake: Handshake) -> str:
    return f"it fails with '{handshake.detail}'" if handshake.reason == "alert" else str(handshake.detail)
