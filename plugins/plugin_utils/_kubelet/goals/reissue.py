# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Replace the keys of a kubelet that nodecert_force_reenrol names: the serving key too, if its request would pass."""

from __future__ import annotations

from dataclasses import replace

from ..._model.findings import Finding
from ..._model.goals import REISSUE
from ..._model.pki import iso
from ..._model.steps import Approval, Plan
from ..case import Case
from ..catalogue import found
from ..changes import Changes, changes_for
from ..steps import plan_of
from .enrol import needs_new_key

GOAL = REISSUE


def applies(case: Case) -> bool:
    return case.policy.forces(case.node.name) or bool(case.staged(GOAL))


def plan(case: Case) -> Plan:
    is_forced = case.policy.forces(case.node.name)
    changes = changes_for(
        case,
        new_key=is_forced or case.has_yet_to_replace(GOAL, "client") or needs_new_key(case),
        new_serving_key=is_forced or case.has_yet_to_replace(GOAL, "serving"),
    )
    planned = plan_of(GOAL, case, changes)
    old_ends = [each.old_end for each in case.staged(GOAL) if each.old_end]
    old = case.node.good_certificates.get("client")
    if old and changes.new_key:
        old_ends.append(old.not_after)
        planned = replace(planned, approval=Approval(details=["reissue"]))
    if old_ends:
        planned = replace(planned, afterwards=[_still_valid(case, max(old_ends), changes)])
    return planned


def _still_valid(case: Case, end: float, changes: Changes) -> Finding:
    node = case.node
    message = f"Kubernetes cannot revoke. Whoever has the old key can act as {node.name} until {iso(end)}."
    # Where an earlier run has replaced the client key, it has dealt with the serving key too.
    keeps_serving_key = "serving" in node.kinds and changes.new_key and not changes.discard_serving
    if node.own_serving or keeps_serving_key:
        message += " The key of its serving certificate was not replaced."
    return replace(found("old_key_still_valid", message), agent="kubelet")
