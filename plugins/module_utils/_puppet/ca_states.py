# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Bring one name at a Puppet CA to a state, touching only the record that the caller expects."""

from __future__ import annotations

import re
import time
from typing import Mapping, NamedTuple

from .._node import material, x509
from .._node.evidence import CertificateSummary, RequestSummary
from .ca_access import CaError
from .ca_admin import CaAdmin, require_name
from .extensions import name_of, trusted_facts
from .set_aside import set_aside_name

_CRL_PAUSES = (0, 0.5, 1, 2, 4)


def digest(text: str | None, option: str) -> str:
    digits = (text or "").replace(":", "").strip().lower()
    if not re.fullmatch("[0-9a-f]{64}", digits):
        raise CaError(f"{option} must be a SHA-256 digest of 64 hexadecimal digits.")
    return digits


class Expected(NamedTuple):
    key_sha256: str | None = None
    fingerprint: str | None = None
    extensions: Mapping[str, str] | None = None
    alt_names: list[str] | None = None

    def objection(self, found: RequestSummary) -> str | None:
        if self.key_sha256 not in (None, found["key_sha256"]):
            return f"is for the key {found['key_sha256']}, not {self.key_sha256}"
        if self.fingerprint not in (None, found["fingerprint"]):
            return f"has the fingerprint {found['fingerprint']}, not {self.fingerprint}"
        facts = trusted_facts(found["extensions"])
        if self.extensions is not None and facts != self.extensions:
            differing = {name_of(oid) for oid, dummy in set(facts.items()) ^ set(self.extensions.items())}
            return f"differs in the trusted facts {', '.join(sorted(differing))}"
        own = {f"DNS:{found['name']}"}
        if self.alt_names is not None and set(found["alt_names"]) - own != set(self.alt_names) - own:
            return f"has the alt names {', '.join(found['alt_names']) or 'none'}"
        return None


class Record:
    """What the CA holds for a name."""

    def __init__(self, ca: CaAdmin, name: str, *, check_mode: bool) -> None:
        require_name(name)
        self._ca = ca
        self._name = name
        self._check_mode = check_mode
        self._read_certificate()
        self.request = ca.read(lambda: ca.reader.request(name))["request"]
        self.state = "requested" if self.request else "absent"
        if self.certificate:
            self.state = "revoked" if self._is_revoked(self.certificate) else "signed"

    def make_signed(self, expected: Expected, *, spare_earlier: bool = False) -> None:
        """With `spare_earlier`, a wrong certificate is revoked by itself, and not with all that its name has."""
        if self.state == "signed" and self.certificate:
            self._require("certificate", self.certificate, expected if expected.key_sha256 else Expected())
            return
        if self.state != "requested" or not self.request:
            raise CaError(f"The CA has no request to sign for {self._name}: its record is {self.state}.")
        self._require("request", self.request, expected)
        self.state = "signed"
        if self._check_mode:
            return
        self._ca.sign(self._name)
        self._read_certificate()
        if not self.certificate:
            raise CaError(f"The CA signed {self._name}, but serves no certificate for it.")
        # The CA signs by name, so the request may have been swapped since it was read.
        as_requested = expected._replace(key_sha256=self.request["key_sha256"], fingerprint=None)
        objection = as_requested.objection(self.certificate)
        if objection:
            if spare_earlier and self._ca.can_set_aside:
                self.set_aside(Expected(), lapses=False).make_absent(Expected())
            else:
                self._revoke(self.certificate)
            raise CaError(f"The certificate issued for {self._name} {objection}. It has been revoked.")

    def make_revoked(self, expected: Expected) -> None:
        if not self.certificate:
            raise CaError(f"The CA has no certificate to revoke for {self._name}: its record is {self.state}.")
        self._require_agent()
        self._require("certificate", self.certificate, expected)
        if self.state == "signed":
            self._revoke(self.certificate)

    def make_absent(self, expected: Expected, *, revoke: bool = True) -> None:
        """Without `revoke`, a certificate works until it ends, and can no longer be revoked by name."""
        if self.certificate and revoke:
            self.make_revoked(expected)
        elif self.certificate:
            self._require_agent()
            self._require("certificate", self.certificate, expected)
        elif self.request:
            self._require("request", self.request, expected)
        if self.state != "absent" and not self._check_mode:
            self._ca.delete(self._name)
        self.state = "absent"

    def set_aside(self, expected: Expected, *, lapses: bool) -> Record:
        """Free the name, and return the record under its new one. The certificate goes on working."""
        if self.state != "signed" or not self.certificate:
            raise CaError(f"The record of {self._name} has become {self.state} since it was examined.")
        self._require_agent()
        self._require("certificate", self.certificate, expected)
        new_name = set_aside_name(self._name, self.certificate["serial"], lapses=lapses)
        self._ca.rename_record(self._name, new_name)
        try:
            renamed = Record(self._ca, new_name, check_mode=False)
            if renamed.certificate != self.certificate:
                raise CaError(f"The CA does not serve the record of {self._name} under the name {new_name}.")
        except CaError:
            self._ca.rename_record(new_name, self._name)
            raise
        self.state = "absent"
        return renamed

    def _require_agent(self) -> None:
        if self._name in self._ca.own_names:
            raise CaError(
                f"{self._name} is the name of the CA's server or of this credential, so it is not revoked or deleted "
                "(infrastructure_host). Follow Puppet's procedure for regenerating a server's certificate."
            )

    def _require(self, what: str, found: RequestSummary, expected: Expected) -> None:
        objection = expected.objection(found)
        if objection:
            raise CaError(f"The CA's {what} for {self._name} {objection}. Nothing was changed.")

    def _revoke(self, certificate: CertificateSummary) -> None:
        self.state = "revoked"
        if self._check_mode:
            return
        for pause in _CRL_PAUSES:
            time.sleep(pause)
            self._ca.revoke(self._name)
            if self._is_revoked(certificate):
                return
        raise CaError(f"The CA accepted the revocation of {self._name}, but its CRL does not list the serial.")

    def _read_certificate(self) -> None:
        held = self._ca.read(lambda: self._ca.reader.certificate(self._name))
        summaries = material.summaries(held)
        self.certificate: CertificateSummary | None = summaries[0] if summaries else None
        if held["certificates"] and not self.certificate:
            raise CaError(f"The CA's certificate for {self._name} cannot be read.")
        self.pem = x509.to_pem(held["certificates"]) if held["certificates"] else None

    def _is_revoked(self, certificate: CertificateSummary) -> bool:
        if self._is_on_crl(certificate):
            return True
        # Under enable-infra-crl, the CRL that the CA serves never lists an agent. Only a credential gets the status.
        return bool(self._ca.access.secret) and self._ca.status(self._name) == "revoked"

    def _is_on_crl(self, certificate: CertificateSummary) -> bool:
        crls = self._ca.read(lambda: self._ca.reader.crl([certificate["serial"]]))["crls"] or ()
        # Serials repeat between issuers, so the root's CRL says nothing about a node.
        own = [crl for crl in crls if crl["issuer"] == certificate["issuer"]]
        # A certificate from a CA that has since been replaced is revoked on the present one's list.
        return any(crl["revoked"] for crl in own or crls[:1])
