# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plan the renewal of one host's certificates and CRLs, and of every copy that the host has.

The CA comes first, then its CRLs, then the services' certificates.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

from ....module_utils._node.x509 import to_pem
from ....module_utils._puppet.authority.services import NO_UNIT, SERVER
from ....module_utils._puppet.ca_reader import name_problem
from ..._model.goals import RENEW_AUTHORITY
from ..._model.pki import Certificate, Crl, crl_of, iso
from ..._model.steps import Hold, Plan, Step
from ..evidence import PuppetInput
from .due import Due, Renewal, are_copies
from .evidence import Authority, Ca, KeptRenewal, Service
from .steps import Steps, reload_command, result_of


class Planner:
    def __init__(self, host: Authority, signer: Authority, ca: Ca, given: PuppetInput) -> None:
        self._host, self._ca, self._policy = host, ca, given.policy
        self._signer = signer
        self._due = Due(host, given.policy, given.controller_time)
        # What the CA host renews before this host's turn comes.
        at_ca = self._due if signer is host else Due(signer, given.policy, given.controller_time)
        self._cas = [each for each in at_ca.cas if ca.key_of(ca.issuer_of(each.cert))]
        self._crls = [each for each in at_ca.crls if ca.key_of(each.cert)]
        self._without_key = [each for each in (*at_ca.cas, *at_ca.crls) if each not in (*self._cas, *self._crls)]
        self._steps = Steps(host, signer, ca, given.policy, self._cas)
        self._held_afterwards: list[Hold] = []
        self._leaves: list[Renewal] = []
        # By the fingerprint of each outdated certificate, the one that is, or is renewed to be, its successor.
        self._newest: dict[str, Certificate] = {}
        for cert in host.served:
            self._plan_certificate(cert)

    def plan(self) -> Plan:
        host = self._host
        afterwards = [*map(self._key_missing, self._without_key if host.ca else ()), *self._held_afterwards]
        shortened = [each for each in self._cas if host.ca and each.dates[1] <= each.old_end]
        if shortened:
            cert = shortened[0].cert
            mistake = (
                f"nodecert_authority_days is {self._due.days}, but {cert.subject} runs until {iso(cert.not_after)}."
            )
            return Plan(RENEW_AUTHORITY, mistake=mistake)
        renews_own_crl = host.ca and self._crls
        lagging = [service for service in host.services if self._lags(service)]
        if not self._outdated and not renews_own_crl and not host.unfinished and not lagging:
            return Plan(RENEW_AUTHORITY, holds=afterwards) if afterwards else Plan()

        services = [
            service
            for service in host.services
            if host.unfinished
            or service in lagging
            or (host.ca and service.name == SERVER and renews_own_crl)
            or self._reads_new_files(service.paths)
        ]
        without_way = [each for each in services if not each.has_unit and not reload_command(each, self._policy)]
        holds = [Hold("rehearsal_failed", NO_UNIT[each.name]) for each in without_way]
        steps = [*self._signing_steps(), self._swap(), self._steps.reload(services, verify=self._can_work)]
        return Plan(RENEW_AUTHORITY, [*steps, self._steps.release()], holds, held_afterwards=afterwards)

    def _plan_certificate(self, served: Certificate) -> None:
        """An agent that renews its own certificate leaves PuppetDB's copy behind, which then needs no signature."""
        held = [file.first for file in self._host.cert_files.values() if file.first]
        copies = [cert for cert in held if are_copies(cert, served)]
        newest = max(copies, key=lambda cert: cert.not_after)
        if newest.fingerprint in self._newest:
            return
        is_ours = self._ca.has_issued(newest) and not name_problem(newest.name or "")
        is_revoked = is_ours and self._ca.has_revoked(newest)
        renewal = self._due.of_service(newest, is_revoked=is_revoked)
        if is_revoked and newest.name not in self._policy.reenrol_revoked:
            line = f"nodecert_reenrol_revoked: [{newest.name}]"
            message = f"The certificate of {newest.name} is revoked. If its key is safe, add: {line}"
            self._held_afterwards.append(Hold("revoked_on_purpose", message))
            return
        if renewal and not (is_ours and self._ca.key.is_present):
            message = (
                f"The key of {newest.issuer} is not on {self._signer.host}. Have its owner renew {newest.subject}."
            )
            self._held_afterwards.append(Hold("ca_key_missing", message))
            renewal = None
        if renewal:
            self._leaves.append(renewal)
        self._newest.update({cert.fingerprint: newest for cert in copies if renewal or cert != newest})

    @cached_property
    def _outdated(self) -> dict[str, str]:
        """By path, what is outdated in each file that is to be replaced."""
        host, outdated = self._host, {}
        bundles = [*([host.ca.bundle] if host.ca else []), *host.bundle_files.values(), *host.cert_files.values()]
        for file in bundles:
            changes = [change for cert in file.certificates for change in self._change_of(cert)]
            if changes:
                outdated[file.path] = ", ".join(changes)
        has_other_work = bool(outdated or self._crls or host.unfinished)
        for crl_file in host.crl_files.values():
            changes = list(self._changes_of_crls(crl_file.crls, only_due=not has_other_work))
            if changes and not (host.ca and crl_file in host.ca.crl_files):
                outdated[crl_file.path] = ", ".join(changes)
        return outdated

    def _change_of(self, cert: Certificate) -> Iterator[str]:
        current = self._newest.get(cert.fingerprint)
        for ca in self._ca.chain:
            if (ca.subject, ca.key_sha256) == (cert.subject, cert.key_sha256):
                current = ca
        if not current:
            return
        ends = [each.dates[1] for each in (*self._cas, *self._leaves) if each.cert == current]
        end = max([current.not_after, *ends])
        if end > cert.not_after:
            yield f"{cert.subject} ends {iso(cert.not_after)}, then {iso(end)}"

    def _changes_of_crls(self, copies: Sequence[Crl], *, only_due: bool) -> Iterator[str]:
        """Every revocation dates the CA's CRL anew, and that alone is no reason to reload a server."""
        file = self._ca.crl_files[0]
        for issuer in self._ca.chain:
            copy, current = crl_of(issuer, copies), crl_of(issuer, file.crls)
            if not copy or not current or not copy.next_update or not current.next_update:
                continue
            ends = [each.dates[1] for each in self._crls if (each.cert, each.crl_file) == (issuer, file)]
            end = max([current.next_update, *ends])
            is_wanted = (
                not only_due or "crl" in self._due.parts or self._due.is_near_end(copy.this_update, copy.next_update)
            )
            lacks_entries = not only_due and current.this_update > copy.this_update
            if (end > copy.next_update and is_wanted) or lacks_entries:
                yield f"the CRL of {issuer.subject} ends {iso(copy.next_update)}, then {iso(end)}"

    def _lags(self, service: Service) -> bool:
        """An agent or an operator may have renewed the file, and nobody reloaded the service."""
        old = service.superseded_cert
        if not old:
            return False
        is_revoked = self._ca.has_issued(old) and self._ca.has_revoked(old)
        return self._due.of_service(old, is_revoked=is_revoked) is not None

    def _reads_new_files(self, paths: Iterable[str]) -> bool:
        return any(path in self._outdated for path in paths)

    @property
    def _can_work(self) -> bool:
        """No agent accepts a server while something has ended that cannot be renewed here."""
        host = self._host
        checked = {"chain": self._ca.chain, "leaf": self._ca.chain[:1]}.get(host.revocation, ())
        for each in self._without_key:
            if each.old_end < host.now and (not each.crl_file or each.cert in checked):
                return False
        unrenewed = [cert for cert in host.served if cert.fingerprint not in self._newest]
        return all(cert.is_valid_at(host.now) and not self._ca.has_revoked(cert) for cert in unrenewed)

    def _signing_steps(self) -> Iterator[Step]:
        host, steps = self._host, self._steps
        own = [*self._cas, *self._crls] if host.ca else []
        goal: KeptRenewal = {
            "goal": RENEW_AUTHORITY.name,
            "parts": sorted(self._due.parts),
            "days": self._due.days,
            "marks": [each.mark for each in (*own, *self._leaves)],
        }
        yield steps.quarantine(goal, list(self._outdated))
        if host.ca:
            yield from map(steps.extend_ca, self._cas)
            for file, renewals in groupby(self._crls, key=lambda each: each.crl_file):
                if file:
                    yield steps.renew_crl(file.path, list(renewals))
        yield from map(steps.renew_certificate, self._leaves)
        if not host.ca:
            yield steps.fetch()

    def _swap(self) -> Step:
        host = self._host
        renewed = [each.cert for each in self._leaves]
        existing = {result_of(cert): to_pem([cert.encoded]) for cert in self._newest.values() if cert not in renewed}
        listed = "; ".join(f"{path} ({changes})" for path, changes in self._outdated.items())
        return self._steps.swap(
            f"Install the new files, and keep the old ones: {listed}"
            if listed
            else "Check the files that are in place",
            {
                "files": list(self._outdated),
                "successors": {fingerprint: result_of(cert) for fingerprint, cert in self._newest.items()},
                "records": {self._steps.record_of(cert): result_of(cert) for cert in renewed if host.ca},
                "verify": self._can_work,
            },
            inputs=[result_of(cert) for cert in renewed],
            existing=existing,
        )

    def _key_missing(self, renewal: Renewal) -> Hold:
        ca, cert = self._ca, renewal.cert
        if renewal.crl_file:
            owner, path = cert, renewal.crl_file.path
            what, task = f"The CRL of {cert.subject}", "for a new CRL, and put it in the place of the old one"
        else:
            owner, path = ca.issuer_of(cert), ca.bundle.path
            what = cert.subject
            task = (
                "to sign this certificate anew with the same serial, subject, key and extensions, "
                "and put the result in its place"
            )
        return Hold(
            "ca_key_missing",
            f"{what} ends on {iso(renewal.old_end)}, and the key of {owner.subject} is not on this host. "
            f"Hand {path} to that key's owner, ask {task} there. Then run renew_authority again.",
        )
