# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A proxy before the real API server, through which a test sees each call and can time or fake a mishap."""

from __future__ import annotations

import contextlib
import json
import ssl
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from . import pki
from .cluster import Cluster, encoded


@dataclass
class Call:
    method: str
    path: str
    body: Any


@dataclass
class Front:
    url: str
    kubeconfig: Path
    calls: list[Call] = field(default_factory=list)
    # Sees each call first and may change it. A status and a text that it returns are the answer.
    intercept: Callable[[Call], tuple[int, str] | None] = lambda call: None


@contextlib.contextmanager
def in_front_of(cluster: Cluster, serving: pki.Pair | None = None) -> Iterator[Front]:
    """It calls the API server as the administrator, whoever calls it."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self) -> None:
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            call = Call(self.command, self.path, json.loads(sent) if sent else None)
            front.calls.append(call)
            status, text = front.intercept(call) or cluster.exchange(call.method, call.path, call.body)
            self.send_response(status)
            self.send_header("Content-Length", str(len(text.encode())))
            self.send_header("Retry-After", "1")
            self.end_headers()
            self.wfile.write(text.encode())

        do_GET = do_POST = do_PUT = relay

        def log_message(self, *arguments: Any) -> None:
            pass

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    pair = serving or pki.issue(cluster.authority, "front", alt_names=["127.0.0.1"])
    (cluster.folder / "front.pem").write_text(pair.pem)
    context.load_cert_chain(cluster.folder / "front.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        way = {
            "server": f"https://127.0.0.1:{server.server_port}",
            "certificate-authority-data": encoded(cluster.authority.certificate_pem),
        }
        front = Front(way["server"], cluster.write_kubeconfig("front", {"token": "any"}, way))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield front
        finally:
            server.shutdown()
