# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A run that is asked for another playbook's work would pass without doing it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible import context

from .._model.settings import PolicyError

_PLAYBOOKS = Path(__file__).resolve().parents[3] / "playbooks"
# These order one piece of work. Variables that state a lasting policy may be given to every playbook.
_PLAYBOOK_OF = {
    "nodecert_decommission": "decommission",
    "nodecert_renew_authority": "renew_authority",
    "nodecert_force_reenrol": "repair",
}


def refuse_work_of_another(playbook: str | None, extra_variables: Mapping[str, Any]) -> None:
    if not playbook or playbook not in _PLAYBOOK_OF.values() or not _runs_alone(playbook):
        return
    for name, other in _PLAYBOOK_OF.items():
        if other != playbook and extra_variables.get(name):
            raise PolicyError(f"{playbook} would ignore {name}. Give it to the {other} playbook. Nothing was changed.")


def _runs_alone(playbook: str) -> bool:
    """A command may name several playbooks, and the user's own may import several. They share the extra variables."""
    named = list(context.CLIARGS.get("args") or ())
    if len(named) != 1:
        return False
    return named[0] == f"nodecert.enrolment.{playbook}" or Path(named[0]).resolve() == _PLAYBOOKS / f"{playbook}.yml"
