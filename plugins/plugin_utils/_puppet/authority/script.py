# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The agent's Ruby script, with the commands that only an authority's host needs."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from ..script import ruby_script

_FOLDER = Path(__file__).parents[3] / "module_utils" / "_puppet" / "authority"


@cache
def authority_script() -> str:
    return ruby_script() + "".join(
        (_FOLDER / name).read_text(encoding="utf-8") for name in ("signing.rb", "commands.rb")
    )
