# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A Puppet agent's files and its CA's record, side by side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...module_utils._puppet.conf import release_of
from .._model.evidence import CertificateFile, File, Handshake, KeyFile, Offset, Window, delegates_time
from .._model.pki import Certificate, Crl, crl_of, issuers_of, load_certificate, load_certificates

_KNOWN = ("present", "missing")
_OF_THE_DELEGATE = ("denied", "status", "ticket", "own_revocations", "was_retired", "last_heard")
_FILES = {"hostprivkey": "key", "hostcert": "cert", "localcacert": "bundle", "hostcrl": "crl"}
_NOT_READ: dict[str, Any] = {"state": "missing", "problem": None, "extensions": {}, "has_custom_attributes": False}


@dataclass(frozen=True)
class CaRecord:
    """What the CA holds for one name. A request is a summary: name, key_sha256, fingerprint, alt_names, extensions."""

    certificate: Certificate | None
    request: Mapping[str, Any] | None
    crls: tuple[Crl, ...]

    @classmethod
    def load(cls, name: Mapping[str, Any], crl: Mapping[str, Any]) -> CaRecord | None:
        if problem_with(name, crl):
            return None
        held = load_certificates(name["certificate"]["certificates"])
        return cls(held[0] if held else None, name["request"]["request"], tuple(map(Crl.load, crl["crls"] or ())))


def problem_with(name: Mapping[str, Any], crl: Mapping[str, Any]) -> str | None:
    """A CA may keep its CRL from anonymous clients. Without the rest, its record is unknown."""
    unread = [name[part] for part in ("certificate", "request") if name[part]["state"] not in _KNOWN]
    return next((part["problem"] for part in unread + [crl] * (crl["state"] == "failed")), None)


@dataclass(frozen=True)
class Operator:
    """What the delegate read over verified TLS, and the certificates that the operator trusts."""

    bundle: tuple[Certificate, ...]
    previous_bundle: tuple[Certificate, ...]
    record: CaRecord | None
    problem: str | None
    denied: Sequence[str]
    # The CA's own word on the record, which only a credential gets.
    status: str | None
    # The ticket for revoking the record, and the serials that an earlier repair of this node has revoked.
    ticket: Mapping[str, Any] | None
    own_revocations: Sequence[str]
    was_retired: bool
    # Seconds since the server last heard from the name. Only a delegate on the CA host knows.
    last_heard: int | None

    @classmethod
    def load(cls, answer: Mapping[str, Any] | None, name: str) -> Operator | None:
        if not answer or name not in answer.get("records", ()):
            return None
        own, crl = answer["records"][name], answer["crl"]
        return cls(
            bundle=load_certificates(answer["bundle"]),
            previous_bundle=load_certificates(answer["previous_bundle"]),
            record=CaRecord.load(own, crl),
            problem=problem_with(own, crl) or crl["problem"],
            **{field: own[field] for field in _OF_THE_DELEGATE},
        )

    @property
    def is_revoked(self) -> bool:
        """Of the certificate that the CA holds."""
        held = self.record and self.record.certificate
        if not self.record or not held:
            return False
        return self.status == "revoked" or any(held.serial in crl.revoked for crl in self.record.crls[:1])


@dataclass(frozen=True)
class LastRun:
    is_good: bool
    # Seconds since it ended.
    age: float


def _as_the_agent_loads_them(raw: Mapping[str, Any]) -> Mapping[str, Any]:
    """The probe is more lenient with a PEM file than the agent, whose word counts."""
    corrected = dict(raw)
    for setting, message in (raw.get("agent") or {}).get("unusable", {}).items():
        file = raw[_FILES[setting]]
        if file["state"] == "present":
            problem = f"{file['path']} is unusable: the agent cannot load it ({message})"
            corrected[_FILES[setting]] = {
                **dict.fromkeys(file),
                "path": file["path"],
                "state": "damaged",
                "problem": problem,
            }
    return corrected


