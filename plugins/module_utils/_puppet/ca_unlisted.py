# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read the certificates of the names that the inventory does not have, since the CA's listing lacks their facts."""

from __future__ import annotations

import re


def short_name(name: str) -> str:
    """A host and a certname that agree in this may well be one machine. An address is not shortened."""
    return name if re.fullmatch(r"[\d.]+", name) else name.lower().partition(".")[0]
