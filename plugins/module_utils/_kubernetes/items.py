# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""CertificateSigningRequest objects as the API lists them, to a delegate or to a node."""

from __future__ import annotations

import binascii
from datetime import datetime
from typing import Any, Callable, Dict, Iterable, Mapping

from .._node import pem

REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
SERVING_SIGNER = "kubernetes.io/kubelet-serving"
CLIENT_SIGNER = "kubernetes.io/kube-apiserver-client-kubelet"
SIGNERS = {"client": CLIENT_SIGNER, "serving": SERVING_SIGNER}
NODE_PREFIX = "system:node:"
PAGE_SIZE = 500

# An object of the API, whole, since an update must send back the fields that this code does not know.
Item = Dict[str, Any]


def all_pages(fetch: Callable[[str | None], Mapping[str, Any]]) -> list[Item]:
    """`fetch` gets the token that continues the list, or None for its first page."""
    items: list[Item] = []
    token = None
    while True:
        page = fetch(token)
        items += page.get("items") or []
        token = (page.get("metadata") or {}).get("continue")
        if not token:
            return items


def slim(item: Item) -> Item:
    """Drop managedFields, a third of an object's size. An update does not need them."""
    item.get("metadata", {}).pop("managedFields", None)
    return item


def parse_time(stamp: object) -> float:
    """Return one of the API's timestamps in seconds since 1970, or 0 if it is none."""
    try:
        return datetime.fromisoformat(str(stamp).replace("Z", "+00:00")).timestamp()
    except ValueError:
        return 0


def conditions_of(item: Mapping[str, Any]) -> set[str]:
    """Return the types of a request's conditions: Approved, Denied or Failed."""
    status = item.get("status") or {}
    return {condition["type"] for condition in status.get("conditions") or []}


def request_der(item: Mapping[str, Any]) -> bytes:
    """Return the PKCS#10 request itself, or nothing if it cannot be read."""
    spec = item.get("spec") or {}
    try:
        return pem.blocks(binascii.a2b_base64(spec.get("request", "")), pem.REQUEST)[0]
    except ValueError:
        return b""


def mentions(item: Mapping[str, Any], nodes: Iterable[str]) -> bool:
    """Whether a request may be about one of these nodes.

    This coarse filter keeps a large cluster's answer small. The controller's rules look closer.
    """
    users = [NODE_PREFIX + node for node in nodes]
    if (item.get("spec") or {}).get("username") in users:
        return True
    request = request_der(item)
    return any(user.encode() in request for user in users)
