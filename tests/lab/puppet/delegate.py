# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The lab's Puppet Server as a host of the inventory, so that it can be the delegate."""

from __future__ import annotations

from .server import PuppetServer

CA_HOST = "ca-host"


def ca_host(server: PuppetServer) -> dict[str, dict[str, str]]:
    """The CA lies in a scratch folder, so only the host's own nodecert_puppet_config leads to it."""
    own = {"ansible_python_interpreter": "/usr/bin/python3", "nodecert_puppet_config": str(server.config_file)}
    return {CA_HOST: {"ansible_connection": "local", **own}}
