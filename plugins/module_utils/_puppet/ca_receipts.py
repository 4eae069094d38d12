# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Recognise a revocation as our own, so that a repair which was cut after it can go on.

A node's word cannot do that, or a revoked machine would claim it. So the delegate notes each revocation before it makes
it. An AWX job keeps no notes, so the repair also leaves a ticket on the node, which only the CA credential can sign.
"""

from __future__ import annotations

import hashlib
import hmac
import os
import socket
from contextlib import suppress
from typing import Any, Iterable, Mapping

from .._node.files import state_folder

# A ticket covers a revocation that the CA dates within this time from the plan.
_TICKET_SECONDS = 3600


class Receipts:
    def __init__(self, *, authority: str, secret: bytes) -> None:
        """`authority` is the same for every way to one CA."""
        self._folder = state_folder(_digest(authority))
        self._delegate = _digest(f"{socket.gethostname()} {self._folder}")
        self._secret = secret

    def note(self, event: str) -> None:
        # Without the note, the next run asks the operator. That is no reason to leave a node broken now.
        with suppress(OSError):
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            with open(self._path(event), "w", encoding="utf-8") as stream:
                stream.write(f"{event}\n")

    def has(self, event: str) -> bool:
        return os.path.exists(self._path(event))

    def ticket(self, name: str, serial: str, now: float) -> dict[str, Any]:
        content = {"serial": serial, "time": int(now), "delegate": self._delegate}
        return {**content, "signature": self._signature(name, content)}

    def own_revocations(self, name: str, tickets: Iterable[Mapping[str, Any]], dates: Mapping[str, int]) -> list[str]:
        """The serials in a node's tickets that a repair has revoked. `dates` has the CRL's date for each serial."""
        own = []
        for ticket in tickets:
            if not hmac.compare_digest(str(ticket.get("signature")).encode(), self._signature(name, ticket).encode()):
                continue
            serial = ticket["serial"]
            if ticket["delegate"] == self._delegate:
                is_ours = self.has(revocation_of(name, serial))
            else:
                is_ours = 0 <= dates.get(serial, 0) - ticket["time"] + 1 <= _TICKET_SECONDS
            if is_ours:
                own.append(serial)
        return own

    def _signature(self, name: str, ticket: Mapping[str, Any]) -> str:
        content = repr([name, *(ticket.get(field) for field in ("serial", "time", "delegate"))])
        return hmac.new(self._secret, content.encode("ascii", "backslashreplace"), "sha256").hexdigest()

    def _path(self, event: str) -> str:
        return os.path.join(self._folder, _digest(event))


def revocation_of(name: str, serial: str) -> str:
    return f"revoked serial {serial} of {name} to replace it"


def retirement_of(name: str) -> str:
    return f"retired {name}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
