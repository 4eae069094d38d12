# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read and write the kubelet's YAML files."""

from __future__ import annotations

import json
import re
from typing import Any

from .._node import plain_yaml
from .._node.files import CONFIG_LIMIT, FileProblem, read_file

_NEEDS_ESCAPE = r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
# Tags, explicit keys and directives are valid YAML that plain_yaml does not read.
_ADVANCED_YAML = rb"(?:^|[\s\[{,])(?:!\S|\?\s)|^%"
# Without quotes, YAML would not read these as strings.
_KEYWORDS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")


def read_document(path: str) -> dict[str, Any]:
    """Raises FileProblem, also as `invalid`, or as `unknown` for YAML that may be valid."""
    data = read_file(path, CONFIG_LIMIT)
    # A power cut can leave a file that is all zeros.
    if not data.strip(b"\0"):
        return {}
    try:
        document = plain_yaml.load(data)
    except plain_yaml.NotPlainYaml as error:
        line = b"".join(data.split(b"\n")[error.line - 1 : error.line])
        state = "unknown" if re.search(_ADVANCED_YAML, line) else "invalid"
        raise FileProblem(state, f"{path}: {error}") from None
    if document is not None and not isinstance(document, dict):
        raise FileProblem("invalid", f"{path}: line 1 does not begin a mapping")
    return document or {}


def section(document: object, *keys: str) -> dict[str, Any]:
    """Return the mapping under these keys, or an empty one if there is none."""
    for key in keys:
        if not isinstance(document, dict):
            return {}
        document = document.get(key)
    return document if isinstance(document, dict) else {}


def text(mapping: dict[str, Any], key: str) -> str:
    value = mapping.get(key)
    return value if isinstance(value, str) else ""


def listed(mapping: dict[str, Any], key: str) -> list[Any]:
    value = mapping.get(key)
    return value if isinstance(value, list) else []


def dump(document: dict[str, Any]) -> bytes:
    """Write block style, as kubeadm does, since scripts search these files line by line."""
    return "".join(f"{line}\n" for line in _lines(document)).encode()


def _is_block(value: object) -> bool:
    return isinstance(value, (dict, list)) and bool(value)


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _lines(value: Any) -> list[str]:
    if not _is_block(value):
        return [_scalar(value)]
    lines = []
    if isinstance(value, list):
        for first, *rest in map(_lines, value):
            lines += [f"- {first}", *_indented(rest)]
        return lines
    for key, entry in value.items():
        if _is_block(entry):
            lines += [f"{_scalar(key)}:", *_indented(_lines(entry))]
        else:
            lines.append(f"{_scalar(key)}: {_scalar(entry)}")
    return lines


def _scalar(value: object) -> str:
    if isinstance(value, plain_yaml.Ambiguous):
        return value
    if isinstance(value, str) and re.fullmatch(r"[A-Za-z/][\w./:@+=-]*(?<!:)", value, re.ASCII):
        return json.dumps(value) if value.lower() in _KEYWORDS else value
    as_json = json.dumps(value, ensure_ascii=False)
    # JSON allows these characters as they are, and YAML does not.
    return re.sub(_NEEDS_ESCAPE, lambda match: f"\\u{ord(match.group()):04x}", as_json)
