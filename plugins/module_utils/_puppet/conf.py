# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Parse puppet.conf by Puppet's own rules, which are not those of other INI files."""

from __future__ import annotations

import re
from typing import NamedTuple

_BLANKS = " \t\r\n\f\v"
_MISPLACED_BRACES = "braces may hold only owner, group and mode (write $name, not ${name})"
_INTRODUCED = {"server_list": (4, 6), "key_type": (6, 5), "serverport": (6, 19)}


class ConfigError(Exception):
    """Puppet would refuse or discard this configuration. The message never quotes a line: it may hold a password."""

    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(problem)
        self.line = line


class Entry(NamedTuple):
    value: str
    line: int | None = None
    owners: tuple[str, ...] = ()


class Grammar(NamedTuple):
    """All that has changed in the file's rules since Puppet 3.0. The defaults are today's."""

    # None allows any: Puppet 3 has a section for each environment.
    sections: tuple[str, ...] | None = ("main", "server", "master", "agent", "user")
    refused_settings: tuple[str, ...] = ("modulepath", "manifest", "config_version")
    needs_utf8: bool = True
    first_key_wins: bool = True
    unknown_settings: tuple[str, ...] = ()


def release_of(version: str | None) -> tuple[int, ...]:
    """The first two numbers of a version. Empty if it is not known."""
    return tuple(int(number) for number in re.findall(r"[0-9]+", version or "")[:2])


def grammar_of(version: str | None) -> Grammar:
    release = release_of(version)
    if not release or release >= (6, 19):
        return Grammar()
    older = Grammar(unknown_settings=tuple(name for name, first in _INTRODUCED.items() if release < first))
    if release >= (4,):
        return older._replace(sections=("main", "master", "agent", "user"))
    return older._replace(sections=None, refused_settings=(), needs_utf8=False, first_key_wins=release >= (3, 5))


def parse(data: bytes, grammar: Grammar) -> dict[str, dict[str, Entry]]:
    """Return each section's settings."""
    sections: dict[str, dict[str, Entry]] = {"main": {}}
    current = sections["main"]
    for number, raw_line in enumerate(_decode(data, grammar).split("\n"), 1):
        line = raw_line.strip(_BLANKS)
        if not line or line.startswith("#"):
            continue
        header = re.fullmatch(r"\[(\w+)\]", line)
        if header:
            if grammar.sections and header.group(1) not in grammar.sections:
                raise _discarded(f"a section must be one of {', '.join(grammar.sections)}", number)
            current = sections.setdefault(header.group(1), {})
            continue
        name, equals, value = line.partition("=")
        name = name.rstrip(_BLANKS)
        if not equals or not re.fullmatch(r"\w+", name):
            raise _discarded(_why_unmatched(line), number)
        if name in grammar.refused_settings:
            raise ConfigError(f"{name} belongs in environment.conf since Puppet 4", number)
        # A repeated key that loses can still spoil the file.
        entry = _entry(value.lstrip(_BLANKS), number)
        if name not in grammar.unknown_settings and not (name in current and grammar.first_key_wins):
            current[name] = entry
    return sections


def _discarded(reason: str, line: int) -> ConfigError:
    return ConfigError(f"{reason}, so Puppet discards the whole file", line)


def _decode(data: bytes, grammar: Grammar) -> str:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise _discarded("the file is UTF-16, not UTF-8", 1)
    if data.startswith(b"\xef\xbb\xbf"):
        raise _discarded("the file starts with a byte order mark (BOM)", 1)
    try:
        return data.decode("utf-8", "strict" if grammar.needs_utf8 else "replace")
    except UnicodeDecodeError as error:
        raise _discarded("the line is not UTF-8", data.count(b"\n", 0, error.start) + 1) from None


def _why_unmatched(line: str) -> str:
    if line.startswith(";"):
        return "a comment must start with '#', not ';'"
    if line.startswith("["):
        return "a section header must be one word in brackets, alone on its line"
    return "the line is neither a section, a setting nor a comment"


def _entry(value: str, line: int) -> Entry:
    if value.lower() in ("true", "false"):
        return Entry(value.lower(), line)
    value = re.sub(r"""\A["']|["']\Z""", "", value)
    # Searching no further than the last brace keeps a line of opening braces from taking quadratic time.
    braces = re.search(r"\{([^}]+)\}", value[: value.rfind("}") + 1])
    if not braces:
        return Entry(value.rstrip(_BLANKS), line)
    options = [option.strip(_BLANKS) for option in braces.group(1).split(",")]
    if len(options) > 1:
        while options and not options[-1]:
            options.pop()
    owners = {}
    for option in options:
        known = re.fullmatch(r"(owner|group)\s*=\s*(\w+)|mode\s*=\s*\d+", option, re.ASCII)
        if not known:
            raise _discarded(_MISPLACED_BRACES, line)
        if known.group(1):
            owners[known.group(1)] = known.group(2)
    return Entry((value[: braces.start()] + value[braces.end() :]).rstrip(_BLANKS), line, tuple(owners.values()))
