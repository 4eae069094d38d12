# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A Puppet Server as users have it: with the package's Java options, and not just started."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet import probe, settings
from lab.puppet.node import Node
from lab.puppet.server import AS_PACKAGED, PuppetServer

WARMING_PROBES = 1000


@contextmanager
def warm_server(scratch: Path) -> Iterator[PuppetServer]:
    # On TLS 1.3 a runbook would also pay the agent's stall of 30 s.
    with PuppetServer(scratch / "puppetserver", tls13=False, java_flags=AS_PACKAGED) as ca:
        node = Node(scratch, "warming", ca)
        node.enrol()
        config = settings.read_config(str(node.config_file), {})
        for dummy in range(WARMING_PROBES):
            probe.gather(config, authority=True, timeout=60)
        yield ca
