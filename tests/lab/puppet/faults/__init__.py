# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every Puppet fault's recipe, by name. Each starts from a healthy, enrolled node."""

from __future__ import annotations

from ...breadth import sample
from . import authorities, clocks, holds, hosts, identity, trust
from .recipe import End, Recipe

RECIPES = {
    value.name: value
    for module in (hosts, identity, trust, clocks, authorities, holds)
    for value in vars(module).values()
    if isinstance(value, Recipe)
}
# The unit tests replay the evidence of every recipe, so `make test` runs one for each outcome on the real server.
SAMPLE = sample(
    RECIPES,
    lambda each: (each.end, each.hold, each.expected_status, each.part if each.end == End.MENDED else None),
    also=(
        "rebuilt",
        "key_has_leaked",
        "service_runs_with_another_ssldir",
        "server_hangs_up",
        "server_certificate_revoked",
    ),
)
