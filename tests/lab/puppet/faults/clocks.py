# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Nodes whose clock is wrong. None of them has a time service."""

from __future__ import annotations

from .. import pki
from ..node import Node
from .hosts import server_hangs_up
from .recipe import WORKS, End, Part, recipe, setting
from .site import Site, forget
from .trust import date_crl

MINUTE, HOUR, DAY = 60, 3600, 86400
FIX_CLOCK = setting(nodecert_fix_clock=True)
SET_ON_REQUEST = {"lift": FIX_CLOCK, "end": End.CLOCK_SET}


@recipe("CRL issued by .* is not yet valid", "clock_skew", explains="(?i)re-enrol.* not help", **SET_ON_REQUEST)
def slow_with_fresh_crl(node: Node, site: Site) -> None:
    """Ten minutes slow, no time server, a CRL made just now"""
    date_crl(node, (-1 / DAY, 5 * 365))
    node.clock.offset = -10 * MINUTE


@recipe(WORKS, "clock_skew", **SET_ON_REQUEST)
def slow_with_old_crl(node: Node, site: Site) -> None:
    date_crl(node, pki.USUAL_LIFE)
    node.clock.offset = -10 * MINUTE


@recipe(WORKS, "clock_skew", explains="(?i)time.zone|RTC", part=Part.CLOCK, **SET_ON_REQUEST)
def ahead_by_whole_hours(node: Node, site: Site) -> None:
    node.clock.offset = 5 * HOUR


@recipe("has expired, verify time is synchronized", "clock_skew", part=Part.CLOCK, **SET_ON_REQUEST)
def ahead_by_six_years(node: Node, site: Site) -> None:
    node.clock.offset = 6 * 365 * DAY + 1234


@recipe("is not yet valid", "clock_skew", part=Part.CLOCK, **SET_ON_REQUEST)
def two_days_slow(node: Node, site: Site) -> None:
    node.clock.offset = -2 * DAY - 1234


@recipe("is not yet valid", "clock_skew", "not_enrolled", hold="fix_clock_first", lift=FIX_CLOCK, end=End.ENROLLED)
def new_and_two_days_slow(node: Node, site: Site) -> None:
    forget(node)
    node.clock.offset = -2 * DAY - 1234


@recipe(
    "does not match",
    "clock_skew",
    "cert_key_mismatch",
    "ca_holds_other_key",
    hold="fix_clock_first",
    lift=FIX_CLOCK,
    end=End.REENROLLED,
)
def slow_with_key_replaced(node: Node, site: Site) -> None:
    slow_with_old_crl.build(node, site)
    node.replace_key()


@recipe("unexpected eof while reading", "handshake_failed", "clock_skew")
def slow_and_server_hangs_up(node: Node, site: Site) -> None:
    slow_with_old_crl.build(node, site)
    server_hangs_up.build(node, site)
