# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options of the installed ansible-core's ssh connection, which a subclass does not inherit."""

from __future__ import annotations

import json
from typing import Any

import yaml
from ansible.plugins.connection import ssh


def _without_versions(node: Any) -> Any:
    """Core's version numbers would be read as this collection's."""
    if isinstance(node, dict):
        return {key: _without_versions(value) for key, value in node.items() if key != "version_added"}
    if isinstance(node, list):
        return [_without_versions(item) for item in node]
    return node


_STOCK = yaml.load(ssh.DOCUMENTATION, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


class ModuleDocFragment:
    # Annotated, because the yamllint sanity test takes a plain assignment here for a literal.
    DOCUMENTATION: str = json.dumps({"options": _without_versions(_STOCK["options"])})
