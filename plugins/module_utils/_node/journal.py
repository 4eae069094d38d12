# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read what earlier repairs left in a node's quarantine. `quarantine.py` writes it."""

from __future__ import annotations

import json
import os
from typing import Any

from .files import CONFIG_LIMIT, FileProblem, read_file
from .material import certificate_file

FORMAT = 1
MANIFEST, LEASE, PREVIOUS_CERTIFICATE = "manifest.json", "lease.json", "previous-certificate.pem"


def root_beside(folder: str) -> str:
    return os.path.join(os.path.dirname(os.path.abspath(folder)), "nodecert-quarantine")


def read_json(path: str) -> dict[str, Any]:
    try:
        value = json.loads(read_file(path, CONFIG_LIMIT))
    except (FileProblem, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def folders(root: str) -> list[str]:
    """The dated folders, oldest first."""
    try:
        return sorted(name for name in os.listdir(root) if name[:1].isdigit())
    except OSError:
        return []


def examine(root: str, name: str) -> dict[str, Any]:
    """Who holds the node's lease, and the newest unfinished repair of this name with its old certificate."""
    evidence = {"holder": read_json(os.path.join(root, LEASE)).get("holder"), "unfinished": None, "certificates": None}
    for folder in (os.path.join(root, each) for each in folders(root)):
        manifest = read_json(os.path.join(folder, MANIFEST))
        if manifest.get("name") == name and manifest.get("finished") is False:
            previous = certificate_file(os.path.join(folder, PREVIOUS_CERTIFICATE))["certificates"]
            evidence.update(unfinished=folder, certificates=previous or evidence["certificates"])
    return evidence
