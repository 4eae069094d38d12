# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The goals of a Puppet agent. The first that applies makes the plan, and if none does, the node is left alone.

Two goals do not start from an agent, and each has its own playbook: `retire` starts from a name, and
`renew_authority` from a server's files. agent.py calls those.
"""

from __future__ import annotations

from .._model.steps import Plan
from .case import Case
from .goals import enrol, move, reissue, rename, renew, trust

GOALS = (
    move.plan,
    rename.plan,
    reissue.plan,
    renew.plan,
    enrol.plan,
    trust.plan,
)


def plan_repair(case: Case) -> Plan:
    if case.policy.renews_authority:
        return Plan()
    for goal in GOALS:
        plan = goal(case)
        if plan:
            return plan
    return Plan()
