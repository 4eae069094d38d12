# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Get a certificate for a node that is shown to have none with which it could work."""

from __future__ import annotations

from ..._model.goals import ENROL
from ..._model.steps import Plan
from ..assembly import assemble
from ..case import Case
from ..replacement import resumed, smallest


def plan(case: Case) -> Plan | None:
    if case.is_blocked:
        return None
    replacement = smallest(case) if case.needs_certificate else resumed(case)
    return assemble(case, ENROL, replacement) if replacement else None
