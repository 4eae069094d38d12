# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Requests and cluster readings as the API gives them, for tests of the rules that need no server."""

from __future__ import annotations

import base64
import itertools
import time
from collections.abc import Mapping, Sequence
from typing import Any

from . import pki
from .cluster import CLIENT, MACHINE_NAMESPACE, OPENSHIFT, SERVING, encoded

AUTHORITY = pki.new_authority()
NODE_GROUPS = ("system:nodes", "system:authenticated")
_numbers = itertools.count(1)


def der(pair: pki.Pair) -> str:
    return base64.b64encode(pair.certificate.public_bytes(pki.DER)).decode()


def request(
    node: str, *alt_names: pki.AltName, age: float = 0, status: Mapping[str, Any] | None = None, **spec: Any
) -> Any:
    """What the node's kubelet would ask: to serve if there are alt names, else to renew. `spec` changes fields."""
    number, user = next(_numbers), f"system:node:{node}"
    created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - age))
    usual = {
        "request": encoded(spec.pop("pem", None) or pki.request_pem(user, alt_names=alt_names)),
        "signerName": SERVING if alt_names else CLIENT,
        "username": user,
        "groups": NODE_GROUPS,
        "usages": ["digital signature", "server auth" if alt_names else "client auth"],
    }
    metadata = {
        "name": f"csr-{number}",
        "uid": str(number),
        "resourceVersion": str(number),
        "creationTimestamp": created,
    }
    return {"metadata": metadata, "spec": {**usual, **spec}, "status": dict(status or {})}


def decided(*conditions: str, pair: pki.Pair | None = None) -> dict[str, Any]:
    status: dict[str, Any] = {"conditions": [{"type": each, "status": "True", "reason": "Test"} for each in conditions]}
    return {**status, "certificate": encoded(pair.certificate_pem)} if pair else status


def issued(node: str, *alt_names: str, authority: pki.Pair = AUTHORITY, name: str = "", **shape: Any) -> Any:
    pair = pki.issue(authority, f"system:node:{name or node}", alt_names=alt_names, **shape)
    return request(node, *alt_names, age=600, status=decided("Approved", pair=pair))


def machine(node: str | None, *addresses: str) -> dict[str, Any]:
    return {"name": f"machine-of-{node}", "node": node, "addresses": list(addresses)}


def reading(requests: Sequence[Any], machines: Sequence[Any] = (), **changes: Any) -> dict[str, Any]:
    """An answer of kubernetes_cluster_info."""
    return {
        "server": "https://cluster.example.test:6443",
        "verified": True,
        "time": {"date": time.time()},
        "answered": time.time(),
        "bundle": [der(AUTHORITY)],
        "published_bundle": [],
        "serving_bundle": [],
        "requests": list(requests),
        "version": "1",
        "changes": {},
        "denials": [],
        "machines": {"namespace": MACHINE_NAMESPACE, "kinds": [OPENSHIFT], "items": list(machines), "problems": []},
        "missing_permissions": {},
        **changes,
    }
