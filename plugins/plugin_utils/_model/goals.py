# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The reasons for which a host is changed. Every plan serves one of them."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Goal:
    name: str
    # Whether the operator asks for it. The others follow from findings, and so may not replace an identity that works.
    is_asked: bool = False
    # Whether the hosts beyond nodecert_max_reenrol wait for a later run. Otherwise the cap holds them all.
    goes_in_waves: bool = False


TRUST = Goal("trust")
ENROL = Goal("enrol")
RENEW = Goal("renew", is_asked=True, goes_in_waves=True)
REISSUE = Goal("reissue", is_asked=True)
RENAME = Goal("rename", is_asked=True)
MOVE = Goal("move", is_asked=True, goes_in_waves=True)
RETIRE = Goal("retire", is_asked=True)
RENEW_AUTHORITY = Goal("renew_authority", is_asked=True)
