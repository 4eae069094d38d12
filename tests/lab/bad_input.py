# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Things that lie where a file should, and servers that answer badly."""

from __future__ import annotations

import itertools
import os
import socket
import ssl
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from .puppet.listeners import Conversation

OK = b"HTTP/1.1 200 OK\r\n"
PAGE = b"<html><script>alert(1)</script>{{ 7 * 7 }}</html>"


def _sparse(path: Path) -> None:
    with path.open("wb") as file:
        file.truncate(2**34)


NOT_FILES: dict[str, Callable[[Path], None]] = {
    "fifo": os.mkfifo,
    "device": lambda path: path.symlink_to("/dev/zero"),
    "folder": Path.mkdir,
    "loop": lambda path: path.symlink_to(path.name),
    "huge": _sparse,
}


def replace_with(kind: str, path: Path) -> None:
    path.unlink(missing_ok=True)
    NOT_FILES[kind](path)


def reply(status: int, body: bytes = b"", header: str = "Server: lab") -> bytes:
    return f"HTTP/1.1 {status} Status\r\n{header}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def drip(start: bytes) -> Iterable[bytes]:
    yield start
    while True:
        time.sleep(0.05)
        yield b"x"


def flood(start: bytes, piece: bytes = b"x" * 65536) -> Iterable[bytes]:
    return itertools.chain([start], itertools.repeat(piece))


def answering(context: ssl.SSLContext, pieces: Callable[[], Iterable[bytes]], *, once: bool = False) -> Conversation:
    """Send these pieces for each request over TLS. With `once`, then close the connection without notice."""

    def converse(client: socket.socket) -> None:
        with context.wrap_socket(client, server_side=True) as secured:
            while secured.recv(65536):
                for piece in pieces():
                    secured.sendall(piece)
                if once:
                    return

    return converse
