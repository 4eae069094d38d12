# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Work out what an authority has to renew, and the new dates."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ....module_utils._puppet.extensions import trusted_facts
from ..._model.authority_rules import ExpiryNotice
from ..._model.evidence import CrlFile
from ..._model.pki import DAY, Certificate, Crl, crl_of, iso
from ..settings import PuppetPolicy
from .evidence import Authority

# Puppet's own ca_ttl. It takes the place of a life so short that the renewal would be due again at once.
_USUAL_LIFE = 5 * 365 * DAY
_SHORTEST_LIFE = 45 * DAY


@dataclass(frozen=True)
class Renewal:
    """A CA's or a service's certificate, or with `crl_file` the CRL that a CA has in that file."""

    cert: Certificate
    old_end: int
    dates: tuple[int, int]
    crl_file: CrlFile | None = None

    @property
    def mark(self) -> str:
        """By this, a later run knows the result."""
        return _mark(self.cert, self.dates[1])

    @property
    def ends(self) -> str:
        return f"ends {iso(self.old_end)}, then {iso(self.dates[1])}"


class Due:
    """What has ended or soon will, and what the operator, or a run that was cut short, has named."""

    def __init__(self, host: Authority, policy: PuppetPolicy, controller_time: float) -> None:
        self._host, self._policy = host, policy
        self.parts = set(policy.renew_authority)
        self.days = policy.authority_days
        for goal in reversed(host.unfinished_goals):
            self.parts.update(goal.get("parts", ()))
            self.days = self.days or goal.get("days")
        # Puppet too dates back by a day, for agents that lag. The host's own clock may be ahead.
        self._start = int(min(host.now, controller_time)) - DAY
        self._made_lately = {mark for goal in host.recent_goals for mark in goal.get("marks", ())}

    @cached_property
    def cas(self) -> list[Renewal]:
        """From the root down."""
        renewals = []
        for cert in reversed(self._host.ca.chain if self._host.ca else ()):
            renewal = self._renewal(cert, cert.not_before, cert.not_after)
            if self.days:
                renewal = Renewal(cert, cert.not_after, (self._start, self._host.now + self.days * DAY))
            if self._is_wanted("ca", cert.not_before, renewal):
                renewals.append(renewal)
        return renewals

    @cached_property
    def crls(self) -> list[Renewal]:
        renewals = []
        for file, issuer, crl in self._own_crls():
            if crl.next_update:
                renewal = self._renewal(issuer, crl.this_update, crl.next_update, file)
                if self._is_wanted("crl", crl.this_update, renewal):
                    renewals.append(renewal)
        return renewals

    def of_service(self, cert: Certificate, *, is_revoked: bool) -> Renewal | None:
        renewal = self._renewal(cert, cert.not_before, cert.not_after)
        return renewal if is_revoked or self._is_wanted("server", cert.not_before, renewal) else None

    def is_near_end(self, start: int, end: int) -> bool:
        return ExpiryNotice.for_puppet(self._policy).is_due(start, end, self._host.now)

    def _own_crls(self) -> Iterator[tuple[CrlFile, Certificate, Crl]]:
        ca = self._host.ca
        if not ca:
            return
        for file in ca.crl_files:
            for issuer in ca.chain:
                crl = crl_of(issuer, file.crls)
                if crl:
                    yield file, issuer, crl

    def _renewal(self, cert: Certificate, start: int, end: int, file: CrlFile | None = None) -> Renewal:
        life = end - start if end - start >= _SHORTEST_LIFE else _USUAL_LIFE
        return Renewal(cert, end, (self._start, max(self._host.now - DAY + life, end + 1)), file)

    def _is_wanted(self, part: str, start: int, renewal: Renewal) -> bool:
        """What this playbook made within the last day stays, unless it is asked for another life."""
        is_fresh = _mark(renewal.cert, renewal.old_end) in self._made_lately
        asks_another_life = part == "ca" and self.days and abs(renewal.dates[1] - renewal.old_end) > DAY
        if is_fresh and not asks_another_life:
            return False
        return part in self.parts or self.is_near_end(start, renewal.old_end)


def are_copies(first: Certificate, second: Certificate) -> bool:
    """Whether one can take the other's place, as PuppetDB's copy of its agent's certificate does."""
    return _identity(first) == _identity(second)


def _identity(cert: Certificate) -> tuple[object, ...]:
    return cert.subject, cert.issuer, cert.key_sha256, cert.alt_names, trusted_facts(cert.extensions)


def _mark(cert: Certificate, end: int) -> str:
    return f"{cert.key_sha256[:16]} {iso(end)}"
