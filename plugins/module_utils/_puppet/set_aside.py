# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The names under which a replaced certificate's record waits at the CA.

A Puppet CA takes no request for a name that has a record, and revokes only by name. A record that is renamed
frees its name, and can still be revoked. The new name says what is to become of it, so that needs no other state.
"""

from __future__ import annotations

import re
from typing import NamedTuple

# A file's name has at most 255 characters.
_LONGEST_STEM = 180
_FORM = re.compile(r"(.+)\.nodecert-(revoke|lapse)-[0-9a-f]+")


class SetAside(NamedTuple):
    # The certname, or the beginning of a very long one.
    stem: str
    # Whether the certificate is left to end by itself. Otherwise it is revoked once its successor is in place.
    lapses: bool


def stem_of(certname: str) -> str:
    return certname[:_LONGEST_STEM]


def set_aside_name(certname: str, serial: str, *, lapses: bool) -> str:
    return f"{stem_of(certname)}.nodecert-{'lapse' if lapses else 'revoke'}-{serial}"


def set_aside_record(name: str) -> SetAside | None:
    """Return None for an ordinary certname."""
    found = _FORM.fullmatch(name)
    return SetAside(found.group(1), found.group(2) == "lapse") if found else None
