# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Have the CA's key sign a service's certificate anew, as the server would have: counted, and in the inventory."""

from __future__ import annotations

from typing import Any, Final

from ..._node import material, x509
from ..._node.files import CRL_LIMIT, read_file
from ..._node.folders import RepairError
from ..ruby_script import ScriptError, run_script
from . import live_files
from .renewal_types import RenewalArguments

_MONTH = 30 * 86400
_IDENTITY: Final = ("name", "key_sha256", "alt_names", "extensions")


def run_ruby(arguments: RenewalArguments, command: str, *, seconds: int = 0, **more: object) -> dict[str, Any]:
    order = {**arguments, **more, "command": command, "seconds": seconds, "script": None}
    try:
        return run_script(arguments["ruby"], arguments["script"], order, seconds=120 + seconds)
    except ScriptError as error:
        raise RepairError(str(error)) from None


class Issuer:
    def __init__(self, arguments: RenewalArguments) -> None:
        self._arguments = arguments
        self._old = x509.certificate_summary(x509.certificates(arguments["certificate"].encode())[0])
        self._filed = (material.certificate_file(arguments["record"])["certificates"] or [])[:1]
        self._record = x509.certificate_summary(self._filed[0]) if self._filed else None

    def require_entitled(self) -> None:
        """Another host's word must neither bring back a revoked name, nor take a name from another key."""
        name = self._old["name"]
        if self._record and self._record["key_sha256"] != self._old["key_sha256"]:
            message = f"The CA's certificate for {name} has another key than this host's. Find out who holds it."
            raise RepairError(message, hold="name_in_use")
        serials = [each["serial"] for each in (self._old, self._record) if each]
        if self._revoked(serials) and not self._arguments["may_be_revoked"]:
            message = (
                f"The certificate of {name} is revoked. If it should come back, add: nodecert_reenrol_revoked: [{name}]"
            )
            raise RepairError(message, hold="revoked_on_purpose")

    def sign(self) -> str:
        """A certificate that the CA signed for a renewal that was cut short is used again."""
        arguments = self._arguments
        if self._has_fresh_record():
            return x509.to_pem(self._filed)

        def with_serial(serial: int) -> str:
            return run_ruby(arguments, "renew_certificate", serial=serial)["certificate"]

        inventory = arguments["inventory"]
        serial, certificate = live_files.with_next_serial(arguments["serial_file"], inventory, with_serial)
        live_files.add_to_inventory(inventory, serial, arguments["dates"], f"/CN={self._old['name']}")
        return certificate

    def _has_fresh_record(self) -> bool:
        record, old = self._record, self._old
        if not record or any(record[field] != old[field] for field in _IDENTITY):
            return False
        is_fresh = record["not_after"] > max(old["not_after"], self._arguments["dates"][1] - _MONTH)
        return is_fresh and not self._revoked([record["serial"]])

    def _revoked(self, serials: list[str]) -> bool:
        """The server keeps its own CRL first in the file."""
        return bool(x509.crl_summaries(read_file(self._arguments["crl"], CRL_LIMIT), serials)[0]["revoked"])
