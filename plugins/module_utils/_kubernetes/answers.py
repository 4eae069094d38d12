# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The types of what the delegate's modules say of a cluster."""

from __future__ import annotations

from typing import TypedDict

from .items import Item


class Machine(TypedDict):
    name: str
    node: str | None
    created: str | None
    addresses: list[str]


class Machines(TypedDict):
    namespace: str
    # The API groups that have Machines. A cluster without them has none.
    kinds: list[str]
    items: list[Machine]
    # These say what could not be read.
    problems: list[str]


class ClusterInfo(TypedDict, total=False):
    """The documentation of kubernetes_cluster_info explains the fields."""

    server: str
    verified: bool
    login: str | None
    requests: list[Item]
    version: str | None
    changes: dict[str, Item | None]
    denials: list[Item]
    denials_problem: str | None
    machines: Machines
    bundle: list[str]
    published_bundle: list[str]
    serving_bundle: list[str]
    node_addresses: dict[str, list[str]] | None
    service_addresses: list[str] | None
    missing_permissions: dict[str, list[str]]


class _Refusal(TypedDict, total=False):
    # Whether another credential would help.
    lacks_access: bool


class ApprovalOutcome(_Refusal):
    # The name and the item are None if the request could not be submitted.
    name: str | None
    # It is approved, error, or stale if the request has changed since it was listed.
    outcome: str
    message: str
    item: Item | None
