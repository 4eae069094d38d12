# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The faults in an authority's own files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ....module_utils._puppet.conf import release_of
from ..._model import authority_rules
from ..._model.evidence import CertificateFile, File, KeyFile
from ..._model.findings import Finding, Findings
from ..._model.pki import Certificate, crl_of, issuers_of
from ..catalogue import found
from ..settings import PuppetPolicy
from .evidence import Authority, Ca, Service

_RESTORE = "Restore the file from a backup, and run the renew_authority playbook again. It has changed nothing."
_ROOT_KEY = (
    "Put the root's key there, without a password. If it is kept elsewhere, move this file away. Then run again."
)


def with_agents_findings(own: Sequence[Finding], of_agent: Iterable[Finding]) -> list[Finding]:
    """The advice for an agent's damaged file is a repair, which leaves an authority alone. So the authority's wins."""
    paths = {(each.code, each.evidence.get("path")) for each in own}
    advice = {each.code: each.advice for each in own}
    others = [
        replace(each, advice=advice[each.code]) if each.code in advice else each
        for each in of_agent
        if (each.code, each.evidence.get("path")) not in paths or not each.evidence.get("path")
    ]
    return [*others, *own]


def not_surveyed(problem: str) -> Finding:
    message = f"The files of the host's Puppet Server or PuppetDB could not be examined: {problem.rstrip('.')}."
    return found("evidence_incomplete", message, advice="Remove the cause, and run again with --become.")


def damage(host: Authority) -> list[Finding]:
    """Return the faults with which nothing may be renewed."""
    if release_of(host.version) < (6,):
        message = f"This authority runs Puppet {host.version}, and renew_authority needs 6 or later."
        return [found("evidence_incomplete", message, advice="Upgrade it, or renew it by hand.")]
    findings = list(_of_ca(host.ca, host.revocation)) if host.ca else []
    for service in host.services:
        findings += _of_service(service)
    for code, files in (("ca_bundle_damaged", host.bundle_files), ("crl_unusable", host.crl_files)):
        for file in files.values():
            if file.state != "missing":
                findings += _unusable(code, file)
    return findings


def lifetimes(host: Authority, policy: PuppetPolicy) -> Findings:
    """These need no server that answers."""
    now, notice = host.now, authority_rules.ExpiryNotice.for_puppet(policy)
    for service in host.services:
        leaf = service.cert.first
        trusted = host.ca.chain if host.ca else service.bundle.certificates
        chain = issuers_of(leaf, trusted) if leaf else None
        for finding in authority_rules.expiries(leaf, chain or (), now, notice):
            # A copy that ends says nothing about the CA itself.
            if host.ca or finding.code.startswith("server_cert"):
                yield finding
    if host.ca:
        for file in host.ca.crl_files:
            yield from authority_rules.crl_expiries(host.ca.chain, file.crls, now, notice)
    if host.unfinished:
        message = f"A renewal of this authority was cut short. Its files are in {host.unfinished}."
        advice = "Run the renew_authority playbook, which finishes it."
        yield found("repair_unfinished", message, advice=advice, path=host.unfinished)


def _of_ca(ca: Ca, revocation: str) -> Findings:
    yield from _unusable("ca_bundle_damaged", ca.bundle)
    if ca.key.state != "missing":
        yield from _unusable("key_unusable", ca.key)
    if ca.root_key.state != "missing":
        yield from _unusable("key_unusable", ca.root_key, _ROOT_KEY)
    for file in ca.crl_files:
        yield from _unusable("crl_unusable", file)
    advice = "Write a hexadecimal number into it that is above every serial in inventory.txt, and run again."
    yield from _unusable("evidence_incomplete", ca.serial, advice)
    if not ca.bundle.is_present:
        return
    if not ca.chain:
        yield found("ca_bundle_damaged", f"{ca.bundle.path} has no whole chain up to a root.", advice=_RESTORE)
        return
    yield from _mismatch(ca.key, ca.chain[0], ca.bundle)
    if len(ca.chain) > 1 and not any(map(ca.root_key.fits, ca.chain)):
        yield from _mismatch(ca.root_key, ca.chain[-1], ca.bundle, _ROOT_KEY)
    file = ca.crl_files[0]
    for issuer in ca.chain if revocation == "chain" else ca.chain[:1]:
        if file.is_present and not crl_of(issuer, file.crls):
            yield found("crl_unusable", f"{file.path} has no CRL from {issuer.subject}.", advice=_RESTORE)


def _of_service(service: Service) -> Findings:
    yield from _unusable("cert_damaged", service.cert)
    yield from _unusable("key_unusable", service.key)
    yield from _unusable("ca_bundle_damaged", service.bundle)
    leaf = service.cert.first
    if not leaf:
        return
    yield from _mismatch(service.key, leaf, service.cert)
    if service.bundle.is_present and not issuers_of(leaf, service.bundle.certificates, service.cert.certificates[1:]):
        message = f"{service.cert.path}, issued by {leaf.issuer}, does not verify against {service.bundle.path}."
        yield found("cert_wrong_issuer", message, advice=_RESTORE)


def _unusable(code: str, file: File, advice: str = _RESTORE) -> Findings:
    if file.is_out_of_reach:
        yield found("files_unreadable", f"{file.problem}.", paths=[file.path])
    elif not file.is_present:
        yield found(code, f"{file.problem}.", advice=advice, path=file.path)


def _mismatch(key: KeyFile, cert: Certificate, file: CertificateFile, advice: str = _RESTORE) -> Findings:
    if key.is_present and not key.fits(cert):
        message = f"{key.path} is not the key of {cert.subject} in {file.path}."
        yield found("cert_key_mismatch", message, advice=advice, key=key.describe())
