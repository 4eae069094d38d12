# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Submit and approve certificate signing requests, and wait for the signer."""

from __future__ import annotations

import base64
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Sequence
from urllib.parse import quote

from .answers import ApprovalOutcome
from .api import Api
from .errors import ClusterError, StatusError
from .items import CLIENT_SIGNER, REQUESTS, Item, conditions_of, slim
from .records import list_requests

CONNECTIONS = 4
_APPROVED = {
    "type": "Approved",
    "status": "True",
    "reason": "NodecertApproved",
    "message": "Approved by nodecert.enrolment, which tied this request to its node.",
}
_POLL_SECONDS = 0.2
_PAUSES_AFTER_FAULT = (0.5, 1, 2)
_MOST_TO_READ_BY_NAME = 20


def submit_and_approve_all(api: Api, requests: Sequence[str]) -> list[ApprovalOutcome]:
    """`requests` are client requests as PEM. One that fails does not stop the others."""
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return list(pool.map(lambda pem: _submit_and_approve(api, pem), requests))


def _submit_and_approve(api: Api, pem: str) -> ApprovalOutcome:
    spec = {
        "request": base64.b64encode(pem.encode()).decode(),
        "signerName": CLIENT_SIGNER,
        # Signers before 1.27 insist on key encipherment, also for an EC key.
        "usages": ["digital signature", "key encipherment", "client auth"],
    }
    body = {"metadata": {"generateName": "nodecert-"}, "spec": spec}
    try:
        item = slim(api.call("POST", REQUESTS, body, needs="create on certificatesigningrequests"))
    except ClusterError as error:
        return _outcome("error", None, str(error))
    outcome = _approve(api, item, dry_run=False)
    if outcome["outcome"] == "stale":
        return _after_conflict(api, item)
    return outcome


def _outcome(outcome: str, item: Item | None, message: str = "") -> ApprovalOutcome:
    name = item["metadata"]["name"] if item else None
    return {"name": name, "outcome": outcome, "message": message, "item": item}


def _after_conflict(api: Api, submitted: Item) -> ApprovalOutcome:
    """Read a submitted request again. Often the cluster's own approver was quicker."""
    name = submitted["metadata"]["name"]
    try:
        # Only the uid shows that a request of this name is still the one that was submitted.
        current = _read_by_uid(api, [name]).get(submitted["metadata"]["uid"])
    except ClusterError as error:
        return _outcome("error", submitted, str(error))
    if not current:
        return _outcome("error", submitted, f"Somebody deleted the request {name}.")
    if "Denied" in conditions_of(current):
        return _outcome("error", submitted, f"Somebody denied the request {name}.")
    if "Approved" in conditions_of(current):
        return _outcome("approved", current)
    return _approve(api, current, dry_run=False)


def approve_all(
    api: Api,
    items: Sequence[Item],
    *,
    dry_run: bool,
) -> list[ApprovalOutcome]:
    """Approve exactly these versions of these objects. One that fails does not stop the others."""
    for item in items:
        # Without the uid and the version, the server would approve whatever now has that name.
        metadata = item.get("metadata", {})
        if not all(metadata.get(field) for field in ("name", "uid", "resourceVersion")):
            raise ClusterError("A request is approved only by its name, uid and resourceVersion, and one lacks them.")
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return list(pool.map(lambda item: _approve(api, item, dry_run), items))


def _approve(api: Api, item: Item, dry_run: bool) -> ApprovalOutcome:
    status = dict(item.get("status") or {})
    earlier_conditions = status.get("conditions") or []
    status["conditions"] = [*earlier_conditions, _APPROVED]
    try:
        approved = api.call(
            "PUT",
            f"{REQUESTS}/{quote(item['metadata']['name'], safe='')}/approval",
            {**item, "status": status},
            needs="update on certificatesigningrequests/approval",
            dryRun="All" if dry_run else None,
        )
    except ClusterError as error:
        changed_meanwhile = isinstance(error, StatusError) and error.status in (404, 409)
        outcome = _outcome("stale" if changed_meanwhile else "error", item, str(error))
        return {**outcome, "lacks_access": error.lacks_access}
    return _outcome("approved", slim(approved))


def _signer_is_done(item: Item) -> bool:
    status = item.get("status") or {}
    return bool(status.get("certificate")) or "Failed" in conditions_of(item)


def await_signer(api: Api, outcomes: Sequence[ApprovalOutcome], *, timeout: float) -> None:
    """Refresh the item of each approved outcome, until all are issued or have failed.

    The wait also ends when the signer has finished none for `timeout` seconds.
    """
    # What was approved stays approved, so a list that fails now must not hide it from the report.
    with suppress(ClusterError):
        _await_signer(api, outcomes, timeout)


def _await_signer(api: Api, outcomes: Sequence[ApprovalOutcome], timeout: float) -> None:
    waiting = {}
    for outcome in outcomes:
        if outcome["outcome"] == "approved" and outcome["item"]:
            waiting[outcome["item"]["metadata"]["uid"]] = outcome
    while waiting and timeout > 0:
        names = [str(outcome["name"]) for outcome in waiting.values()]
        # The signer works in order, so the others are worth reading only once the last one is done.
        _await_one(api, names[-1], timeout)
        current = _read_by_uid(api, names)
        waiting_before = len(waiting)
        for uid in list(waiting):
            if uid not in current:
                del waiting[uid]
            elif _signer_is_done(current[uid]):
                waiting.pop(uid)["item"] = current[uid]
        if len(waiting) == waiting_before:
            return


def _await_one(api: Api, name: str, timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while not all(map(_signer_is_done, _read(api, [name]))) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def _read_by_uid(api: Api, names: Sequence[str]) -> dict[str, Item]:
    return {item["metadata"]["uid"]: item for item in _read(api, names)}


def _read(api: Api, names: Sequence[str]) -> list[Item]:
    """Read at least these requests. Without retries, one fault would fail a whole batch."""
    for pause in _PAUSES_AFTER_FAULT:
        with suppress(ClusterError):
            return _read_once(api, names)
        time.sleep(pause)
    return _read_once(api, names)


def _read_once(api: Api, names: Sequence[str]) -> list[Item]:
    if len(names) > _MOST_TO_READ_BY_NAME:
        return list_requests(api)
    # A large cluster's whole list takes seconds, so a few are quicker to read by name.
    items = []
    for name in names:
        items += list_requests(api, name=name)
    return items
