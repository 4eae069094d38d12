# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The plan that retires a name: revoke its certificate, and delete its record and any request."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...module_utils._puppet.infrastructure import sign_of_infrastructure
from .._model.goals import RETIRE
from .._model.settings import Policy
from .._model.steps import Hold, Plan, Step
from . import holds
from .ca_record import DelegateReading
from .steps import CaSteps


def plan_retirement(name: str, policy: Policy, answer: Mapping[str, Any] | None) -> Plan:
    """The plan has no steps if the CA has no record of the name, or could not be read."""
    reading = DelegateReading.load(answer, name)
    if not answer or not reading:
        return Plan(holds=[holds.no_access((answer or {}).get("problem"))])
    if not reading.record:
        return Plan(holds=[holds.no_access(reading.problem)])

    steps: list[Step] = []
    held: list[Hold] = []
    at_ca = CaSteps(name, policy, retires=True)
    cert, request = reading.record.certificate, reading.record.request
    if cert and not reading.is_revoked:
        steps.append(replace(at_ca.revoke(cert), effects=["replaces_identity"]))
        held += holds.shared_serial(name, cert, answer)
    # The CA deletes a name's request with its certificate.
    if cert:
        steps.append(at_ca.delete_certificate(cert))
    elif request:
        steps.append(at_ca.delete_request(request))
    held += holds.permissions(reading, name, [step.step for step in steps])

    sign = None
    if name in answer["own_names"]:
        sign = holds.IS_OWN_NAME
    elif cert:
        sign = sign_of_infrastructure(name, cert.extensions, cert.alt_names, answer["server_names"])
    if sign:
        held = [holds.infrastructure_host(name, sign)]
    return Plan(RETIRE if steps else None, steps, held)
