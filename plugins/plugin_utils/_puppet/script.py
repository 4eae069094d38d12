# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The Ruby script that a module hands to the agent's own Ruby, put together from module_utils/_puppet/ruby."""

from __future__ import annotations

import base64
import json
from functools import cache
from pathlib import Path

from ...module_utils._puppet import ca_dialect
from ...module_utils._puppet.extensions import SHORT_NAMES

_FOLDER = Path(__file__).parents[2] / "module_utils" / "_puppet" / "ruby"
_PARTS = (
    *("files", "pem", "https", "ca", "settings", "values", "csr_attributes", "last_run"),
    *("agent", "writing", "evidence", "request", "move", "steps", "commands"),
)


@cache
def ruby_script() -> str:
    """The tables that Python has too are written once, and reach the script as part of every order."""
    older = {status: [each._asdict() for each in dialects] for status, dialects in ca_dialect.OLDER.items()}
    shared = {"dialects": {"current": ca_dialect.CURRENT._asdict(), "older": older}, "short_names": SHORT_NAMES}
    source = "".join((_FOLDER / f"{part}.rb").read_text(encoding="utf-8") for part in _PARTS)
    return f"{source}NodeCert::SHARED = '{base64.b64encode(json.dumps(shared).encode()).decode()}'\n"
