# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""CertificateSigningRequest objects as the API lists them, to a delegate or to a node."""

from __future__ import annotations

import binascii
from typing import Any, Callable, Iterable, Mapping

from .._node import pem

REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
SERVING_SIGNER = "kubernetes.io/kubelet-serving"
CLIENT_SIGNER = "kubernetes.io/kube-apiserver-client-kubelet"
SIGNERS = {"client": CLIENT_SIGNER, "serving": SERVING_SIGNER}
NODE_PREFIX = "system:node:"
PAGE_SIZE = 500


def all_pages(fetch: Callable[[str | None], Mapping[str, Any]]) -> list[dict[str, Any]]:
    """`fetch` gets the token that continues the list, or None for its first page."""
    items: list[dict[str, Any]] = []
    token = None
    while True:
        page = fetch(token)
        items += page.get("items") or []
        token = (page.get("metadata") or {}).get("continue")
        if not token:
            return items


def slim(item: dict[str, Any]) -> dict[str, Any]:
    """Drop the third of an object that is bookkeeping. The server keeps it when an update leaves it out."""
    item.get("metadata", {}).pop("managedFields", None)
    return item


def mentions(item: Mapping[str, Any], nodes: Iterable[str]) -> bool:
    """A coarse sieve, so that a few nodes' reading need not carry the whole cluster's. The rules look closer."""
    spec, users = item.get("spec") or {}, [NODE_PREFIX + node for node in nodes]
    try:
        request = pem.blocks(binascii.a2b_base64(spec.get("request", "")), pem.REQUEST)[0]
    except ValueError:
        request = b""
    return spec.get("username") in users or any(user.encode() in request for user in users)
