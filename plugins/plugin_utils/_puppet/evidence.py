# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A Puppet agent's files and its CA's record, side by side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from ...module_utils._node.evidence import FileEvidence, RequestSummary
from ...module_utils._puppet.authority.renewal_types import AuthorityEvidence
from ...module_utils._puppet.conf import release_of
from ...module_utils._puppet.evidence import ExtensionRequests, PuppetEvidence, SeenAtCa, Verdict
from .._model.evidence import (
    CertificateFile,
    CrlFile,
    Handshake,
    KeyFile,
    Offset,
    ValidityPeriod,
    delegates_time,
)
from .._model.pki import Certificate, Crl, crl_of, issuers_of, load_certificate, load_certificates
from .._model.steps import AgentEvidence
from .ca_record import CaAnswer, CaRecord, DelegateReading, problem_with
from .settings import PuppetPolicy

_NO_EXTENSION_REQUESTS: ExtensionRequests = {
    "state": "missing",
    "problem": None,
    "extensions": {},
    "has_custom_attributes": False,
}
# How many CAs above a certificate need a CRL, for each value of certificate_revocation.
_CRL_DEPTH = {"chain": None, "leaf": 1, "false": 0}
# What the delegate reads may have been signed since the authority's time was read.
_GRACE_SECONDS = 60


class SurveyedEvidence(PuppetEvidence, total=False):
    # What renew_authority adds, on a host that is an authority.
    as_authority: AuthorityEvidence


PuppetInput = AgentEvidence[PuppetPolicy, SurveyedEvidence, CaAnswer]


def _as_the_agent_loads_them(raw: PuppetEvidence) -> PuppetEvidence:
    """Mark the files that the agent cannot load as damaged. The probe is more lenient with PEM."""
    unusable = (raw.get("agent") or Verdict()).get("unusable", {})

    def damage(setting: str, file: FileEvidence) -> FileEvidence | None:
        if setting not in unusable or file["state"] != "present":
            return None
        problem = f"{file['path']} is unusable: the agent cannot load it ({unusable[setting]})"
        return {"path": file["path"], "state": "damaged", "problem": problem}

    corrected = raw.copy()
    if damaged := damage("hostprivkey", raw["key"]):
        corrected["key"] = {**damaged, "sha256": None}
    if damaged := damage("hostcert", raw["cert"]):
        corrected["cert"] = {**damaged, "certificates": None}
    if damaged := damage("localcacert", raw["bundle"]):
        corrected["bundle"] = {**damaged, "certificates": None}
    if damaged := damage("hostcrl", raw["crl"]):
        corrected["crl"] = {**damaged, "crls": None}
    return corrected


