# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Give a node the CA's bundle or a fresh CRL, or have its daemon load the files that it has.

Its certificate stays as it is.
"""

from __future__ import annotations

from ..._model.goals import TRUST
from ..._model.steps import Plan
from ..assembly import assemble, trust_to_install
from ..case import Case
from ..replacement import kept


def plan(case: Case) -> Plan | None:
    needs_restart = case.node.old_daemon is not None and bool(case.node.old_daemon["changed"])
    # A repair that was cut short after its last change must still prove and report it.
    if case.is_blocked or not (trust_to_install(case) or case.is_unfinished or needs_restart):
        return None
    return assemble(case, TRUST, kept(case))
