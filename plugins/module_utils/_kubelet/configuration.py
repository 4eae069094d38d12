# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The KubeletConfiguration, with its drop-ins merged as the kubelet merges them."""

from __future__ import annotations

import os
from typing import Any, Iterable, Mapping

from .._node.files import FileProblem
from .documents import read_document, section

_SWITCHES = ("rotateCertificates", "serverTLSBootstrap")
# Go's YAML reads these as booleans too.
_SHORT_BOOLEANS = ("y", "Y", "n", "N")


def read_configuration(files: Iterable[str]) -> dict[str, Any]:
    """Raises FileProblem."""
    config: dict[str, Any] = {}
    for file in files:
        document = read_document(file)
        if document.get("kind") != "KubeletConfiguration":
            raise FileProblem("invalid", f"{file} is not of the kind KubeletConfiguration")
        for switch in _SWITCHES:
            if not isinstance(document.get(switch), (bool, type(None))) and document[switch] not in _SHORT_BOOLEANS:
                raise FileProblem("invalid", f"{switch} in {file} must be true or false, without quotes")
        config = _merged(config, document)
    return config


def configuration_files(path: str | None, drop_in_folder: str | None) -> list[str]:
    """Raises FileProblem."""
    return [*filter(None, [path]), *_drop_ins(drop_in_folder)]


def is_true(flag_value: str) -> bool:
    return flag_value.strip().lower() in ("1", "t", "true")


def is_enabled(setting: object) -> bool:
    return setting is True or setting in ("y", "Y")


def feature_gates(config: Mapping[str, Any], flag_value: str) -> dict[str, bool]:
    """Return the gates that are set. The flag outranks the file, gate by gate."""
    gates = {name: is_enabled(value) for name, value in section(config, "featureGates").items()}
    for assignment in filter(None, flag_value.split(",")):
        name, dummy, value = assignment.partition("=")
        gates[name.strip()] = is_true(value)
    return gates


def misspelt_switches(config: Mapping[str, Any]) -> list[str]:
    lowered = [switch.lower() for switch in _SWITCHES]
    return [key for key in config if key.lower() in lowered and key not in _SWITCHES]


def _drop_ins(folder: str | None) -> list[str]:
    """The order is that of Go's WalkDir, which sorts subfolders in among the files."""
    if not folder:
        return []
    if not os.path.lexists(folder):
        raise FileProblem("invalid", f"--config-dir names {folder}, which does not exist")
    paths = []
    for parent, dummy, names in os.walk(folder):
        paths += [os.path.join(parent, name) for name in names if name.endswith(".conf")]
    return sorted(paths, key=lambda path: path.split(os.sep))


def _merged(base: Mapping[str, Any], patch: Mapping[str, Any]) -> dict[str, Any]:
    """Apply a JSON merge patch: mappings merge, null deletes, and anything else replaces."""
    merged = dict(base)
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = _merged(merged[key], value)
        else:
            merged[key] = value
    return merged
