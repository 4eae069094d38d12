# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Replace a client certificate that ends within nodecert_renew_within, where the kubelet does not rotate it."""

from __future__ import annotations

from dataclasses import replace

from ..._model.goals import RENEW
from ..._model.pki import DAY
from ..._model.steps import Plan
from ..case import Case
from ..changes import changes_for
from ..steps import plan_of

GOAL = RENEW

# A younger certificate is never renewed. Otherwise every run would renew where the signer's
# certificates are shorter than nodecert_renew_within.
_JUST_ISSUED = DAY


def applies(case: Case) -> bool:
    return "client" in case.node.good_certificates and (_is_due(case) or bool(case.staged(GOAL)))


def plan(case: Case) -> Plan:
    changes = changes_for(case, new_key=_is_due(case) or case.has_yet_to_replace(GOAL, "client"))
    return replace(plan_of(GOAL, case, changes), deadline=case.node.good_certificates["client"].not_after)


def _is_due(case: Case) -> bool:
    node = case.node
    if node.config["rotates_client"] or node.manages_itself:
        return False
    cert = node.good_certificates["client"]
    is_near = cert.not_after - node.now < (case.policy.renew_within or 0) * DAY
    return is_near and node.now - cert.not_before >= _JUST_ISSUED
