# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A Puppet Server as users have it: with the package's Java options, and not just started."""

from __future__ import annotations

import atexit
import http.client
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

from lab.processes import LabError
from lab.puppet.node import Node
from lab.puppet.server import AS_PACKAGED, PuppetServer

WARMING_VISITS = 1000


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
    yield ca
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
    """Each visit makes the reads of a healthy node's diagnosis."""
    node.enrol()
    context = ssl.create_default_context(cafile=node.bundle_file)
    context.load_cert_chain(node.cert_file, node.key_file)
    reads = {
        "/puppet-ca/v1/certificate/ca": "text/plain",
        f"/puppet-ca/v1/certificate/{node.name}": "text/plain",
        "/puppet-ca/v1/certificate_revocation_list/ca": "text/plain",
        f"/puppet/v3/node/{node.name}?environment=production": "application/json",
    }
    for dummy in range(WARMING_VISITS):
        with closing(http.client.HTTPSConnection("localhost", node.ca.port, context=context, timeout=60)) as connection:
            for path, kind in reads.items():
                connection.request("GET", path, headers={"Accept": kind})
                reply = connection.getresponse()
                body = reply.read()
                if reply.status != 200:
                    raise LabError(f"{path} answered {reply.status}: {body!r}")
