# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the running kubelet presents on its own port."""

from __future__ import annotations

import ipaddress
import os
import socket
from contextlib import closing

from .._node.connection_problem import ConnectionProblem
from .._node.https import Session, tls_context
from .layouts import Setup

_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def dialled_at(address: str) -> str:
    """Return where this host reaches a server that listens on the address."""
    return _LOOPBACK_FOR.get(address, address)


def is_own_address(host: str) -> bool:
    """Only this machine's addresses can be bound. Resolving a name could take too long."""
    try:
        address = ipaddress.ip_address(host)
        family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
        with socket.socket(family) as bound:
            bound.bind((host, 0))
    except (OSError, ValueError):
        return host in ("localhost", socket.gethostname())
    return True


def served_certificates(setup: Setup, timeout: float) -> list[str] | None:
    """Return the kubelet's certificate as base64 DER, nothing if it has none, and None if it does not answer.

    The API server dials a kubelet by IP address, and so names no server. Only to a client that names
    one does a kubelet present a tlsCertFile that has changed since its start.
    """
    address, port = setup.listens
    address = dialled_at(address)
    if setup.source != "process" or not _shares_network(setup) or not is_own_address(address):
        return None
    if not port.isdecimal() or int(port) > 65535:
        return None
    with closing(Session(address, int(port), tls_context(), timeout=timeout)) as session:
        try:
            session.open()
        except ConnectionProblem as problem:
            return [] if "alert internal error" in str(problem) else None
        return session.chain[:1]


def _shares_network(setup: Setup) -> bool:
    try:
        return os.path.samefile(f"{setup.process}/ns/net", "/proc/self/ns/net")
    except OSError:
        return False
