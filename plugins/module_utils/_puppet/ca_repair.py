# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The delegate's part in the Puppet repairs of a batch. The controller has decided what to do."""

from __future__ import annotations

from typing import Callable, Iterator, Sequence

from .._node import x509
from .._node.der import DerError
from .._node.orders import Order, StepResult, StepsResult
from .ca_access import CaError
from .ca_admin import CaAdmin
from .ca_earlier import revoke_by_name, revoke_earlier
from .ca_receipts import retirement_of, revocation_of
from .ca_states import Expected, Record, digest
from .ca_types import CaArguments, CaResult
from .set_aside import set_aside_record

# A message may quote what the node wrote.
_MESSAGE_LIMIT = 1000
_REMOVALS = ("set_aside", "revoke", "delete")


def carry_out(orders: Sequence[Sequence[Order]], connect: Callable[[], CaAdmin]) -> Iterator[StepsResult]:
    """Each order is one host's steps. They are taken one host at a time, so that a cut catches at most one."""
    ca = None
    # The name that has lost its record and got no new one.
    stranded = None
    for number, steps in enumerate(orders):
        # A CA that deletes and cannot issue would otherwise cost the whole batch its records.
        if stranded and _removes_a_record(steps):
            problem = f"It was not begun, since {stranded} has lost its record at the CA and got no new one."
            yield {"done": [], "problem": problem, "hold": "earlier_batch_failed"}
            continue
        try:
            ca = ca or connect()
        except CaError as error:
            # The remaining hosts fail at once, so that each does not wait for a CA that is gone.
            for dummy in orders[number:]:
                yield {"done": [], "problem": str(error), "hold": None}
            return
        done: list[StepResult] = []
        problem = None
        try:
            repair = _Repair(ca, steps)
            for step in steps:
                done.append({**repair.take(step), "id": step["id"]})
        except CaError as error:
            ca = None
            problem = str(error)[:_MESSAGE_LIMIT]
            if _removes_a_record(steps[: len(done)]):
                stranded = steps[0]["arguments"]["name"]
        yield {"done": done, "problem": problem, "hold": None}


def _removes_a_record(steps: Sequence[Order]) -> bool:
    """A step without a fingerprint is about earlier certificates alone."""
    return any(step["step"] in _REMOVALS and step["arguments"]["fingerprint"] for step in steps)


class _Repair:
    """Each of the methods in `take` is one step."""

    def __init__(self, ca: CaAdmin, steps: Sequence[Order]) -> None:
        self._ca = ca
        self._records: dict[str, Record] = {}
        for step in steps:
            if step["step"] == "request":
                _check_request(step["arguments"])

    def take(self, step: Order) -> StepResult:
        known: dict[str, Callable[[CaArguments], StepResult]] = {
            "set_aside": self.set_aside,
            "revoke": self.revoke,
            "delete": self.delete,
            "request": self.request,
            "sign": self.sign,
        }
        if step["step"] not in known:
            raise CaError(f"A Puppet CA has no step {step['step']}.")
        self.name = step["arguments"]["name"]
        return known[step["step"]](step["arguments"])

    def set_aside(self, arguments: CaArguments) -> StepResult:
        self._record().set_aside(_old_record(arguments), lapses=arguments["lapses"])
        return {"changed": True}

    def revoke(self, arguments: CaArguments) -> CaResult:
        """Revoke the name's certificate, if the step has its fingerprint, and the earlier ones that it lists."""
        ca, earlier = self._ca, arguments["earlier"]
        if arguments["retires"]:
            ca.receipts.note(retirement_of(self.name))
        changed = bool(arguments["fingerprint"]) and self._revoke_record(arguments)
        for each in earlier:
            changed |= revoke_earlier(ca, self.name, each)
        without_record = [each for each in earlier if not each["record"] and not ca.can_set_aside]
        if not without_record:
            return {"changed": changed}
        if arguments["retires"]:
            revoke_by_name(ca, self.name)
        revoked = ca.read_revocations()
        still_valid = [each for each in without_record if each["serial"] not in revoked]
        return {"changed": changed or still_valid != without_record, "still_valid": still_valid}

    def _revoke_record(self, arguments: CaArguments) -> bool:
        record, expected = self._record(), _old_record(arguments)
        was_signed = record.state == "signed"
        if was_signed and record.certificate and not arguments["retires"]:
            self._ca.receipts.note(revocation_of(self.name, record.certificate["serial"]))
        record.make_revoked(expected)
        if not was_signed and not arguments["retires"]:
            raise CaError("Somebody else has revoked the certificate since it was examined.")
        return was_signed

    def delete(self, arguments: CaArguments) -> StepResult:
        record = self._record()
        was_there = record.state != "absent"
        if arguments["renews"] and record.state == "revoked" and not set_aside_record(self.name):
            raise CaError("Somebody has revoked the certificate since it was examined.")
        if arguments["retires"]:
            self._ca.receipts.note(retirement_of(self.name))
        if arguments["renews"] and record.certificate and record.certificate["not_after"] > self._ca.now:
            self._ca.receipts.note_lapsing(self.name, record.certificate["serial"], record.certificate["not_after"])
        record.make_absent(_old_record(arguments), revoke=not arguments["renews"])
        return {"changed": was_there}

    def request(self, arguments: CaArguments) -> StepResult:
        self._ca.submit(self.name, str(arguments["request"]).encode(errors="replace"))
        self._records.pop(self.name, None)
        return {"changed": True}

    def sign(self, arguments: CaArguments) -> StepResult:
        record = self._record()
        was_signed = record.state == "signed"
        record.make_signed(_new_identity(arguments), spare_earlier=True)
        return {"changed": not was_signed, "certificate": record.pem}

    def _record(self) -> Record:
        if self.name not in self._records:
            self._records[self.name] = Record(self._ca, self.name, check_mode=False)
        return self._records[self.name]


def _old_record(arguments: CaArguments) -> Expected:
    return Expected(fingerprint=digest(arguments["fingerprint"], "The old record's fingerprint"))


def _new_identity(arguments: CaArguments) -> Expected:
    key = digest(str(arguments["key_sha256"]), "The node's key")
    return Expected(key, None, arguments["extensions"], arguments["alt_names"])


def _check_request(arguments: CaArguments) -> None:
    """The node wrote it, so it is checked while the old certificate still stands."""
    expected = _new_identity(arguments)
    try:
        asked = x509.request_summary(str(arguments["request"]).encode(errors="replace"))
    except DerError as error:
        raise CaError(f"The node's request is unusable: {error}. Nothing was changed at the CA.") from None
    objection = expected.objection(asked)
    if asked["name"] != arguments["name"]:
        objection = "is for another name"
    if objection:
        raise CaError(f"The node's request {objection}. Nothing was changed at the CA.")
