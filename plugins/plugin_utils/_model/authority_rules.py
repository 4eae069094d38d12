# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The rules about the way to any agent's server, and about that server's own certificates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .catalogue import EXTEND_CLUSTER_CA, RENEW_API_SERVER, RENEW_PUPPET
from .certificate_rules import ends_soon
from .evidence import Handshake, Offset
from .findings import Finding, found
from .pki import DAY, Certificate, Crl, crl_of, iso
from .settings import Policy

_LAST_DAYS = 30 * DAY


def connection(handshake: Handshake, offset: Offset) -> Iterator[Finding]:
    if not handshake.reason:
        return
    where = handshake.address
    if handshake.proxy:
        where += f" through the proxy {handshake.proxy}"
    facts = handshake.describe()
    if handshake.stage in ("resolve", "connect", "proxy"):
        message = f"The node cannot reach {where}: {handshake.detail}."
        yield found("ca_unreachable", message, **facts)
    elif handshake.reason == "local_limit":
        yield found(
            "evidence_incomplete",
            f"The probe's TLS library cannot talk to {where} ({handshake.detail}). The agent's own may.",
            advice="Run the agent to see whether it works.",
            **facts,
        )
    elif handshake.stage == "http":
        message = f"{where} completes the handshake, but {handshake.detail}."
        yield found("ca_answer_unusable", message, **facts)
    else:
        failure = handshake.detail
        if handshake.reason == "alert":
            failure = f"it fails with '{handshake.detail}'"
        message = (
            f"{where} accepts the connection, but at the TLS hello {failure}. "
            f"No certificate was looked at, so the clock ({offset.seconds:+.0f} s "
            f"from the {offset.reference}'s) is not the cause."
        )
        yield found("handshake_failed", message, **facts, **offset.describe())


def refused_client(handshake: Handshake) -> Finding:
    """Report a refusal that no other finding explains."""
    facts = handshake.describe()
    facts["stage"] = "client_certificate"
    return found(
        "handshake_failed",
        f"{handshake.address} refuses the node's certificate, although nothing visible is wrong with it.",
        advice="Look at the server's log, and at the CA bundle and CRL with which it checks clients.",
        **facts,
    )


def server_name(handshake: Handshake, name: str) -> Iterator[Finding]:
    if handshake.leaf and not handshake.leaf.serves(name):
        names = handshake.leaf.host_names
        listed = ", ".join(names)
        message = f"The agent asks for {name}, but the certificate of {handshake.address} lists {listed}."
        yield found("server_name_mismatch", message, name=name, names=names)


def ca_changed(handshake: Handshake, leaf: Certificate, bundle_path: str) -> Finding:
    message = (
        f"The certificate of {handshake.address}, issued by {leaf.issuer}, has no chain to a key in {bundle_path}."
    )
    return found("ca_changed", message, server_certificate=leaf.describe())


def bundle_outdated(
    own: Sequence[Certificate], current: Sequence[Certificate], path: str, now: float
) -> Iterator[Finding]:
    """Report a CA that was extended with the same key after the node got its copy."""
    latest_own_end: dict[str, int] = {}
    for ca in sorted(own, key=lambda each: each.not_after):
        latest_own_end[ca.key_sha256] = ca.not_after
    extended = []
    for ca in current:
        if ca.key_sha256 in latest_own_end and latest_own_end[ca.key_sha256] < ca.not_after:
            extended.append(ca)
    if not extended:
        return
    ca = min(extended, key=lambda each: latest_own_end[each.key_sha256])
    end = latest_own_end[ca.key_sha256]
    yield found(
        "ca_bundle_outdated",
        f"In {path}, {ca.subject} ends on {iso(end)}. The CA's runs until {iso(ca.not_after)}.",
        severity="error" if end < now else "warning",
        not_after=iso(end),
    )


@dataclass(frozen=True)
class ExpiryNotice:
    """When the end of an authority's certificate or CRL is reported, and with which advice."""

    policy: Policy
    ca_advice: str
    server_advice: str
    # The least notice that is given without nodecert_warn_within.
    least: float = 0

    @classmethod
    def for_puppet(cls, policy: Policy) -> ExpiryNotice:
        return cls(policy, RENEW_PUPPET, RENEW_PUPPET, _LAST_DAYS)

    @classmethod
    def for_cluster(cls, policy: Policy) -> ExpiryNotice:
        """Some clusters give their API servers certificates of a month, and renew them by themselves."""
        return cls(policy, EXTEND_CLUSTER_CA, RENEW_API_SERVER)

    def is_due(self, start: float, end: float, now: float) -> bool:
        warn_within = self.policy.warn_within
        return ends_soon(start, end, now, warn_within) or (warn_within is None and end - now < self.least)


def is_urgent(end: float, now: float) -> bool:
    """A finding with this in its evidence fails a run as a broken host does."""
    return end - now < _LAST_DAYS


def expiries(
    server: Certificate | None, issuers: Sequence[Certificate], now: float, notice: ExpiryNotice
) -> Iterator[Finding]:
    if issuers:
        ca = min(issuers, key=lambda issuer: issuer.not_after)
        yield from _lifetime("ca", f"The CA certificate {ca.subject}", (ca.not_before, ca.not_after), now, notice)
    if server:
        what = f"The server certificate {server.subject}"
        yield from _lifetime("server_cert", what, (server.not_before, server.not_after), now, notice)


def crl_expiries(
    issuers: Sequence[Certificate], crls: Sequence[Crl], now: float, notice: ExpiryNotice
) -> Iterator[Finding]:
    for issuer in issuers:
        crl = crl_of(issuer, crls)
        if crl and crl.next_update:
            yield from _lifetime(
                "ca_crl", f"The CRL of {issuer.subject}", (crl.this_update, crl.next_update), now, notice
            )


def _lifetime(
    prefix: str, what: str, dates: tuple[float, float], now: float, notice: ExpiryNotice
) -> Iterator[Finding]:
    end = dates[1]
    advice = notice.server_advice if prefix == "server_cert" else notice.ca_advice
    # The playbook that renews answers for its own work, and its dry run is no failure.
    fails_run = is_urgent(end, now) and not notice.policy.renews_authority
    facts: dict[str, Any] = {"not_after": iso(end), "is_urgent": fails_run}
    if now > end:
        yield found(f"{prefix}_expired", f"{what} expired on {iso(end)}.", advice=advice, **facts)
    elif notice.is_due(*dates, now):
        yield found(f"{prefix}_expiring", f"{what} ends on {iso(end)}.", advice=advice, **facts)
