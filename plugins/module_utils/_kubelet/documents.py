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


def read_document(path: str) -> dict[str, Any]:
    """Raises FileProblem, with the further states `invalid` and, for YAML that may be right, `unknown`."""
    data = read_file(path, CONFIG_LIMIT)
    try:
        # A power cut can leave a file that is all zeros.
        document = plain_yaml.load(data) if data.strip(b"\0") else None
    except plain_yaml.NotPlainYaml as error:
        line = data.split(b"\n")[error.line - 1 : error.line]
        advanced = re.search(rb"(?:^|[\s\[{,])(?:!\S|\?\s)|^%", b"".join(line))
        raise FileProblem("unknown" if advanced else "invalid", f"{path}: {error}") from None
    if document is not None and not isinstance(document, dict):
        raise FileProblem("invalid", f"{path}: line 1 does not begin a mapping")
    return document or {}


def section(document: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def text(mapping: dict[str, Any], key: str) -> str:
    value = mapping.get(key)
    return value if isinstance(value, str) else ""


def dump(document: dict[str, Any]) -> bytes:
    """Block style, as kubeadm writes it: scripts on nodes search these files line by line."""
    return "".join(f"{line}\n" for line in _lines(document)).encode()


def _lines(value: object) -> list[str]:
    lines: list[str] = []
    if isinstance(value, dict) and value:
        for key, entry in value.items():
            inner = _lines(entry)
            if isinstance(entry, (dict, list)) and entry:
                lines += [f"{_scalar(key)}:", *(f"  {line}" for line in inner)]
            else:
                lines.append(f"{_scalar(key)}: {inner[0]}")
    elif isinstance(value, list) and value:
        for first, *rest in map(_lines, value):
            lines += [f"- {first}", *(f"  {line}" for line in rest)]
    return lines or [_scalar(value)]


def _scalar(value: object) -> str:
    if isinstance(value, plain_yaml.Ambiguous):
        return value
    if isinstance(value, str) and re.fullmatch(r"[A-Za-z/][\w./:@+=-]*(?<!:)", value, re.ASCII):
        is_word = value.lower() in ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
        return json.dumps(value) if is_word else value
    # JSON allows these characters as they are, and YAML does not.
    return re.sub(_NEEDS_ESCAPE, lambda found: f"\\u{ord(found.group()):04x}", json.dumps(value, ensure_ascii=False))
