# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""All that a kubelet's goals decide on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._model.evidence import Offset
from .._model.findings import Finding
from .._model.goals import Goal
from .._model.holds import is_blocked
from .._model.steps import Hold
from .evidence import KubeletNode
from .settings import KubeletPolicy
from .status import StagedGoal
from .verdicts import JudgedRequest


@dataclass(frozen=True)
class Case:
    node: KubeletNode
    # Those that nodecert_ignore accepts are marked.
    findings: Sequence[Finding]
    judged: Sequence[JudgedRequest]
    # This is why the delegate could not read the cluster.
    problem: Hold | None
    # This is the node's clock minus the controller's.
    controller_offset: Offset | None
    # This is the fingerprint of the certificate in the delegate's kubeconfig, even if the cluster refused it.
    delegates_login: str | None

    @property
    def policy(self) -> KubeletPolicy:
        return self.node.policy

    @property
    def faults(self) -> list[Finding]:
        """A working kubelet is not restarted for a finding that the operator accepts."""
        return [finding for finding in self.findings if not (finding.ignored and self.node.works)]

    def has(self, code: str, kind: str | None = None) -> bool:
        return any(fault.code == code and fault.evidence.get("kind") == kind for fault in self.faults)

    @property
    def is_stopped_on_purpose(self) -> bool:
        return any(finding.code == "kubelet_down" and finding.ignored for finding in self.findings)

    @property
    def is_blocked(self) -> bool:
        # Whether the repair can write is for its rehearsal to find out.
        node, findings = self.node, [each for each in self.findings if each.code != "agent_cannot_write"]
        lacks_good_pair = "client" in node.kinds and not node.good_pair("client")
        if lacks_good_pair and not node.is_shown_to_fail:
            return True  # It may be working under another name than the one that its configuration gives.
        if node.starts_own_server:
            # The repair itself brings that server back.
            findings = [finding for finding in findings if finding.code != "ca_unreachable"]
        return node.manages_itself or is_blocked(findings)

    def staged(self, goal: Goal) -> list[StagedGoal]:
        """Return what unfinished repairs have kept of this goal, oldest first."""
        return [each for each in self.node.staged_goals if each.name == goal.name]

    def has_yet_to_replace(self, goal: Goal, kind: str) -> bool:
        """Whether the kubelet still has a certificate that an unfinished repair set out to replace."""
        cert = self.node.good_certificates.get(kind)
        return cert is not None and any(cert.fingerprint in each.replaces for each in self.staged(goal))
