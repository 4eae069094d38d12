# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plain YAML: whatever we agree to read, we read as PyYAML does."""

from __future__ import annotations

import json
import random
import re

import yaml
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.plain_yaml import Ambiguous, NotPlainYaml, load

KEYS = ["name", "client-key-data", "1.3.6.1.4.1.34380.1.2.1", "pp_role", "a b", "clé", "a:b"]
SCALARS = [
    *(None, True, False, 0, -7, 8140, 0.5),
    *("", "web", "yes", "0123", "1.10", "null", "10.0.0.1", "fd00::10", "https://[::1]:6443", "C:\\pki\\k.pem"),
    *("it's", 'say "hi"', "a: b", "a #b", "a#b", "- x", " padded ", "café", "*star", "tab\there", "LS0t" * 40 + "=="),
    *("two\nlines\n", " indented\n\nand kept\n\n", "\nbegins with a break"),
    "a sentence that is long enough for the writer to fold it over several lines, as kubectl does with a hint",
]
BY_HAND = b"""# note
---
custom_attributes:
  1.2.840.113549.1.9.7: 'secret'   # note
extension_requests: {pp_role: "web\\u00e9", pp_zone: [a, b, ], "x": {}}
users:
- name: a
  user:
    hint: |
      one

       two
    more: >-
      one
      two
-
  - - nested
"""


def document(chance: random.Random, depth: int = 0) -> object:
    kind = chance.choice(["mapping", "sequence", "scalar", "scalar"]) if depth else "mapping"
    if kind == "scalar" or depth > 3:
        return chance.choice(SCALARS)
    if kind == "sequence":
        return [document(chance, depth + 1) for dummy in range(chance.randint(0, 3))]
    return {key: document(chance, depth + 1) for key in chance.sample(KEYS, chance.randint(0, 4))}


def written(value: object, chance: random.Random) -> bytes:
    style = chance.choice(["block", "block", "mixed", "flow", "json"])
    if style == "json":
        return json.dumps(value, indent=chance.choice([None, 2, "\t"])).encode()
    return yaml.safe_dump(
        value,
        default_flow_style={"block": False, "mixed": None, "flow": True}[style],
        default_style=chance.choice([None, None, '"', "|", ">"]) if style == "block" and _is_all_text(value) else None,
        width=60 if style == "block" else 10000,
        indent=chance.choice([2, 4]),
        explicit_start=chance.random() < 0.5,
        allow_unicode=chance.random() < 0.5,
        line_break=chance.choice(["\n", "\r\n"]),
    ).encode()


def _is_all_text(value: object) -> bool:
    """In a quoted style, PyYAML would write the other types with tags."""
    if isinstance(value, dict | list):
        return all(map(_is_all_text, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str)


def samples() -> list[bytes]:
    return [BY_HAND] * 5 + [written(document(chance), chance) for chance in map(random.Random, range(20))]


class _TextKeys(yaml.CSafeLoader):
    """libyaml, which Ruby uses and Go has ported. It leaves keys and all that is ambiguous as text."""

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Of two merge keys PyYAML drops the first, while Ruby merges both. So they become one, with a list."""
        merges = [(key, value) for key, value in node.value if key.tag == "tag:yaml.org,2002:merge"]
        if len(merges) > 1:
            sources: list[yaml.Node] = []
            for dummy, value in reversed(merges):
                sources += value.value if isinstance(value, yaml.SequenceNode) else [value]
            others = [pair for pair in node.value if pair not in merges]
            node.value = [(merges[0][0], yaml.SequenceNode("tag:yaml.org,2002:seq", sources)), *others]
        super().flatten_mapping(node)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> object:
        if isinstance(node, yaml.MappingNode):
            self.flatten_mapping(node)
            return {key.value: self.construct_object(value) for key, value in node.value}
        if isinstance(node, yaml.SequenceNode):
            return [self.construct_object(item) for item in node.value]
        return (
            node.value
            if not getattr(node, "style", None) and _is_ambiguous(node.value)
            else super().construct_object(node, deep)
        )


def _is_ambiguous(text: str) -> bool:
    try:
        return isinstance(load(text.encode()), Ambiguous)
    except NotPlainYaml:
        return False


def check(data: bytes) -> None:
    try:
        ours = load(data)
    except NotPlainYaml as refusal:
        assert 1 <= refusal.line <= len(data.splitlines()) + 1
        return
    # The tag and a second document are held against kubectl, in the kubelet target.
    if not _is_json(data) and not re.search(rb"!!str|[\n\r](---|\.\.\.)(\s|$)|&", data):
        assert ours == yaml.load(data, _TextKeys)


def _is_json(data: bytes) -> bool:
    try:
        return isinstance(json.loads(data), (dict, list))
    except ValueError:
        return False
