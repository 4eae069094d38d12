# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options with which the module `launcher` runs a file of module_utils/_entry_points."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

ENTRY_POINTS = ("examine", "node_steps", "puppet_ca_step")

_MODULE_UTILS = Path(__file__).parents[2] / "module_utils"
_FILES = ("_entry_points/*.py", "_node/*.py", "_puppet/*.py", "_kubelet/*.py", "_kubernetes/items.py")
# The name of module_utils on the host, where the collection itself may be installed too.
_PACKAGE = "nodecert_module_utils"


def _pack(value: Any) -> str:
    """Ansible replaces certain words in such a module's options, and base64 has none of them."""
    return base64.b64encode(zlib.compress(json.dumps(value).encode())).decode()


def _read_sources() -> dict[str, str]:
    sources = {_PACKAGE: ""}
    for pattern in _FILES:
        for path in _MODULE_UTILS.glob(pattern):
            package = f"{_PACKAGE}.{path.parent.name}"
            sources[package] = ""
            sources[f"{package}.{path.stem}"] = path.read_text(encoding="utf-8")
    return sources


# Packed on import, so that each fork inherits it.
_SOURCES = _pack(_read_sources())


def launcher_options(entry_point: str, arguments: Mapping[str, Any]) -> dict[str, str]:
    return {
        "sources": _SOURCES,
        "entry_point": f"{_PACKAGE}._entry_points.{entry_point}",
        "arguments": _pack(arguments),
    }
