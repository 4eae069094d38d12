# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A TCP load balancer that hands each connection to the first API server that takes it."""

from __future__ import annotations

import contextlib
import select
import socket
import socketserver
import threading
from collections.abc import Sequence

from ..processes import require_sandbox


class _Connection(socketserver.BaseRequestHandler):
    server: Balancer

    def handle(self) -> None:
        for backend in self.server.backends:
            with contextlib.suppress(ConnectionRefusedError, TimeoutError):
                with socket.create_connection(backend, timeout=5) as upstream:
                    self._relay(upstream)
                return

    def _relay(self, upstream: socket.socket) -> None:
        other_end = {self.request: upstream, upstream: self.request}
        with contextlib.suppress(OSError):
            while True:
                for readable in select.select(list(other_end), [], [])[0]:
                    data = readable.recv(65536)
                    if not data:
                        return
                    other_end[readable].sendall(data)


class Balancer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int, backends: Sequence[tuple[str, int]]) -> None:
        require_sandbox()
        super().__init__(("", port), _Connection)
        self.backends = backends
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
