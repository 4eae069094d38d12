# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Submit and approve certificate signing requests, and wait for the signer."""

from __future__ import annotations

import base64
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Sequence
from urllib.parse import quote

from .api import CONNECTIONS, Api
from .errors import ClusterError, StatusError
from .items import CLIENT_SIGNER, REQUESTS, slim
from .records import list_requests

_CONDITION = {"type": "Approved", "status": "True", "reason": "NodecertApproved"}
_POLL_SECONDS = 0.2
_PAUSES_AFTER_FAULT = (0.5, 1, 2)
_MOST_TO_READ_BY_NAME = 20


def submit_and_approve_all(api: Api, requests: Sequence[str]) -> list[dict[str, Any]]:
    """Client requests, as PEM. One that fails does not stop the others."""
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return list(pool.map(lambda pem: _submit_and_approve(api, pem), requests))


def _submit_and_approve(api: Api, pem: str) -> dict[str, Any]:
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
        return {"name": None, "outcome": "error", "message": str(error), "item": None}
    outcome = _approve(api, item, dry_run=False)
    return _after_conflict(api, outcome) if outcome["outcome"] == "stale" else outcome


def _after_conflict(api: Api, outcome: dict[str, Any]) -> dict[str, Any]:
    """The cluster's own approver is often quicker. Only the uid shows that the request is still the one submitted."""
    try:
        listed = _read(api, [outcome["name"]])
    except ClusterError as error:
        return {**outcome, "outcome": "error", "message": str(error)}
    same = [item for item in listed if item["metadata"]["uid"] == outcome["item"]["metadata"]["uid"]]
    if not same:
        return {**outcome, "outcome": "error", "message": f"Somebody deleted the request {outcome['name']}."}
    decisions = {entry["type"] for entry in (same[0].get("status") or {}).get("conditions") or []}
    if "Denied" in decisions:
        return {**outcome, "outcome": "error", "message": f"Somebody denied the request {outcome['name']}."}
    if "Approved" in decisions:
        return {**outcome, "outcome": "approved", "message": "", "item": same[0]}
    return _approve(api, same[0], dry_run=False)


def approve_all(api: Api, items: Sequence[dict[str, Any]], *, dry_run: bool) -> list[dict[str, Any]]:
    """Approve exactly these versions of these objects. One that fails does not stop the others."""
    for item in items:
        # Without both, the server would approve whatever now goes by that name.
        if not all(item.get("metadata", {}).get(field) for field in ("name", "uid", "resourceVersion")):
            raise ClusterError("A request is approved only by its name, uid and resourceVersion, and one lacks them.")
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return list(pool.map(lambda item: _approve(api, item, dry_run), items))


def _approve(api: Api, item: dict[str, Any], dry_run: bool) -> dict[str, Any]:
    name = item["metadata"]["name"]
    status = item.get("status") or {}
    condition = {**_CONDITION, "message": "Approved by nodecert.enrolment, which tied this request to its node."}
    body = {**item, "status": {**status, "conditions": [*(status.get("conditions") or []), condition]}}
    try:
        approved = api.call(
            "PUT",
            f"{REQUESTS}/{quote(name, safe='')}/approval",
            body,
            needs="update on certificatesigningrequests/approval",
            dryRun=dry_run and "All",
        )
    except ClusterError as error:
        changed_meanwhile = isinstance(error, StatusError) and error.status in (404, 409)
        return {"name": name, "outcome": "stale" if changed_meanwhile else "error", "message": str(error), "item": item}
    return {"name": name, "outcome": "approved", "message": "", "item": slim(approved)}


def _settled(item: dict[str, Any]) -> bool:
    status = item.get("status") or {}
    return bool(status.get("certificate")) or any(entry["type"] == "Failed" for entry in status.get("conditions") or [])


def await_signer(api: Api, outcomes: Sequence[dict[str, Any]], *, timeout: float) -> None:
    """Refresh each approved outcome's item, until all are issued or failed, or none has been for `timeout` seconds."""
    # What was approved stays approved, so a list that fails now must not hide it from the report.
    with suppress(ClusterError):
        _await_signer(api, outcomes, timeout)


def _await_signer(api: Api, outcomes: Sequence[dict[str, Any]], timeout: float) -> None:
    waiting = {entry["item"]["metadata"]["uid"]: entry for entry in outcomes if entry["outcome"] == "approved"}
    while waiting and timeout > 0:
        # The signer works in order, so the others are worth reading only once the last one is done.
        last = list(waiting.values())[-1]["name"]
        deadline = time.monotonic() + timeout
        while not all(map(_settled, _read(api, [last]))) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        listed = {item["metadata"]["uid"]: item for item in _read(api, [each["name"] for each in waiting.values()])}
        done = [uid for uid in waiting if uid not in listed or _settled(listed[uid])]
        if not done:
            return
        for uid in done:
            entry = waiting.pop(uid)
            entry["item"] = listed.get(uid, entry["item"])


def _read(api: Api, names: Sequence[str]) -> list[dict[str, Any]]:
    """At least these requests. One passing fault must not cost a whole batch its certificates."""
    for pause in _PAUSES_AFTER_FAULT:
        with suppress(ClusterError):
            return _read_once(api, names)
        time.sleep(pause)
    return _read_once(api, names)


def _read_once(api: Api, names: Sequence[str]) -> list[dict[str, Any]]:
    # A large cluster's whole list takes seconds.
    if len(names) > _MOST_TO_READ_BY_NAME:
        return list_requests(api)
    return [item for name in names for item in list_requests(api, name=name)]
