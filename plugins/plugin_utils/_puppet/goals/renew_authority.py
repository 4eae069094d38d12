# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Renew a CA host's, a compiler's or a PuppetDB host's certificates and CRLs, and every copy that the host has.

Keys, names and extensions stay as they are, so agents with the old bundle go on working. It is planned from the
authority's files alone, since the server may be down, and the host's own agent may have no usable configuration.
"""

from __future__ import annotations

from ..._model.findings import Finding, some
from ..._model.goals import RENEW_AUTHORITY
from ..._model.pki import crl_of, issuers_of
from ..._model.steps import Hold, Plan
from ..authority import rules
from ..authority.due import Due
from ..authority.evidence import Authority
from ..authority.planner import Planner
from ..evidence import PuppetInput


def diagnose(given: PuppetInput) -> tuple[list[Finding], Plan]:
    policy = given.policy
    if "as_authority" not in given.evidence:
        return [], Plan()
    host = Authority.of(policy.host, given.evidence)
    if not host:
        return [rules.not_surveyed(str(given.evidence["as_authority"]["problem"]))], Plan(RENEW_AUTHORITY)
    damage = rules.damage(host)
    if damage:
        return damage, Plan(RENEW_AUTHORITY)
    findings = list(rules.lifetimes(host, policy))
    signer = host.signer_among(given.peers, policy.delegate)
    if not signer or not signer.ca:
        return findings, _without_ca(host, given)
    if signer is not host and rules.damage(signer):
        message = f"The CA on {signer.host} has a fault of its own, and so hands nothing out. Cure that first."
        return findings, Plan(RENEW_AUTHORITY, holds=[Hold("authority_unusable", message)])
    plan = Planner(host, signer, signer.ca, given).plan()
    others = (
        signer.hosts_with_same_ca(given.peers)
        if plan.steps and signer.is_down and signer.host != policy.delegate
        else ()
    )
    if others:
        message = (
            f"The server on {signer.host} is down, and {some(others)} holds the same CA. "
            f"If {signer.host} is a standby, leave it out with --limit, and copy the renewed files to it. "
            f"If it is to run, add: nodecert_delegate: {signer.host}"
        )
        return findings, Plan(RENEW_AUTHORITY, holds=[Hold("may_be_standby", message)])
    return findings, plan


def _without_ca(host: Authority, given: PuppetInput) -> Plan:
    due = Due(host, given.policy, given.controller_time)
    periods = []
    for service in host.services:
        chain = issuers_of(service.cert.certificates[0], service.bundle.certificates) or ()
        periods += [(cert.not_before, cert.not_after) for cert in (service.cert.certificates[0], *chain)]
        periods += [(cert.not_before, cert.not_after) for cert in [service.superseded_cert] if cert]
        crls = [crl_of(issuer, service.crl.crls) for issuer in chain]
        periods += [(crl.this_update, crl.next_update) for crl in crls if crl and crl.next_update]
    is_named = due.parts & {"ca", "crl", "server"}
    if not is_named and not host.unfinished and not any(due.is_near_end(*period) for period in periods):
        return Plan()
    paths = ", ".join(dict.fromkeys(service.cert.path for service in host.services))
    message = (
        f"No host of this run holds the CA {host.served[0].issuer}. Run again with the CA host among the hosts. "
        f"If it is an outside CA, have its owner renew {paths}, and install that with their bundle and CRL."
    )
    return Plan(RENEW_AUTHORITY, holds=[Hold("ca_key_missing", message)])
