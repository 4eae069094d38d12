# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What every goal starts from: one node, its findings, and what has been asked for it."""

from __future__ import annotations

from collections.abc import Sequence

from .._model.findings import Finding
from .._model.goals import Goal
from .._model.holds import is_blocked
from .._model.pki import Certificate
from .ca_record import CaAnswer, DelegateReading
from .destination import Destination
from .evidence import PuppetNode
from .identity import certificate_to_carry_over, covers
from .kept_goal import kept_goal, with_kept_variables
from .settings import PuppetPolicy

# No change of the node's files cures these.
_BEYOND_REPAIR = {
    "config_invalid",
    "files_unreadable",
    "ca_pin_mismatch",
    "identity_rejected",
    "server_fails",
    "agent_refuses",
}
# As errors, these show that the node has no certificate with which it could work.
_IDENTITY_FAULTS = {
    "ca_changed",
    "cert_wrong_name",
    "key_unusable",
    "cert_damaged",
    "ca_holds_other_key",
    "cert_key_mismatch",
    "cert_wrong_issuer",
    "cert_revoked",
    "cert_expired",
    "cert_not_yet_valid",
    "cert_too_weak",
    "csr_key_mismatch",
    "csr_pending",
    "not_enrolled",
    "repair_unfinished",
}


def previous_name(node: PuppetNode, policy: PuppetPolicy) -> str | None:
    if policy.previous_name in ("none", node.name):
        return None
    return policy.previous_name


class Case:
    def __init__(
        self,
        node: PuppetNode,
        findings: Sequence[Finding],
        policy: PuppetPolicy,
        answer: CaAnswer | None,
        destination: Destination | None = None,
    ) -> None:
        self.node = node
        self.findings = findings
        self.answer = answer
        self.destination = destination
        self.policy = with_kept_variables(policy, node)
        self.codes = {finding.code for finding in findings}
        self.errors = {finding.code for finding in findings if finding.severity == "error"}
        self.old_name = previous_name(node, self.policy)
        self.old_reading = DelegateReading.load(answer, self.old_name) if self.old_name else None
        # The certificate whose trusted facts and alt names a new one gets.
        self.previous = certificate_to_carry_over(node, self.old_name, self.old_reading)

    @property
    def is_unfinished(self) -> bool:
        return bool(self.node.quarantine["unfinished"])

    @property
    def has_begun_to_replace(self) -> bool:
        """Whether the repair that was cut short had set out to get a certificate."""
        return bool(self.node.staged_keys or self.node.quarantine["certificates"])

    def has_begun(self, goal: Goal) -> bool:
        """Whether a repair for this goal was cut short."""
        return kept_goal(self.node) == goal.name

    @property
    def is_blocked(self) -> bool:
        """Whether a finding stands in the way of any repair."""
        if not self.node.record or self.node.needs_more_crls_than_it_reads:
            return True
        return bool(self.obstacles)

    @property
    def obstacles(self) -> list[Finding]:
        beyond_repair = self.errors & _BEYOND_REPAIR
        return [finding for finding in self.findings if is_blocked([finding]) or finding.code in beyond_repair]

    @property
    def needs_certificate(self) -> bool:
        """Whether the findings show that it has none to work with. What we cannot read or verify shows nothing."""
        node = self.node
        if self.is_usable(node.cert):
            return self.has_lost_facts(node.cert)
        if node.cert_file.state == "missing":
            return not node.works
        return bool(self.errors & _IDENTITY_FAULTS)

    def is_usable(self, cert: Certificate | None) -> bool:
        """Whether the agent would work with the certificate and its present key."""
        if not cert or "key_unusable" in self.codes:
            return False
        if "cert_too_weak" in self.errors and cert.weakness:
            return False
        return self.node.is_good(cert)

    def has_lost_facts(self, cert: Certificate | None) -> bool:
        """Whether the agent got it by itself, between two steps or after a rename, with less than it had before."""
        node = self.node
        if not cert or cert != node.cert_at_ca or cert.key_sha256 in node.staged_keys:
            return False
        return not covers(cert, self.previous)
