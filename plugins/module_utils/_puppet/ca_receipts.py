# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the delegate must recognise as its own, so that a repair which was cut short can go on.

A node's word cannot do that: a revoked machine would call its revocation ours, and any machine could ask for another's
name. So the delegate keeps notes. An AWX job keeps none, so a repair also leaves a ticket on the node, which only the
CA credential can sign.
"""

from __future__ import annotations

import hashlib
import hmac
import json
import os
import socket
from contextlib import suppress
from typing import Any, Iterable, Mapping, TypedDict

from .._node.files import state_folder

# A ticket covers a revocation that the CA dates within this time from the plan.
_TICKET_SECONDS = 3600
# A Puppet CA counts its serials in 32 bits.
_COUNTED_SERIALS = 2**32


class PlannedRepair(TypedDict):
    """What a ticket says of the moment at which a repair was planned."""

    # The variables that asked for it, and the serials of the name and of its previous name.
    variables: Mapping[str, Any]
    serial: str | None
    previous_serial: str | None


class Receipts:
    def __init__(self, *, authority: str, secret: bytes) -> None:
        """`authority` is the same for every way to one CA."""
        self._folder = state_folder(_digest(authority))
        self._delegate = _digest(f"{socket.gethostname()} {self._folder}")
        self._secret = secret

    def note(self, event: str, detail: str = "") -> None:
        # Without the note, the next run asks the operator. That is no reason to leave a node broken now.
        with suppress(OSError):
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            with open(self._path(event), "a", encoding="utf-8") as stream:
                stream.write(f"{event}\t{detail}\n")

    def has(self, event: str) -> bool:
        return os.path.exists(self._path(event))

    def note_lapsing(self, name: str, serial: str, not_after: int) -> None:
        self.note(_lapsing_of(name), f"{serial} {not_after}")

    def lapsing(self, name: str) -> dict[str, int]:
        """The serials whose records were deleted without a revocation, each with its end."""
        noted = (detail.split() for detail in self._details(_lapsing_of(name)))
        return {words[0]: int(words[1]) for words in noted if len(words) == 2 and words[1].isdigit()}

    def ticket(
        self, name: str, planned: PlannedRepair, *, now: float, newest_serial: int, revokes: bool
    ) -> dict[str, Any]:
        """`revokes` says whether the repair revokes the name's present certificate before the swap."""
        content = {
            **planned,
            "spares": not revokes,
            "time": int(now),
            "delegate": self._delegate,
            "newest_serial": newest_serial,
            "retirements": len(self._details(retirement_of(name))),
        }
        return {**content, "signature": self._signature(name, content)}

    def genuine(self, name: str, tickets: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
        if not self._secret:
            return []  # Anybody can sign with an empty key.
        return [
            ticket
            for ticket in tickets
            if hmac.compare_digest(str(ticket.get("signature")).encode(), self._signature(name, ticket).encode())
        ]

    def has_revoked(self, name: str, ticket: Mapping[str, Any], revocations: Mapping[str, int]) -> bool:
        """Whether the repair that left this ticket has revoked the name's certificate."""
        serial = ticket["serial"]
        if ticket["delegate"] == self._delegate:
            return self.has(revocation_of(name, serial))
        return not ticket.get("spares") and 0 <= revocations.get(serial, 0) - ticket["time"] + 1 <= _TICKET_SECONDS

    def may_be_retired_since(self, name: str, ticket: Mapping[str, Any], revocations: Mapping[str, int]) -> bool:
        """Whether somebody, and not the repair that left this ticket, may have removed the name's record.

        The node never learnt the serial of a certificate that it did not fetch. So without a note, every certificate
        counts that was issued after the plan, and has been revoked since.
        """
        retirements = len(self._details(retirement_of(name)))
        if ticket["delegate"] == self._delegate and retirements > ticket.get("retirements", 0):
            return True
        if ticket.get("spares") and ticket["serial"] in revocations:
            return True
        newest = ticket["newest_serial"] if "newest_serial" in ticket else int(ticket["serial"], 16)
        since = (int(serial, 16) for serial, date in revocations.items() if date >= ticket["time"] - 1)
        return any(newest < serial < _COUNTED_SERIALS for serial in since)

    def _details(self, event: str) -> list[str]:
        with suppress(OSError), open(self._path(event), encoding="utf-8", errors="replace") as stream:
            return [line.partition("\t")[2].strip() for line in stream]
        return []

    def _signature(self, name: str, ticket: Mapping[str, Any]) -> str:
        first = ("serial", "time", "delegate")
        signed = [name, *(ticket.get(field) for field in first)]
        # The tickets of release 0.2.0 have only the first fields.
        others = {field: value for field, value in ticket.items() if field not in (*first, "signature")}
        if others:
            signed.append(json.dumps(others, sort_keys=True))
        return hmac.new(self._secret, repr(signed).encode("ascii", "backslashreplace"), "sha256").hexdigest()

    def _path(self, event: str) -> str:
        return os.path.join(self._folder, _digest(event))


def newest_of(serials: Iterable[str | None]) -> int:
    """The last of these serials that the CA's own counter gave out."""
    numbers = (int(serial, 16) for serial in serials if serial)
    return max((number for number in numbers if number < _COUNTED_SERIALS), default=0)


def revocation_of(name: str, serial: str) -> str:
    return f"revoked serial {serial} of {name} to replace it"


def retirement_of(name: str) -> str:
    return f"retired {name}"


def _lapsing_of(name: str) -> str:
    return f"left a certificate of {name} to lapse"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
