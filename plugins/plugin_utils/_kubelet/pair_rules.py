# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The faults that any of a kubelet's pairs can have."""

from __future__ import annotations

from dataclasses import replace

from .._model import certificate_rules as certificates
from .._model.findings import Finding
from .catalogue import found
from .evidence import KubeletNode
from .pairs import Pair, Purpose, may_be_used_for


def with_kind(finding: Finding, kind: str) -> Finding:
    return replace(finding, evidence={**finding.evidence, "kind": kind})


def damage_and_dates(node: KubeletNode, pair: Pair, kind: str) -> list[Finding]:
    findings = list(certificates.pair(pair.cert_file, pair.key))
    are_both_damaged = pair.cert_file.state == pair.key.state == "damaged"
    if are_both_damaged and pair.cert_file.path == pair.key.path:
        # One damaged file gets one finding.
        findings = [finding for finding in findings if finding.code == "cert_damaged"]
    if pair.cert:
        what = f"The {kind} certificate in {pair.cert_file.path}"
        findings += certificates.dates(pair.cert, what, node.now, warn_within=node.policy.warn_within)
        purpose: Purpose = "serverAuth" if kind == "serving" else "clientAuth"
        if not may_be_used_for(pair.cert, purpose):
            message = f"{what} is refused by its peers: its extended key usage lacks {purpose}."
            findings.append(found("cert_damaged", message, path=pair.cert_file.path))
    return findings
