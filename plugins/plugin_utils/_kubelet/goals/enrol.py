# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Bring a kubelet to run on good certificates. It gets a new key only if it is shown to fail, and has no good one."""

from __future__ import annotations

from ..._model.goals import ENROL
from ..._model.steps import Plan
from ..case import Case
from ..changes import Changes, changes_for
from ..steps import plan_of

GOAL = ENROL


def applies(case: Case) -> bool:
    changes = _changes(case)
    return changes.restart or bool(changes.approve)


def plan(case: Case) -> Plan:
    return plan_of(GOAL, case, _changes(case))


def needs_new_key(case: Case) -> bool:
    node = case.node
    if "client" not in node.kinds or not node.is_shown_to_fail:
        return False
    # The pair may look good, although OpenSSL cannot load it.
    is_unloadable = case.has("key_unusable", "client") and node.is_good(node.pair("client"))
    return is_unloadable or not node.good_pair("client")


def _changes(case: Case) -> Changes:
    return changes_for(case, new_key=needs_new_key(case))
