# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A Puppet Server as users have it: with the package's Java options, and not just started."""

from __future__ import annotations

import atexit
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet import quick, settings
from lab.processes import LabError
from lab.puppet.node import Node
from lab.puppet.server import AS_PACKAGED, PuppetServer

WARMING_PROBES = 1000


@contextmanager
def warm_server(folder: Path) -> Iterator[PuppetServer]:
    # On TLS 1.3 a runbook would also pay the agent's stall of 30 s.
    with PuppetServer(folder / "puppetserver", tls13=False, java_flags=AS_PACKAGED) as ca:
        _warm_up(Node(folder, "warming", ca))
        yield ca


@contextmanager
def shared_server() -> Iterator[PuppetServer]:
    """The first part that needs it starts it. Each part takes its certificates away again."""
    ca = _started_once()
    earlier = set((ca.cadir / "signed").iterdir())
    try:
        yield ca
    finally:
        for path in set((ca.cadir / "signed").iterdir()) - earlier:
            path.unlink()


@cache
def _started_once() -> PuppetServer:
    stack = ExitStack()
    atexit.register(stack.close)
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nodecert-server-")))
    folder.chmod(0o755)  # The server is not root.
    return stack.enter_context(warm_server(folder))


def _warm_up(node: Node) -> None:
    node.enrol()
    config = settings.read_config(str(node.config_file), {})
    for dummy in range(WARMING_PROBES):
        if not quick.answer(config, timeout=60):
            raise LabError("The server does not accept a healthy node.")
