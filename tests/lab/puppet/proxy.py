# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What stands between a node and its server. It leads to loopback, whatever host it is asked for."""

from __future__ import annotations

import base64
import http.client
import select
import socket
from collections.abc import Callable

from .listeners import Listener


class Proxy(Listener):
    """An HTTP proxy that wants a password. `tunnels` lists the host:port of each tunnel that it opened."""

    def __init__(self, user: str, password: str) -> None:
        self.tunnels: list[str] = []
        self._authorization = "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
        super().__init__(self._converse)

    def _converse(self, client: socket.socket) -> None:
        with client.makefile("rb") as stream:
            target = stream.readline().split()[1].decode()
            headers = http.client.parse_headers(stream)
        if headers["Proxy-Authorization"] != self._authorization:
            client.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            return
        with socket.create_connection(("127.0.0.1", int(target.rpartition(":")[2]))) as server:
            self.tunnels.append(target)
            client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            _shuttle(client, server)


class Relay(Listener):
    """Another port for a server. While it is `down`, the server is dead to those who use this port."""

    def __init__(self, target: int, *, port: int = 0) -> None:
        self.down = False
        self._target = target
        super().__init__(self._converse, port=port)

    def _converse(self, client: socket.socket) -> None:
        if not self.down:
            with socket.create_connection(("127.0.0.1", self._target)) as server:
                _shuttle(client, server, is_cut=lambda: self.down)


def _shuttle(client: socket.socket, server: socket.socket, *, is_cut: Callable[[], bool] = bool) -> None:
    while True:
        source = select.select([client, server], [], [])[0][0]
        data = source.recv(65536)
        if not data or is_cut():
            return
        (server if source is client else client).sendall(data)
