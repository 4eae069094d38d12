# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The rules that say, under nodecert_puppet_new_server, who has moved and what a move will meet."""

from __future__ import annotations

from collections.abc import Iterator

from .._model.findings import Finding, some
from .catalogue import found
from .destination import Destination, route_of, shown
from .evidence import PuppetNode
from .settings import PuppetPolicy


def diagnose(node: PuppetNode, destination: Destination | None, policy: PuppetPolicy) -> Iterator[Finding]:
    """A node that has just been proved was not asked for its destination again."""
    server = route_of(policy.puppet_new_server)
    if not server or policy.renews_authority:
        return
    routes = node.config["server_routes"]
    is_there = [route_of(shown(route)) for route in routes] == [server]
    if is_there and not (destination and (destination.edits or destination.wrong_flags)):
        if node.works:
            yield found("moved", f"{node.name} works with {shown(server)}.")
        return
    message = f"{node.name} has yet to move to {shown(server)}."
    if routes and not is_there:
        message += f" Its server is {some(map(shown, routes))}."
    if destination and destination.has_daemon and destination.reread == "restart":
        message += " Its daemon would not notice the change by itself, so the move restarts it."
    yield found("not_moved", message)
    if destination:
        yield from config_managed(destination)


def config_managed(destination: Destination) -> Iterator[Finding]:
    if destination.managed_by and destination.edits:
        message = f"The agent's last catalog manages {destination.path}, with {some(destination.managed_by)}."
        yield found("config_managed", message, path=destination.path, resources=list(destination.managed_by[:20]))
