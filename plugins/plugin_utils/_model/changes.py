# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a step puts into the record of changes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypedDict

from .pki import Certificate

_RECORDED = ("serial", "fingerprint", "key_sha256", "not_after", "alt_names", "trusted_facts")


class Change(TypedDict):
    """One change to an authority or a clock, as far as it is known beforehand. It holds no secret."""

    change: str
    # None stands for the host itself.
    name: str | None
    old: dict[str, Any] | None
    details: dict[str, Any]


def change(kind: str, name: str | None = None, *, old: Certificate | None = None, **details: Any) -> Change:
    """`kind` is a verb, such as sign, revoke or set_clock. docs/report.md lists them."""
    return {"change": kind, "name": name, "old": recorded(old.describe()) if old else None, "details": details}


def recorded(described: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of a described certificate that go into the record."""
    return {name: described[name] for name in _RECORDED}