class PuppetNode:
    """Built from a probe whose configuration is ok. `now` is the authority's time, or failing that the controller's."""

    def __init__(self, raw: Mapping[str, Any], answer: Mapping[str, Any] | None, *, controller_time: float) -> None:
        raw = _as_the_agent_loads_them(raw)
        self.config: Mapping[str, Any] = raw["config"]
        self.settings: Mapping[str, Any] = self.config["settings"]
        self.name: str = self.settings["certname"]
        self.cert_file = CertificateFile.load(raw["cert"])
        self.bundle_file = CertificateFile.load(raw["bundle"])
        self.key = KeyFile.load(raw["key"])
        self.crl_file = File(raw["crl"]["path"], raw["crl"]["state"], raw["crl"]["problem"])
        self.crls = tuple(map(Crl.load, raw["crl"]["crls"] or ()))
        # These come from the agent's own library, and so only if it was asked.
        self.agent: Mapping[str, Any] | None = raw.get("agent")
        self.extension_requests: Mapping[str, Any] = raw.get("extension_requests") or _NOT_READ
        self.digests: Mapping[str, str | None] = raw.get("digests") or {}
        self._agents_links = load_certificates(raw.get("links"))
        # The HTTP status with which the server answered when the node asked for its own record.
        self.proof: int | None = raw["proof"]
        self.last_run = raw["last_run"] and LastRun(raw["last_run"]["is_good"], raw["last_run"]["age"])
        self.uptime: float | None = raw["uptime"]
        self.other_pairs = [(load_certificate(each["certificate"]), each["key_sha256"]) for each in raw["other_pairs"]]
        self.keys_elsewhere: Mapping[str, str] = raw["keys_elsewhere"]
        self.disabled: str | None = raw["disabled"]
        self.infrastructure_files: Sequence[str] = raw["infrastructure"]
        self.quarantine: Mapping[str, Any] = raw["quarantine"]
        self.ca = Handshake.load(raw["ca_handshake"]) if raw["ca_handshake"] else None
        self.server = Handshake.load(raw["server_handshake"]) if raw["server_handshake"] else self.ca
        self.operator = Operator.load(answer, self.name)

        seen = raw["authority"]
        self.offset = Offset.from_date_header(seen and seen["time"])
        # The header is rounded down, and a CRL made within the same second must not seem to come from the future.
        self.now: float = seen["time"]["date"] + 1 if self.offset else controller_time
        if self.reaches_operators_ca:
            # A wrong date on the node's way must not make a good certificate look expired.
            self.now = delegates_time(answer, controller_time) or self.now
        self.served_bundle = load_certificates(seen and seen["bundle"]["certificates"])
        self.served_digest: str | None = seen and seen["bundle"]["sha256"]
        self.has_ruby_master: bool = bool(seen and seen["is_ruby_master"])
        self._seen_problem = seen and (seen["bundle"]["problem"] or problem_with(seen, seen["crl"]))
        self._reaches_no_ca = bool(seen) and seen["bundle"]["state"] in ("failed", "missing")
        self._seen_record = CaRecord.load(seen, seen["crl"]) if seen and not self._seen_problem else None

    @property
    def cert(self) -> Certificate | None:
        return self.cert_file.first

    @property
    def release(self) -> tuple[int, ...]:
        return release_of(self.config["version"])

    @property
    def works(self) -> bool:
        """By the agent's own word where it was asked, and else by the server's."""
        return self.agent["state"] == "works" if self.agent else self.proof == 200

    @property
    def is_refused(self) -> bool:
        """Whether the CA's own server ends the handshake when it sees the node's certificate."""
        return self.ca is not None and self.ca.client_certificate == "refused"

    @property
    def request_may_be_secret(self) -> bool:
        """The challenge password is a custom attribute. A file that the probe cannot read may hold one too."""
        file = self.extension_requests
        return bool(file["has_custom_attributes"]) or file["state"] not in ("ok", "missing")

    @property
    def own_cert(self) -> Certificate | None:
        """The node's certificate, unless it is another name's."""
        return self.cert if self.cert and self.cert.name == self.name else None

    @property
    def bundle(self) -> tuple[Certificate, ...]:
        return self.bundle_file.certificates

    @cached_property
    def handshakes(self) -> list[Handshake]:
        return list(dict.fromkeys(each for each in (self.ca, self.server) if each))

    @cached_property
    def links(self) -> tuple[Certificate, ...]:
        """The intermediates that servers send, which the agent too would use."""
        return (*(link for each in self.handshakes for link in each.certificates[1:]), *self._agents_links)

    def servers_verify_against(self, trusted: Sequence[Certificate]) -> bool:
        return all(issuers_of(each.leaf, trusted, self.links) for each in self.handshakes if each.leaf)

    @cached_property
    def reaches_operators_ca(self) -> bool:
        return bool(self.operator and self.ca and self.ca.leaf and self.servers_verify_against(self.operator.bundle))

    @cached_property
    def record(self) -> CaRecord | None:
        """The delegate's reading where there is one, else the node's."""
        return (self.operator and self.reaches_operators_ca and self.operator.record) or self._seen_record

    @property
    def record_problem(self) -> str | None:
        """The delegate can read for a node that may not, but it cannot mend the node's way to the CA."""
        return None if self.record and not self._reaches_no_ca else self._seen_problem

    @property
    def record_is_verified(self) -> bool:
        return self.reaches_operators_ca or self.servers_verify_against(self.bundle)

    @property
    def held_cert(self) -> Certificate | None:
        return self.record.certificate if self.record else None

    @property
    def pending(self) -> Mapping[str, Any] | None:
        return self.record.request if self.record else None

    @property
    def effective_cert(self) -> Certificate | None:
        """The certificate that the agent would run with: its own, or the one that it would download."""
        if self.cert_file.state == "missing" and self.key.fits(self.held_cert):
            return self.held_cert
        return self.own_cert

    @property
    def authority_bundle(self) -> tuple[Certificate, ...]:
        """The best knowledge of the CA's true certificates."""
        if self.operator and self.reaches_operators_ca:
            return self.operator.bundle
        return self.served_bundle or self.bundle

    @cached_property
    def bundle_problem(self) -> str | None:
        path = self.bundle_file.path
        if not self.bundle_file.is_present:
            return self.bundle_file.problem if self.bundle_file.state == "damaged" else None
        if not any(each.is_root for each in self.bundle):
            return f"{path} lacks the root of the chain"
        for leaf in (each.leaf for each in self.handshakes if each.leaf):
            completed = issuers_of(leaf, self.bundle, self.served_bundle)
            if completed and not issuers_of(leaf, self.bundle, self.links):
                return f"{path} lacks the intermediate {completed[0].subject}"
        return None

    @property
    def has_sound_bundle(self) -> bool:
        return self.bundle_file.is_present and not self.bundle_problem

    def crl_issuers(self, trusted: Sequence[Certificate]) -> list[Certificate]:
        """The CAs whose CRL the agent needs when it trusts these certificates."""
        depth = {"chain": None, "leaf": 1, "false": 0}[self.settings["certificate_revocation"]]
        leaves = [leaf for leaf in (self.cert, *(each.leaf for each in self.handshakes)) if leaf]
        chains = (issuers_of(leaf, trusted, self.links) or () for leaf in leaves)
        return list(dict.fromkeys(issuer for chain in chains for issuer in chain[:depth]))

    @property
    def needs_more_crls_than_it_reads(self) -> bool:
        """Agents before Puppet 6 load only the first CRL of the file."""
        return () < self.release < (6,) and len(self.crl_issuers(self.authority_bundle)) > 1

    def crl_problem(self, crls: Sequence[Crl], trusted: Sequence[Certificate]) -> str | None:
        for issuer in self.crl_issuers(trusted):
            crl = crl_of(issuer, crls)
            if crl is None:
                return f"has no CRL from {issuer.subject}"
            if crl.has_expired(self.now):
                return f"has an expired CRL from {issuer.subject}"
            if crl.this_update > self.now + 60:
                return f"has a CRL from {issuer.subject} that is dated in the future"
        return None

    def is_revoked(self, certificate: Certificate) -> bool:
        if self.is_on_crl(certificate):
            return True
        # Under enable-infra-crl, no agent is ever on the CRL that the CA serves.
        if certificate == self.held_cert:
            return self.operator is not None and self.reaches_operators_ca and self.operator.status == "revoked"
        is_ours = certificate == self.own_cert and issuers_of(certificate, self.authority_bundle, self.links)
        has_crl = self.record is not None and bool(self.record.crls)
        is_sound = certificate.is_valid_at(self.now) and not certificate.weakness and self.key.fits(certificate)
        return bool(is_ours and is_sound and has_crl and self.is_refused and not self._has_expired_crl)

    @property
    def _has_expired_crl(self) -> bool:
        return self.record is not None and any(crl.has_expired(self.now) for crl in self.record.crls)

    def is_on_crl(self, certificate: Certificate) -> bool:
        chain = issuers_of(certificate, self.authority_bundle + self.bundle, self.links)
        theirs = self.record.crls if self.record else ()
        current = crl_of(chain[0], theirs) if chain else None
        crls = [current or (crl_of(chain[0], self.crls) if chain else None)]
        # A record from a CA that has since been replaced is revoked on the present one's list.
        if not current and certificate == self.held_cert:
            crls += theirs[:1]
        return any(crl and certificate.serial in crl.revoked for crl in crls)

    def is_good(self, certificate: Certificate | None) -> bool:
        """Whether the agent would work with this certificate, its present key and the CA's true bundle."""
        return self.key.fits(certificate) and self.is_in_force(certificate)

    def is_in_force(self, certificate: Certificate | None) -> bool:
        """Whether the holder of its key can act under the node's name."""
        return bool(
            certificate
            and certificate.name == self.name
            # What the delegate reads may have been signed since the node read the time.
            and certificate.not_before <= self.now + 60
            and self.now <= certificate.not_after
            and issuers_of(certificate, self.authority_bundle, self.links)
            and not self.is_revoked(certificate)
        )

    @property
    def windows(self) -> list[Window]:
        trusted = self.bundle or self.served_bundle
        servers = [(f"the certificate of {each.address}", each.leaf) for each in self.handshakes if each.leaf]
        leaves = servers + ([("its certificate", self.effective_cert)] if self.effective_cert else [])
        chains = [issuer for dummy, leaf in leaves for issuer in issuers_of(leaf, trusted, self.links) or ()]
        # A node without a CRL downloads the CA's.
        crls = self.record.crls if self.record and self.crl_file.state == "missing" else self.crls
        used = [crl for issuer in self.crl_issuers(trusted) if (crl := crl_of(issuer, crls))]
        return [
            *(Window("the CRL", crl.this_update, crl.next_update) for crl in used),
            *(Window.of(what, leaf) for what, leaf in leaves),
            *(Window.of("the CA's certificate", issuer) for issuer in chains),
        ]
