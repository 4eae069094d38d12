# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the approved plans and the unfinished quarantines of earlier releases mean today."""

from __future__ import annotations

from collections.abc import Sequence

from .case import Case
from .replacement import Replacement


def approved_steps(case: Case, replacement: Replacement, trust: Sequence[str]) -> list[str]:
    """Name the steps as format 1 of the approved plan does.

    That format has no step swap. It counts every replaced certificate as revoked and deleted, with a new CRL to follow.
    """
    names = [step.step for step in replacement.steps]
    frees_without_revoking = "set_aside" in names or any(step.arguments.get("renews") for step in replacement.steps)
    if frees_without_revoking:
        names = ["revoke", "delete", *(name for name in names if name not in ("set_aside", "delete"))]
    if trust or (frees_without_revoking and case.node.checks_revocation):
        names.append("install_trust")
    return ["quarantine", *names, "prove", "release"]


def has_installed_its_key(case: Case) -> bool:
    """Release 0.1.0 staged no key, but put the new one straight into the agent's folder."""
    node = case.node
    return case.is_unfinished and not node.staged_keys and bool(node.quarantine["certificates"])


def is_unfinished_renewal(case: Case) -> bool:
    """Release 0.2.0 kept no goal. Only its renewals left a staged key, a working node and no record."""
    node = case.node
    return bool(node.staged_keys) and not node.quarantine["goals"] and not node.cert_at_ca
