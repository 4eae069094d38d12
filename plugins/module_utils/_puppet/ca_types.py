# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The types of what the controller asks of a Puppet CA's delegate, and of what it answers."""

from __future__ import annotations

from typing import Mapping, Sequence, TypedDict

from .._node.evidence import DateReading
from .._node.orders import StepResult
from .ca_receipts import PlannedRepair
from .evidence import CaCrls, PublicRecord


class CaAccess(TypedDict, total=False):
    ca_url: str | None
    ca_bundle: str | None
    ca_cert: str | None
    ca_key: str | None
    timeout: int
    puppet_config: str | None


class ListedSerial(TypedDict):
    name: str
    serial: str | None


class _LaterFields(TypedDict, total=False):
    # Seconds since the server last heard from the name.
    last_heard: int | None
    # The certificate as base64 DER, which the controller asks for only if the inventory lacks the name.
    encoded: str | None


class ListedName(ListedSerial, _LaterFields):
    """An entry of the CA's listing."""

    # If it is a record that was set aside, the stem of its name.
    replaces: str | None
    state: str
    fingerprint: str
    not_after: str | None
    is_infrastructure: bool
    is_other_server: bool


class HostQuestion(TypedDict):
    names: list[str]
    serials: list[str]
    # By a node's name, its tickets, and the variables for a new one.
    tickets: dict[str, list[dict[str, object]]]
    variables: dict[str, dict[str, object]]


class CaQuestion(HostQuestion):
    previous_bundle: str | None
    # Unless it asks for the `listing`, it has what is needed of an earlier one.
    listing: bool
    listed: list[ListedSerial]


class EarlierSerial(TypedDict):
    """A certificate of a name that is still valid, although the CA's record of the name is another."""

    serial: str
    not_after: int
    # The name under which its record was set aside.
    record: str | None


class EarlierEvidence(EarlierSerial):
    # Only a record has the certificate itself.
    certificate: str | None


class NameReading(PublicRecord, total=False):
    """The controller's DelegateReading explains these."""

    denied: list[str]
    status: str | None
    earlier: list[EarlierEvidence]
    was_retired: bool
    last_heard: int | None
    is_puppetdb_silent: bool
    ticket: Mapping[str, object] | None
    ticket_without_revocation: Mapping[str, object]
    own_revocations: list[str]
    unfinished_repair: PlannedRepair | None
    unfinished_since: int | None
    may_be_retired: bool


class CaReading(TypedDict, total=False):
    time: DateReading | None
    # The CAs that the operator trusts, and trusted before.
    bundle: list[str]
    previous_bundle: list[str]
    records: dict[str, NameReading]
    crl: CaCrls
    # The listing, which takes a credential.
    certificates: list[ListedName] | None
    listing_problem: str | None
    is_listing_denied: bool
    # The names that have their new certificate, and whose old one still awaits its revocation.
    unrevoked: list[str]
    # Whether `last_heard` in the listing covers the agents of compilers too.
    puppetdb_answered: bool
    own_names: list[str]
    server_names: list[str]
    # Those of the question's serials that are revoked.
    revoked: list[str]
    can_set_aside: bool


class CaArguments(TypedDict, total=False):
    """The arguments of the steps at the CA. Every step has the first three."""

    name: str
    access: CaAccess
    retires: bool
    # set_aside, revoke and delete touch only the record with this fingerprint.
    fingerprint: str | None
    lapses: bool
    earlier: Sequence[EarlierSerial]
    renews: bool
    # request and sign accept only this key and identity.
    request: str
    key_sha256: str | None
    extensions: dict[str, str]
    alt_names: list[str]


class CaResult(StepResult, total=False):
    # What the step revoke could not revoke.
    still_valid: list[EarlierSerial]
