# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The trusted facts that csr_attributes.yaml asks for, and Puppet's names for their OIDs."""

from __future__ import annotations

import re
from typing import Any

from .._node.files import CONFIG_LIMIT, FileProblem, read_file

PUPPET_ARC = "1.3.6.1.4.1.34380.1"

_REGISTERED = """
    uuid instance_id image_name preshared_key cost_center product project application service employee created_by
    environment role software_version department cluster provisioner region datacenter zone network securitypolicy
    cloudplatform apptier hostname owner
"""
SHORT_NAMES = {f"pp_{name}": f"{PUPPET_ARC}.1.{number}" for number, name in enumerate(_REGISTERED.split(), 1)}
SHORT_NAMES.update(
    pp_authorization=f"{PUPPET_ARC}.3.1",
    pp_auth_role=f"{PUPPET_ARC}.3.13",
    pp_cli_auth=f"{PUPPET_ARC}.3.39",
)
_NAMES = {oid: name for name, oid in SHORT_NAMES.items()}


def oid_of(name: str) -> str:
    """The dotted OID for a short name such as pp_role. Anything else comes back as it is."""
    return SHORT_NAMES.get(name, name)


def name_of(oid: str) -> str:
    """The short name for a dotted OID. Anything else comes back as it is."""
    return _NAMES.get(oid, oid)


def read_extension_requests(path: str) -> dict[str, Any]:
    """Custom attributes, which hold the challenge password, are never returned."""
    try:
        text = read_file(path, CONFIG_LIMIT)
    except FileProblem as problem:
        if problem.state == "missing":
            return _without_extensions("missing", None)
        return _without_extensions("unreadable" if problem.state == "unreadable" else "invalid", str(problem))
    # Imported here, since a module is compiled anew in each run and many nodes have no such file.
    from .._node import plain_yaml

    try:
        document = plain_yaml.load(text) or {}
    except plain_yaml.NotPlainYaml as problem:
        return _without_extensions("not_plain", f"{path}: {problem}")

    if not isinstance(document, dict) or set(document) - {"custom_attributes", "extension_requests"}:
        return _without_extensions("invalid", f"{path} may hold only custom_attributes and extension_requests")
    for section, content in document.items():
        if content and not isinstance(content, dict):
            return _without_extensions("invalid", f"{path}: {section} must be a mapping")

    extensions = {}
    for name, value in (document.get("extension_requests") or {}).items():
        oid = oid_of(name)
        if not re.fullmatch(r"[0-2](?:\.(?:0|[1-9][0-9]{0,39})){1,40}", oid):
            # A misplaced line could put a secret where a name belongs.
            shown = name if re.fullmatch(r"pp_\w{1,40}|challengePassword", name) else "a key"
            return _without_extensions("invalid", f"{path}: {shown} under extension_requests is no known name or OID")
        if isinstance(value, (dict, list, plain_yaml.Ambiguous)):
            return _without_extensions("not_plain", f"{path}: put the value of {name} in quotes")
        extensions[oid] = _as_ruby_prints(value)
    has_custom = bool(document.get("custom_attributes"))
    return {"state": "ok", "problem": None, "extensions": extensions, "has_custom_attributes": has_custom}


def _without_extensions(state: str, problem: str | None) -> dict[str, Any]:
    return {"state": state, "problem": problem, "extensions": {}, "has_custom_attributes": False}


def _as_ruby_prints(value: object) -> str:
    if value is None:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)
