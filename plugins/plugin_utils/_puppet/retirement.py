# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The goal of retiring a name: its certificate is revoked, and its record and any request are deleted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._puppet.infrastructure import sign_of_infrastructure
from .._model.settings import Policy
from .._model.steps import Hold, Plan
from . import holds
from .evidence import Operator
from .steps import CaSteps


def plan_retirement(name: str, policy: Policy, answer: Mapping[str, Any] | None) -> Plan:
    """It has no steps if the CA has no record of the name, or could not be read."""
    operator = Operator.load(answer, name)
    if not answer or not operator or not operator.record:
        problem = (operator.problem if operator else (answer or {}).get("problem")) or "The CA has not been asked"
        return Plan(holds=[Hold("ca_access_missing", f"{problem.rstrip('.')}. {holds.SET_ACCESS}")])

    plan, steps = Plan(), CaSteps(name, policy, retires=True)
    cert, request = operator.record.certificate, operator.record.request
    if cert and not operator.is_revoked:
        plan.steps.append(steps.revoke(cert))
        plan.holds += holds.shared_serial(name, cert, answer)
        plan.replaces_identity = True
    # The CA deletes a name's request with its certificate.
    if cert:
        plan.steps.append(steps.delete_certificate(cert))
    elif request:
        plan.steps.append(steps.delete_request(request))
    plan.holds += holds.permissions(operator, name, [step.step for step in plan.steps])

    sign = cert and sign_of_infrastructure(name, cert.extensions, cert.alt_names, answer["server_names"])
    if name in answer["own_names"]:
        sign = "that is the name of the CA's server or of the credential"
    if sign:
        plan.holds = [holds.infrastructure_host(name, sign)]
    return plan
