# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hold a stored report against report.schema.json.

Every run checks the earlier report, and the jsonschema package takes longer for that than the run takes to judge the
fleet. So this applies the few keywords that our schema uses, and the tests hold it against that package.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

SCHEMA = Path(__file__).with_name("report.schema.json")
_TYPES = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
}
_ANNOTATIONS = ("$schema", "$defs", "title", "description", "examples")

Check = Callable[[Any], None]


class Misfit(ValueError):
    """`path` grows as the error travels up, so that a report that fits pays nothing for it."""

    path = ""


def check(report: Any) -> None:
    _definition(None)(report)


@cache
def _definition(name: str | None) -> Check:
    schema = json.loads(SCHEMA.read_text(encoding="utf-8"))
    return _compile(schema["$defs"][name] if name else schema)


def _compile(schema: Mapping[str, Any]) -> Check:
    checks = [_KEYWORDS[keyword](rule) for keyword, rule in schema.items() if keyword not in _ANNOTATIONS]
    if len(checks) == 1:
        return checks[0]

    def check_all(value: Any) -> None:
        for each in checks:
            each(value)

    return check_all


def _rule(holds: Callable[[Any], object], complaint: str) -> Check:
    def check_rule(value: Any) -> None:
        if not holds(value):
            raise Misfit(f"{value!r:.100} {complaint}")

    return check_rule


def _type(names: str | list[str]) -> Check:
    names = [names] if isinstance(names, str) else names
    types = {each for name in names for each in _TYPES[name]}
    return _rule(lambda value: type(value) in types, f"is no {' or '.join(names)}")


def _pattern(pattern: str) -> Check:
    matches = re.compile(pattern, re.ASCII).fullmatch
    return _rule(lambda value: type(value) is not str or matches(value), f"does not match {pattern}")


def _required(names: list[str]) -> Check:
    wanted = set(names)

    def check_required(value: Any) -> None:
        if type(value) is dict and not wanted <= value.keys():
            raise Misfit(f"it lacks {', '.join(sorted(wanted - value.keys()))}")

    return check_required


def _members(kind: Any, check_of: Callable[[Any], Check | None]) -> Check:
    def check_members(value: Any) -> None:
        if not isinstance(value, kind):
            return
        for key, member in value.items() if kind is dict else enumerate(value):
            try:
                if check_member := check_of(key):
                    check_member(member)
            except Misfit as misfit:
                misfit.path = (f".{key}" if kind is dict else f"[{key}]") + misfit.path
                raise

    return check_members


def _every_member(kind: type, schema: Mapping[str, Any]) -> Check:
    check_member = _compile(schema)
    return _members(kind, lambda key: check_member)


def _reference(pointer: str) -> Check:
    # A host's entry holds earlier ones, so the definition is looked up only when it is needed.
    name = pointer.removeprefix("#/$defs/")
    return lambda value: _definition(name)(value)


_KEYWORDS: dict[str, Callable[[Any], Check]] = {
    "$ref": _reference,
    "type": _type,
    "const": lambda only: _rule(lambda value: (type(value), value) == (type(only), only), f"is not {only}"),
    "enum": lambda allowed: _rule(allowed.__contains__, f"is none of {allowed}"),
    "minimum": lambda least: _rule(lambda value: value >= least, f"is less than {least}"),
    "pattern": _pattern,
    "required": _required,
    "properties": lambda schemas: _members(dict, {name: _compile(each) for name, each in schemas.items()}.get),
    # Our schema never has this beside `properties`.
    "additionalProperties": lambda schema: _every_member(dict, schema),
    "items": lambda schema: _every_member(list, schema),
}
