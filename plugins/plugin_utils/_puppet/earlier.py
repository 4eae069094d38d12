# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The certificates of a name that are still valid, although the CA's record of it is another."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator

from ...module_utils._puppet.ca_types import EarlierSerial
from ...module_utils._puppet.set_aside import stem_of
from .._model.findings import Finding, some
from .._model.pki import Certificate, iso, issuers_of, load_certificates, shown_serial
from .ca_record import CaAnswer, DelegateReading, EarlierCertificate
from .catalogue import found
from .evidence import PuppetNode


def certificates_on(node: PuppetNode) -> list[Certificate]:
    """Return the node's certificate, those of its other names, and those that its repairs have replaced."""
    kept = load_certificates([*node.quarantine["replaced"], *node.quarantine["certificates"]])
    return [*kept, *(cert for cert, dummy in node.other_pairs), *filter(None, [node.cert])]


def earlier_certificates(
    name: str, reading: DelegateReading | None, nodes: Iterable[PuppetNode]
) -> list[EarlierCertificate]:
    """Return those that the delegate knows of, and those that only the node does."""
    if not reading or not reading.record:
        return []
    by_serial = {}
    for node in nodes:
        for cert in certificates_on(node):
            is_valid = cert.not_after > node.now and cert.serial not in reading.revoked
            if cert.name == name and cert != reading.certificate and is_valid and issuers_of(cert, reading.bundle):
                by_serial[cert.serial] = EarlierCertificate.of(cert)
    by_serial.update({each.serial: each for each in reading.earlier})
    return list(by_serial.values())


def still_valid(name: str, certificates: Iterable[EarlierSerial]) -> Finding:
    """Report what the step revoke could not revoke."""
    listed = some(f"serial {shown_serial(each['serial'])} until {iso(each['not_after'])}" for each in certificates)
    return found(
        "old_key_still_valid",
        f"An earlier certificate of {name} is still valid: {listed}. "
        "The CA has no record of it, so its API cannot revoke it.",
        severity="warning",
        advice="Repeat the command that began this change, with --become and with the CA host as nodecert_delegate "
        "in place of the variables nodecert_puppet_ca_url, _bundle, _cert and _key.",
    )


def left_unrevoked(node: PuppetNode, answer: CaAnswer | None) -> Iterator[Finding]:
    """Report a revocation that a repair still owed when the node lost its note of that repair."""
    if answer and stem_of(node.name) in answer.get("unrevoked", ()) and not node.quarantine["unfinished"]:
        yield found(
            "old_key_still_valid",
            f"A repair was cut short before it revoked the old certificate of {node.name}.",
            severity="warning",
            advice=f"Run the repair playbook with -e nodecert_force_reenrol={shlex.quote(node.name)}",
        )
