# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every Puppet fault's recipe, by name. Each starts from a healthy, enrolled node."""

from __future__ import annotations

from ...breadth import sample
from . import authorities, clocks, holds, hosts, identity, machines, servers, settings, trust
from .recipe import End, Recipe

RECIPES = {
    value.name: value
    for module in (hosts, identity, trust, clocks, authorities, holds, machines, servers, settings)
    for value in vars(module).values()
    if isinstance(value, Recipe)
}


def _outcome(recipe: Recipe) -> tuple[object, ...]:
    if recipe.hold:
        return ("held", recipe.end)
    if recipe.end == End.UNTOUCHED:
        return (recipe.end, recipe.expected_status)
    return (recipe.end, recipe.part if recipe.end == End.MENDED else None)


# The unit tests replay the evidence of every recipe, so `make test` runs one for each outcome on the real server.
SAMPLE = sample(
    RECIPES,
    _outcome,
    also=(
        "rebuilt",
        "key_has_leaked",
        "name_has_a_successor",
        "clone_with_its_own_key",
        "image_holds_another_identity",
        "service_runs_with_another_ssldir",
        "server_hangs_up",
        "server_certificate_revoked",
    ),
)
