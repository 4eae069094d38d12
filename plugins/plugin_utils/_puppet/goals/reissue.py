# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Give a node a new key and certificate because the operator says so, and revoke all that it had before."""

from __future__ import annotations

from dataclasses import replace

from ..._model.goals import REISSUE
from ..._model.steps import Plan
from .. import holds
from ..assembly import assemble
from ..case import Case
from ..earlier import earlier_certificates
from ..identity import has_granted_facts
from ..replacement import Replacement, issued, resumed


def plan(case: Case) -> Plan | None:
    if not is_asked(case) and not case.has_begun(REISSUE):
        return None
    node = case.node
    replacement = _resumed(case)
    if not replacement:
        replacement = issued(case, needs_new_key=True)
        replacement = replace(replacement, holds=[*replacement.holds, *holds.cannot_revoke(node)])
    earlier = earlier_certificates(node.name, node.delegate_at_same_ca, [node])
    planned = assemble(case, REISSUE, replacement, also_revoke=earlier)
    return planned.with_approval_of("reissue") if replacement.identity else planned


def is_asked(case: Case) -> bool:
    node, policy = case.node, case.policy
    if policy.forces(node.name) or (policy.fix_drift and "identity_drift" in case.codes):
        return True
    # Behind a compiler whose CRL is old, a revoked node goes on working.
    return node.works and "cert_revoked" in case.errors and node.name in policy.reenrol_revoked


def _resumed(case: Case) -> Replacement | None:
    """A key that was staged for another goal may have leaked with the old one."""
    node = case.node
    if node.quarantine["goals"] and not case.has_begun(REISSUE):
        return None
    if is_asked(case) and not has_granted_facts(node, case.policy, node.cert_at_ca):
        return None
    return resumed(case)
