# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The Ruby scripts that a module hands to the agent's own Ruby, put together from module_utils/_puppet/ruby."""

from __future__ import annotations

import base64
import json
from functools import cache
from pathlib import Path

from ...module_utils._puppet import ca_dialect
from ...module_utils._puppet.extensions import SHORT_NAMES

_FOLDER = Path(__file__).parents[2] / "module_utils" / "_puppet" / "ruby"
_COMMON_PARTS = ("files", "pem", "https", "ca", "settings", "agent", "main")


def ruby_script() -> str:
    """Return the script of a diagnosis. Every node is sent it, so it has none of the steps."""
    return _joined("values", "csr_attributes", "last_run", "writing", "evidence", "move", "commands")


def steps_script() -> str:
    return _joined("request", "steps")


@cache
def _joined(*parts: str) -> str:
    """The tables that Python has too are written once, and reach the script as part of every order."""
    older = {status: [each._asdict() for each in dialects] for status, dialects in ca_dialect.OLDER.items()}
    shared = {"dialects": {"current": ca_dialect.CURRENT._asdict(), "older": older}, "short_names": SHORT_NAMES}
    source = "".join((_FOLDER / f"{part}.rb").read_text(encoding="utf-8") for part in (*_COMMON_PARTS, *parts))
    return f"{source}NodeCert::SHARED = '{base64.b64encode(json.dumps(shared).encode()).decode()}'\n"
