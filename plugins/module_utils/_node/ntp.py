# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask a time server for the time, once, as RFC 4330 describes."""

from __future__ import annotations

import os
import socket
import struct
import time
from typing import NamedTuple

_PORT = 123
_TIMEOUT = 2
_TRIES = 3
_CLIENT_OF_VERSION_4 = 0x23
_SECONDS_FROM_1900 = 2208988800
# The flags, stratum, root delay, root dispersion, our token, and the time at which the answer was sent.
_ANSWER = struct.Struct("!BB2xII12x8s8xQ")


class NtpError(Exception):
    """The server gives no usable time. The text follows its name."""


class Reading(NamedTuple):
    # The node's clock minus the server's.
    offset: float
    # The error that the server admits to, in seconds.
    root_distance: float


def ask(server: str) -> Reading:
    try:
        addresses = socket.getaddrinfo(server, _PORT, type=socket.SOCK_DGRAM)
    except (OSError, UnicodeError):
        raise NtpError("does not resolve") from None
    for attempt in range(_TRIES):
        family, kind, protocol, dummy, address = addresses[attempt % len(addresses)]
        token = os.urandom(8)
        try:
            with socket.socket(family, kind, protocol) as channel:
                channel.settimeout(_TIMEOUT)
                channel.connect(address)
                channel.send(struct.pack("!B39x8s", _CLIENT_OF_VERSION_4, token))
                return _reading(channel.recv(1024), token)
        except OSError:
            continue
    raise NtpError(f"does not answer on UDP port {_PORT}")


def _reading(answer: bytes, token: bytes) -> Reading:
    if len(answer) < _ANSWER.size:
        raise NtpError("speaks no NTP")
    flags, stratum, delay, dispersion, echoed, sent = _ANSWER.unpack_from(answer)
    if echoed != token:
        raise NtpError("speaks no NTP")
    if flags >> 6 == 3 or not 1 <= stratum <= 15:
        raise NtpError("is not synchronised itself, or turns this node away")
    # The count of seconds starts anew in 2036.
    server_time = (sent / 2**32 - _SECONDS_FROM_1900) % 2**32
    return Reading(time.time() - server_time, (delay / 2 + dispersion) / 2**16)
