# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The reasons for which a kubelet is changed. Each is a module with GOAL, `applies` and `plan`."""

from __future__ import annotations

from ..._model.goals import RENEW_AUTHORITY
from ..._model.steps import Plan
from .. import holds
from ..case import Case
from . import enrol, reissue, renew, renew_authority, trust

# The first that applies makes the plan.
GOALS = (
    reissue,
    renew,
    trust,
    enrol,
    renew_authority,
)


def plan_repair(case: Case) -> Plan:
    renews_authority = case.policy.renews_authority
    if renews_authority or not case.is_stopped_on_purpose:
        for goal in GOALS:
            # The playbook renew_authority pursues only that goal, and no other playbook does.
            if (goal.GOAL is RENEW_AUTHORITY) == renews_authority and goal.applies(case):
                return goal.plan(case)
    if renews_authority:
        return Plan()
    # Without a goal, these can still hold a step of the clock.
    return Plan(holds=list(holds.authority(case.node, case.policy, case.problem)))
