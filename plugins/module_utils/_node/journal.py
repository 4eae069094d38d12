# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read what earlier repairs left in a node's quarantine. `quarantine.py` writes it."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

from .files import CONFIG_LIMIT, FileProblem, list_folder, read_file

if TYPE_CHECKING:
    from .evidence import QuarantineEvidence

FORMAT = 1
MANIFEST, LEASE, PREVIOUS_CERTIFICATE = "manifest.json", "lease.json", "previous-certificate.pem"
# A key that waits for its certificate, and the delegate's ticket for the revocation that the repair set out to make.
NEW_KEY, TICKET = "new-key.pem", "ticket.json"
_MAX_REPLACED = 10


def root_beside(folder: str) -> str:
    return os.path.join(os.path.dirname(os.path.abspath(folder)), "nodecert-quarantine")


def read_json(path: str) -> dict[str, Any]:
    try:
        value = json.loads(read_file(path, CONFIG_LIMIT))
    except (FileProblem, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def goal_of(path: str) -> dict[str, Any]:
    """What the repair in this folder sets out to do. Repairs of releases 0.1.0 and 0.2.0 have none."""
    goal = read_json(os.path.join(path, MANIFEST)).get("goal")
    return goal if isinstance(goal, dict) else {}


def folders(root: str) -> list[str]:
    """The dated folders, oldest first."""
    return [name for name in list_folder(root) if name[:1].isdigit()]


def unfinished(root: str, name: str) -> list[str]:
    """The paths of the folders of this name's repairs that were cut short. Oldest first."""
    found = []
    for folder in folders(root):
        manifest = read_json(os.path.join(root, folder, MANIFEST))
        if manifest.get("name") == name and manifest.get("finished") is False:
            found.append(os.path.join(root, folder))
    return found


def examine(root: str, name: str, *, password: bytes | None = None) -> QuarantineEvidence:
    # Imported here, since the code is compiled anew in each run and a repair's steps parse no certificate.
    from .material import certificate_file, keys_in

    def previous_certificates(paths: list[str]) -> list[str]:
        files = [certificate_file(os.path.join(path, PREVIOUS_CERTIFICATE)) for path in paths]
        return [certificate for file in files for certificate in file["certificates"] or ()]

    paths = unfinished(root, name)
    others = [path for folder in folders(root) if (path := os.path.join(root, folder)) not in paths]
    return {
        "holder": read_json(os.path.join(root, LEASE)).get("holder"),
        "unfinished": paths[-1] if paths else None,
        "certificates": previous_certificates(paths),
        "staged_keys": keys_in([os.path.join(path, NEW_KEY) for path in paths], password),
        "tickets": list(filter(None, (read_json(os.path.join(path, TICKET)) for path in paths))),
        "goals": list(filter(None, map(goal_of, paths))),
        "replaced": previous_certificates(others)[-_MAX_REPLACED:],
    }
