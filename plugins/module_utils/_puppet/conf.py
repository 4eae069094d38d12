# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read the settings in puppet.conf. Whether Puppet accepts the file, and why not, is for its own library to say."""

from __future__ import annotations

import re

_BLANKS = " \t\r\n\f\v"
_OWNER_OR_MODE = r"\s*(?:(?:owner|group)\s*=\s*\w+|mode\s*=\s*\d+)\s*"
_SECTIONS = {"main", "server", "master", "agent", "user"}
# Older agents ignore these settings.
_INTRODUCED = {"server_list": (4, 6), "key_type": (6, 5), "serverport": (6, 19)}


class ConfigError(Exception):
    """The file or a value cannot be read here. The message never quotes a line: it may hold a password."""


def release_of(version: str | None) -> tuple[int, ...]:
    """The first two numbers of a version. Empty if it is not known."""
    return tuple(int(number) for number in re.findall(r"[0-9]+", version or "")[:2])


def parse(data: bytes) -> dict[str, dict[str, str]]:
    """Return each section's settings. Of a repeated one, the first counts."""
    sections: dict[str, dict[str, str]] = {"main": {}}
    current = sections["main"]
    for number, raw_line in enumerate(data.decode("utf-8", "replace").split("\n"), 1):
        line = raw_line.strip(_BLANKS)
        header = re.fullmatch(r"\[(\w+)\]", line)
        name, equals, value = (part.strip(_BLANKS) for part in line.partition("="))
        if header:
            current = sections.setdefault(header.group(1), {})
        elif equals and re.fullmatch(r"\w+", name):
            current.setdefault(name, _value(value, number))
        elif line and not line.startswith("#"):
            raise ConfigError(f"line {number} is neither a section, a setting nor a comment")
    return sections


def may_differ(data: bytes, sections: dict[str, dict[str, str]], version: str | None) -> bool:
    """Whether this release may discard the file or read it otherwise, and run well all the same."""
    release = release_of(version) or max(_INTRODUCED.values())
    # Puppet 3 has a section for each environment.
    has_unknown_section = release >= (4,) and not _SECTIONS.issuperset(sections)
    if has_unknown_section or ("server" in sections and release < (6, 19)) or release < (3, 5):
        return True
    is_too_new = any(release < _INTRODUCED.get(name, ()) for section in sections.values() for name in section)
    return is_too_new or "\ufffd" in data.decode("utf-8", "replace")


def _value(written: str, line: int) -> str:
    if written.lower() in ("true", "false"):
        return written.lower()
    value, brace, rest = re.sub(r"""\A["']|["']\Z""", "", written).partition("{")
    options, closing, after = rest.partition("}")
    if not closing:
        return (value + brace + rest).rstrip(_BLANKS)
    if not all(re.fullmatch(_OWNER_OR_MODE, each, re.ASCII) for each in options.rstrip(", \t").split(",")):
        raise ConfigError(f"line {line} has braces that hold more than owner, group and mode")
    return (value + after).rstrip(_BLANKS)
