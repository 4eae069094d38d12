# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The delegate's part in the Puppet repairs of a batch. The controller has decided what to do."""

from __future__ import annotations

from typing import Any, Callable, Iterator, Mapping, Sequence

from .._node import x509
from .._node.der import DerError
from .ca_access import CaError
from .ca_admin import CaAdmin
from .ca_states import Expected, Record, digest

# A message may quote what the node wrote.
_MESSAGE_LIMIT = 1000


def carry_out(orders: Sequence[Mapping[str, Any]], connect: Callable[[], CaAdmin]) -> Iterator[dict[str, Any]]:
    """One name at a time, so that at most one is caught between two steps."""
    ca, stranded = None, None
    for number, order in enumerate(orders):
        # A CA that revokes and cannot issue would otherwise cost the whole batch its certificates.
        if stranded and "revoke" in order["steps"]:
            yield {"done": [], "problem": f"It was not begun, since {stranded} has lost its certificate and got none."}
            continue
        try:
            ca = ca or connect()
        except CaError as error:
            # A CA that is gone is not waited for once a name.
            yield from ({"done": [], "problem": str(error)} for dummy in orders[number:])
            return
        done, problem = [], None
        try:
            repair = _Repair(ca, order)
            for step in order["steps"]:
                done.append(getattr(repair, step)())
        except CaError as error:
            ca, problem = None, str(error)[:_MESSAGE_LIMIT]
            if "revoke" in order["steps"][: len(done)]:
                stranded = order["name"]
        yield {"done": done, "problem": problem}


class _Repair:
    """Each public method is one step."""

    def __init__(self, ca: CaAdmin, order: Mapping[str, Any]) -> None:
        self._ca, self._name = ca, order["name"]
        if {"revoke", "delete"}.intersection(order["steps"]):
            self._old = Expected(fingerprint=digest(order["fingerprint"], "The old record's fingerprint"))
        if {"request", "sign"}.intersection(order["steps"]):
            key = digest(order["key_sha256"], "The node's key")
            self._new = Expected(key, None, order["extensions"], order["alt_names"])
        self._request = (order["request"] or "").encode(errors="replace")
        if "request" in order["steps"]:
            self._check_request()
        self._record = Record(ca, self._name, check_mode=False)

    def revoke(self) -> dict[str, Any]:
        was_signed = self._record.state == "signed"
        self._record.make_revoked(self._old)
        if not was_signed:
            raise CaError("Somebody else has revoked the certificate since it was examined.")
        return {"changed": True}

    def delete(self) -> dict[str, Any]:
        was_there = self._record.state != "absent"
        self._record.make_absent(self._old)
        return {"changed": was_there}

    def request(self) -> dict[str, Any]:
        self._ca.submit(self._name, self._request)
        self._record = Record(self._ca, self._name, check_mode=False)
        return {"changed": True}

    def sign(self) -> dict[str, Any]:
        was_signed = self._record.state == "signed"
        self._record.make_signed(self._new)
        return {"changed": not was_signed, "certificate": self._record.pem}

    def _check_request(self) -> None:
        """The node wrote it, so it is checked while the old certificate still stands."""
        try:
            asked = x509.request_summary(self._request)
        except DerError as error:
            raise CaError(f"The node's request is unusable: {error}. Nothing was changed at the CA.") from None
        objection = self._new.objection(asked) if asked["name"] == self._name else "is for another name"
        if objection:
            raise CaError(f"The node's request {objection}. Nothing was changed at the CA.")
