# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Replace a certificate that works, because it ends within nodecert_renew_within."""

from __future__ import annotations

from dataclasses import replace

from ..._model.goals import RENEW
from ..._model.pki import DAY, Certificate
from ..._model.steps import Plan
from .. import stored
from ..assembly import assemble
from ..case import Case
from ..identity_rules import renews_itself
from ..replacement import Replacement, issued, resumed, smallest

# A Puppet CA dates a certificate back by one day.
_JUST_ISSUED = 2 * DAY
# A certificate that ends sooner is left to lapse, which keeps the CRL short and needs no outage.
LAPSES_SOON = 90 * DAY


def plan(case: Case) -> Plan | None:
    cert = case.node.own_cert
    if not cert or case.needs_certificate:
        return None
    if not _is_begun(case) and not _is_due(case, cert):
        return None
    # A renewal that was begun goes before all others.
    deadline = 0 if _is_begun(case) else cert.not_after
    return replace(assemble(case, RENEW, _replacement(case, cert)), deadline=deadline)


def _is_due(case: Case, cert: Certificate) -> bool:
    node, days = case.node, case.policy.renew_within
    # If the CA's certificates are shorter than nodecert_renew_within, every run would renew.
    if not days or node.now - cert.not_before < _JUST_ISSUED or renews_itself(node, cert):
        return False
    return cert.not_after - node.now < days * DAY


def _is_begun(case: Case) -> bool:
    return case.has_begun(RENEW) or stored.is_unfinished_renewal(case)


def _replacement(case: Case, cert: Certificate) -> Replacement:
    node, at_ca = case.node, case.node.cert_at_ca
    begun = resumed(case)
    if begun:
        return begun
    # The CA may have a later certificate for this key already.
    if at_ca and at_ca != cert and case.is_usable(at_ca) and not _is_due(case, at_ca):
        return smallest(case)
    if at_ca and at_ca.key_sha256 == cert.key_sha256:
        return issued(case, lapses=at_ca.not_after - node.now <= LAPSES_SOON)
    return issued(case)
