# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a step puts into the record of changes."""

from __future__ import annotations

from typing import TypedDict

from .pki import Certificate, DescribedCertificate, RecordedCertificate


class Change(TypedDict):
    """One change to an authority or a clock, as far as it is known beforehand. It holds no secret."""

    change: str
    # None stands for the host itself.
    name: str | None
    old: RecordedCertificate | None
    details: dict[str, object]


def change(kind: str, name: str | None = None, *, old: Certificate | None = None, **details: object) -> Change:
    """`kind` is a verb, such as sign, revoke or set_clock. docs/report.md lists them."""
    return {"change": kind, "name": name, "old": recorded(old.describe()) if old else None, "details": details}


def recorded(described: DescribedCertificate) -> RecordedCertificate:
    return {
        "serial": described["serial"],
        "fingerprint": described["fingerprint"],
        "key_sha256": described["key_sha256"],
        "not_after": described["not_after"],
        "alt_names": described["alt_names"],
        "trusted_facts": described["trusted_facts"],
    }
