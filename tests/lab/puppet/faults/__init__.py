# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every Puppet fault's recipe, by name. Each starts from a healthy, enrolled node."""

from __future__ import annotations

from ...breadth import sample
from . import authorities, clocks, holds, hosts, identity, trust
from .recipe import Recipe

RECIPES = {
    value.name: value
    for module in (hosts, identity, trust, clocks, authorities, holds)
    for value in vars(module).values()
    if isinstance(value, Recipe)
}
SAMPLE = sample(
    RECIPES,
    lambda each: (frozenset((*each.findings, *each.notes, *each.fleet)), each.hold),
    also=("key_has_leaked", "certificate_indented", "service_runs_with_another_ssldir"),
)
