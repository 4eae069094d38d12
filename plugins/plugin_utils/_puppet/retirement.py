# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps that retire a name: revoke its certificates, and delete its record and any request."""

from __future__ import annotations

from collections.abc import Sequence

from .._model.goals import RETIRE
from .._model.steps import Plan
from . import holds
from .ca_record import CaAnswer, DelegateReading, EarlierCertificate
from .settings import PuppetPolicy
from .steps import CaSteps


def plan_retirement(
    name: str, policy: PuppetPolicy, answer: CaAnswer | None, earlier: Sequence[EarlierCertificate]
) -> Plan:
    """The plan has no steps if nothing is left of the name, or the CA could not be read."""
    reading = DelegateReading.load(answer, name)
    if not answer or not reading:
        return Plan(holds=[holds.not_answered(answer)])
    if not reading.record:
        return Plan(holds=[holds.not_read(reading)])

    at_ca = CaSteps(name, policy, retires=True)
    cert, request = reading.record.certificate, reading.record.request
    to_revoke = None if reading.is_revoked else cert
    steps = []
    if to_revoke or earlier:
        steps.append(at_ca.revoke(to_revoke, earlier))
    # The CA deletes a name's request with its certificate.
    if cert:
        steps.append(at_ca.delete_certificate(cert))
    elif request:
        steps.append(at_ca.delete_request(request))
    serials = [each.serial for each in (to_revoke, *earlier) if each]
    held = [*holds.shared_serials(name, serials, answer), *holds.permissions(reading, name, steps)]
    return Plan(RETIRE, steps, held)