class PuppetNode:
    """The evidence of a probe whose configuration is ok, with the delegate's answer."""

    def __init__(
        self,
        raw: PuppetEvidence,
        answer: CaAnswer | None,
        *,
        controller_time: float,
    ) -> None:
        raw = _as_the_agent_loads_them(raw)
        self.config = raw["config"]
        self.settings = self.config["settings"]
        self.name = self.settings["certname"]
        self.cert_file = CertificateFile.load(raw["cert"])
        self.bundle_file = CertificateFile.load(raw["bundle"])
        self.key = KeyFile.load(raw["key"])
        self.crl_file = CrlFile.load(raw["crl"])
        self.crls = self.crl_file.crls
        self.other_pairs = [(load_certificate(pair["certificate"]), pair["key_sha256"]) for pair in raw["other_pairs"]]
        self.keys_elsewhere = raw["keys_elsewhere"]
        self.infrastructure_files = raw["infrastructure"]
        self.quarantine = raw["quarantine"]
        self.disabled = raw["disabled"]
        self.uptime = raw["uptime"]
        self.unwritable = raw.get("unwritable") or ()
        self.old_daemon = raw.get("old_daemon")
        self.without_overrides = raw.get("without_overrides")
        # If this is the node as it would be at another CA: the name's certificates from the CA that it leaves.
        self.from_old_ca: Sequence[Certificate] | None = None
        self.last_run_age = raw["last_run_age"]

        # These come from the agent's own library, and so only if it was asked.
        self.agent = raw.get("agent") or Verdict()
        self.extension_requests = raw.get("extension_requests") or _NO_EXTENSION_REQUESTS
        self.digests: Mapping[str, str | None] = raw.get("digests") or {}

        self.ca_handshake = Handshake.load(raw["ca_handshake"]) if raw["ca_handshake"] else None
        self.server_handshake = self.ca_handshake
        if raw["server_handshake"]:
            self.server_handshake = Handshake.load(raw["server_handshake"])
        self.proof = raw["proof"]
        self.delegate = DelegateReading.load(answer, self.name)

        # The authority's time, or failing that the controller's.
        self.now = controller_time
        self.offset: Offset | None = None
        self.served_bundle: tuple[Certificate, ...] = ()
        self.served_digest: str | None = None
        self.has_ruby_master = False
        self._reaches_no_ca = False
        self._seen_problem: str | None = None
        self._seen_record: CaRecord | None = None
        if raw["authority"] is not None:
            self._load_what_the_node_saw(raw["authority"])
        if self.reaches_operators_ca:
            # A wrong date on the node's way must not make a good certificate look expired.
            self.now = delegates_time(answer, controller_time) or self.now

    def _load_what_the_node_saw(self, seen: SeenAtCa) -> None:
        self.offset = Offset.from_date_header(seen["time"])
        if seen["time"]:
            # The header is rounded down, and a CRL of the same second must not lie in the future.
            self.now = seen["time"]["date"] + 1
        bundle = seen["bundle"]
        self.served_bundle = load_certificates(bundle["certificates"])
        self.served_digest = bundle["sha256"]
        self.has_ruby_master = bool(seen["is_ruby_master"])
        self._reaches_no_ca = bundle["state"] in ("failed", "missing")
        self._seen_problem = bundle["problem"] or problem_with(seen, seen["crl"])
        if not self._seen_problem:
            self._seen_record = CaRecord.load(seen, seen["crl"])

    @property
    def cert(self) -> Certificate | None:
        return self.cert_file.first

    @property
    def own_cert(self) -> Certificate | None:
        """The node's certificate, unless it is another name's."""
        if self.cert and self.cert.name == self.name:
            return self.cert
        return None

    @property
    def effective_cert(self) -> Certificate | None:
        """The certificate that the agent would run with: its own, or one that it would download."""
        if self.cert_file.state == "missing" and self.key.fits(self.cert_at_ca):
            return self.cert_at_ca
        return self.own_cert

    @property
    def bundle(self) -> tuple[Certificate, ...]:
        return self.bundle_file.certificates

    @property
    def staged_keys(self) -> Mapping[str, str]:
        """The keys that an unfinished repair has made, by the digest of their public half."""
        return self.quarantine["staged_keys"]

    def has_key(self, sha256: str) -> bool:
        """Whether this is the agent's key, or a staged one."""
        return sha256 == self.key.sha256 or sha256 in self.staged_keys

    @property
    def release(self) -> tuple[int, ...]:
        return release_of(self.config["version"])

    @property
    def checks_revocation(self) -> bool:
        return self.settings["certificate_revocation"] != "false"

    @property
    def works(self) -> bool:
        """Whether the agent says that it works or, if it was not asked, the server accepts it."""
        if self.agent:
            return self.agent["state"] == "works"
        return self.proof == 200

    @cached_property
    def is_from_a_second_ca(self) -> bool:
        """Whether the server accepts the node's certificate, although another CA than its own has issued it."""
        cert = self.own_cert
        if not cert or not self.served_bundle or not (self.works or self.proof == 200):
            return False
        return not self.chain_of(cert, self.authority_bundle)

    def is_from_its_ca(self, cert: Certificate) -> bool:
        """Whether the CA that answers the node has issued it. Of several CAs, it signs the first CRL."""
        issuers = self.chain_of(cert, self.served_bundle or self.authority_bundle)
        return bool(issuers) and all(crl.is_from(issuers[0]) for crl in self.crls_at_ca[:1])

    def setting_of(self, handshake: Handshake) -> str | None:
        """The setting that sends the agent to this server. Only the agent's library tells."""
        lines = self.settings.get("lines")
        if lines is None or "use_srv_records" in lines:
            return None
        if handshake is not self.server_handshake and "ca_server" in lines:
            return "ca_server"
        return "server_list" if "server_list" in lines else "server"

    @property
    def is_refused(self) -> bool:
        """Whether the CA's own server ends the handshake when it sees the node's certificate."""
        return self.ca_handshake is not None and self.ca_handshake.client_certificate == "refused"

    @property
    def request_may_be_secret(self) -> bool:
        """Whether csr_attributes.yaml may have a custom attribute, such as a challenge password."""
        file = self.extension_requests
        return bool(file["has_custom_attributes"]) or file["state"] not in ("ok", "missing")

    @cached_property
    def handshakes(self) -> list[Handshake]:
        handshakes = []
        for handshake in (self.ca_handshake, self.server_handshake):
            if handshake and handshake not in handshakes:
                handshakes.append(handshake)
        return handshakes

    @property
    def ca_server_cert(self) -> Certificate | None:
        """The certificate with which the CA's server answered the node."""
        return self.ca_handshake.leaf if self.ca_handshake else None

    @property
    def server_address(self) -> str:
        return self.server_handshake.address if self.server_handshake else "The server"

    @property
    def server_certs(self) -> list[Certificate]:
        return [handshake.leaf for handshake in self.handshakes if handshake.leaf]

    @cached_property
    def links(self) -> tuple[Certificate, ...]:
        """The intermediates that servers send, which the agent too would use."""
        sent: tuple[Certificate, ...] = ()
        for handshake in self.handshakes:
            sent += handshake.certificates[1:]
        return sent

    def chain_of(self, cert: Certificate, trusted: Sequence[Certificate]) -> tuple[Certificate, ...]:
        """Return the CAs above the certificate. There are none if it does not verify."""
        return issuers_of(cert, trusted, self.links) or ()

    def servers_verify_against(self, trusted: Sequence[Certificate]) -> bool:
        return all(self.chain_of(cert, trusted) for cert in self.server_certs)

    @cached_property
    def reaches_operators_ca(self) -> bool:
        """Whether the node talks to the CA that the delegate has verified."""
        if not self.delegate or not self.ca_server_cert:
            return False
        return self.servers_verify_against(self.delegate.bundle)

    @property
    def delegate_at_same_ca(self) -> DelegateReading | None:
        """The delegate's reading, if it is about the CA that the node talks to."""
        return self.delegate if self.reaches_operators_ca else None

    @cached_property
    def record(self) -> CaRecord | None:
        """The CA's record as the delegate read it, or failing that as the node did."""
        delegate = self.delegate_at_same_ca
        if delegate and delegate.record:
            return delegate.record
        return self._seen_record

    @property
    def record_problem(self) -> str | None:
        """The delegate can read for a node that may not, but cannot mend its way to the CA."""
        if self.record and not self._reaches_no_ca:
            return None
        return self._seen_problem

    @property
    def record_is_verified(self) -> bool:
        return self.reaches_operators_ca or self.servers_verify_against(self.bundle)

    @property
    def cert_at_ca(self) -> Certificate | None:
        return self.record.certificate if self.record else None

    @property
    def request_at_ca(self) -> RequestSummary | None:
        return self.record.request if self.record else None

    @property
    def crls_at_ca(self) -> tuple[Crl, ...]:
        return self.record.crls if self.record else ()

    @property
    def authority_bundle(self) -> tuple[Certificate, ...]:
        """The CA's true certificates, from the most reliable source that there is."""
        if self.delegate_at_same_ca:
            return self.delegate_at_same_ca.bundle
        return self.served_bundle or self.bundle

    @cached_property
    def bundle_problem(self) -> str | None:
        file = self.bundle_file
        if file.state == "damaged":
            return file.problem
        if not file.is_present:
            return None
        if not any(ca.is_root for ca in self.bundle):
            return f"{file.path} lacks the root of the chain"
        for cert in self.server_certs:
            completed = issuers_of(cert, self.bundle, self.served_bundle)
            if completed and not self.chain_of(cert, self.bundle):
                return f"{file.path} lacks the intermediate {completed[0].subject}"
        return None

    @property
    def has_sound_bundle(self) -> bool:
        return self.bundle_file.is_present and not self.bundle_problem

    def crl_issuers(self, trusted: Sequence[Certificate]) -> list[Certificate]:
        """Return the CAs whose CRL the agent needs when it trusts these certificates."""
        depth = _CRL_DEPTH[self.settings["certificate_revocation"]]
        issuers: list[Certificate] = []
        for cert in (self.cert, *self.server_certs):
            if cert:
                issuers += self.chain_of(cert, trusted)[:depth]
        return list(dict.fromkeys(issuers))

    @property
    def needs_more_crls_than_it_reads(self) -> bool:
        """Agents before Puppet 6 load only the first CRL of the file."""
        reads_one_crl = bool(self.release) and self.release < (6,)
        return reads_one_crl and len(self.crl_issuers(self.authority_bundle)) > 1

    def crl_problem(self, crls: Sequence[Crl], trusted: Sequence[Certificate]) -> str | None:
        for issuer in self.crl_issuers(trusted):
            crl = crl_of(issuer, crls)
            if crl is None:
                return f"has no CRL from {issuer.subject}"
            if crl.has_expired(self.now):
                return f"has an expired CRL from {issuer.subject}"
            if crl.this_update > self.now + _GRACE_SECONDS:
                return f"has a CRL from {issuer.subject} that is dated in the future"
        return None

    def is_revoked(self, cert: Certificate) -> bool:
        if self.is_on_crl(cert):
            return True
        # Under enable-infra-crl, no agent is ever on the CRL that the CA serves.
        if cert == self.cert_at_ca:
            delegate = self.delegate_at_same_ca
            return delegate is not None and delegate.status == "revoked"
        return self.is_refused and self._has_no_other_cause_for_refusal(cert)

    def _has_no_other_cause_for_refusal(self, cert: Certificate) -> bool:
        if cert != self.own_cert or not self.key.fits(cert):
            return False
        if cert.weakness or not cert.is_valid_at(self.now) or not cert.is_for_clients:
            return False
        # A server with an expired CRL refuses every client.
        if not self.crls_at_ca or any(crl.has_expired(self.now) for crl in self.crls_at_ca):
            return False
        return bool(self.chain_of(cert, self.authority_bundle))

    def is_on_crl(self, cert: Certificate) -> bool:
        return self.crl_that_lists(cert) is not None

    def crl_that_lists(self, cert: Certificate) -> Crl | None:
        """The CA's current CRL decides. The node's copy counts only if the CA gave none."""
        crls = []
        chain = self.chain_of(cert, self.authority_bundle + self.bundle)
        if chain:
            current = crl_of(chain[0], self.crls_at_ca)
            if current:
                return current if cert.serial in current.revoked else None
            nodes_copy = crl_of(chain[0], self.crls)
            if nodes_copy:
                crls.append(nodes_copy)
        # A record from a CA that has since been replaced is revoked on the present one's list.
        if cert == self.cert_at_ca:
            crls += self.crls_at_ca[:1]
        return next((crl for crl in crls if cert.serial in crl.revoked), None)

    def is_good(self, cert: Certificate | None) -> bool:
        """Whether the agent would work with it, given its present key and the CA's true bundle."""
        return self.key.fits(cert) and self.is_in_force(cert)

    def is_in_force(self, cert: Certificate | None) -> bool:
        """Whether the holder of the certificate's key can act under the node's name."""
        if not cert or cert.name != self.name:
            return False
        if cert.not_before > self.now + _GRACE_SECONDS or cert.not_after < self.now:
            return False
        is_trusted = bool(self.chain_of(cert, self.authority_bundle)) or (
            cert == self.cert and self.is_from_a_second_ca
        )
        return is_trusted and not self.is_revoked(cert)

    @property
    def windows(self) -> list[ValidityPeriod]:
        """The validity of every CRL and certificate that the agent checks against its clock."""
        trusted = self.bundle or self.served_bundle
        crls = self.crls
        if self.record and self.crl_file.state == "missing":
            crls = self.record.crls  # A node without a CRL downloads the CA's.
        windows = []
        for issuer in self.crl_issuers(trusted):
            crl = crl_of(issuer, crls)
            if crl:
                windows.append(ValidityPeriod("the CRL", crl.this_update, crl.next_update))

        for handshake in self.handshakes:
            if handshake.leaf:
                windows.append(ValidityPeriod.of(f"the certificate of {handshake.address}", handshake.leaf))
        leaves = self.server_certs
        if self.effective_cert:
            windows.append(ValidityPeriod.of("its certificate", self.effective_cert))
            leaves = [*leaves, self.effective_cert]
        for leaf in leaves:
            for issuer in self.chain_of(leaf, trusted):
                windows.append(ValidityPeriod.of("the CA's certificate", issuer))
        return windows
