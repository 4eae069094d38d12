# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Give the kubelet the operator's CA bundle. Its client certificate stays."""

from __future__ import annotations

from ..._model.goals import TRUST
from ..._model.steps import Plan
from ..case import Case
from ..changes import changes_for, needs_bundle
from ..steps import plan_of
from .enrol import needs_new_key

GOAL = TRUST


def applies(case: Case) -> bool:
    return (needs_bundle(case) or bool(case.staged(GOAL))) and not needs_new_key(case)


def plan(case: Case) -> Plan:
    return plan_of(GOAL, case, changes_for(case))
