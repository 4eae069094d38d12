# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read what a cluster knows about its kubelets: requests, Machines and CAs."""

from __future__ import annotations

import os
from typing import Any
from urllib.parse import quote

from .._node import material, x509
from .._node.der import DerError
from .api import Api
from .errors import ClusterError, StatusError
from .items import REQUESTS, SIGNERS, slim

_MACHINE_GROUPS = ("machine.openshift.io", "cluster.x-k8s.io")
# The ConfigMaps of kube-system, and their keys, in which a cluster names the CAs of its server and of its clients.
_PUBLISHED = {"kube-root-ca.crt": "ca.crt", "extension-apiserver-authentication": "client-ca-file"}


def list_requests(api: Api, *, name: str | None = None) -> list[dict[str, Any]]:
    selector = name and f"metadata.name={name}"
    return [
        slim(item) for item in api.items(REQUESTS, needs="list on certificatesigningrequests", fieldSelector=selector)
    ]


def read_requests(api: Api, *, since: str | None) -> dict[str, Any]:
    """The `requests` and their `version`, or only the `changes` since an earlier version: by name, an item or None."""
    events = api.events(REQUESTS, since=since) if since else None
    if events is None:
        items, version = api.listing(REQUESTS, needs="list on certificatesigningrequests")
        return {"requests": [slim(item) for item in items], "version": version, "changes": {}}
    changes = {}
    for event in events:
        changes[event["object"]["metadata"]["name"]] = None if event["type"] == "DELETED" else slim(event["object"])
    return {"changes": changes}


def list_nodes(api: Api) -> dict[str, list[str]] | None:
    """Each Node's addresses. None if the credential may not list them."""
    try:
        items = api.items("/api/v1/nodes", needs="list on nodes")
    except StatusError as error:
        if error.status != 403:
            raise
        return None
    return {item["metadata"]["name"]: _addresses(item) for item in items}


def list_machines(api: Api, namespace: str) -> dict[str, Any]:
    """The namespace's Machines. `kinds` is empty in a cluster that has none, and `problems` says what was not read."""
    found: dict[str, Any] = {"namespace": namespace, "kinds": [], "items": [], "problems": []}
    for group in _MACHINE_GROUPS:
        try:
            # Asked directly, an absent kind answers 403 to a limited user, as a forbidden one does.
            versions = api.call("GET", f"/apis/{group}", needs=f"get on /apis/{group}")
            found["items"] += map(_machine, _machines_of(api, group, versions, namespace))
            found["kinds"].append(group)
        except StatusError as error:
            # Machines only vouch, so all other work can go on without them.
            if error.status != 404:
                found["problems"].append(str(error))
    return found


def _machines_of(api: Api, group: str, discovery: dict[str, Any], namespace: str) -> list[dict[str, Any]]:
    # OpenShift prefers v1 for the group, and serves Machines only as v1beta1.
    for version in discovery.get("versions") or []:
        path = f"/apis/{version['groupVersion']}/namespaces/{quote(namespace, safe='')}/machines"
        try:
            return api.items(path, needs=f"list on machines.{group} in the namespace {namespace}")
        except StatusError as error:
            if error.status != 404:
                raise
    return []


def _machine(item: dict[str, Any]) -> dict[str, Any]:
    status = item.get("status") or {}
    return {
        "name": item["metadata"]["name"],
        "node": (status.get("nodeRef") or {}).get("name"),
        "created": item["metadata"].get("creationTimestamp"),
        "addresses": _addresses(item),
    }


def _addresses(item: dict[str, Any]) -> list[str]:
    return [entry["address"] for entry in (item.get("status") or {}).get("addresses") or [] if entry.get("address")]


def serving_bundle(path: str | None) -> list[str]:
    if not path:
        return []
    file = material.certificate_file(os.path.expanduser(path))
    if not file["certificates"]:
        raise ClusterError(f"The CA of the serving certificates cannot be read: {file['problem']}.")
    return file["certificates"]


def operator_bundle(api: Api) -> list[str]:
    """The CAs with which the operator verifies the API server, as base64 DER."""
    return material.certificate_file(api.ca_file)["certificates"] or [] if api.ca_file else []


def published_bundle(api: Api) -> list[str]:
    """The CAs that the cluster names itself. On OpenShift, only these include the kubelets' signer."""
    found = []
    for name, key in _PUBLISHED.items():
        try:
            config_map = api.call("GET", f"/api/v1/namespaces/kube-system/configmaps/{name}", needs="get on configmaps")
            found += x509.certificates((config_map.get("data") or {}).get(key, "").encode())
        except StatusError as error:
            if error.status not in (403, 404):
                raise
        except DerError:
            continue
    return found


def missing_permissions(api: Api) -> dict[str, list[str]]:
    """What the credential lacks in order to `submit` a request, and to approve a `client` or a `serving` one."""
    resource = "certificatesigningrequests"
    may_create = _may(api, {"verb": "create", "resource": resource})
    may_update = _may(api, {"verb": "update", "resource": resource, "subresource": "approval"})
    missing = {"submit": [] if may_create else [f"create on {resource}"]}
    for kind, signer in SIGNERS.items():
        missing[kind] = [] if may_update else [f"update on {resource}/approval"]
        names = (signer, "kubernetes.io/*")
        if not any(_may(api, {"verb": "approve", "resource": "signers", "name": name}) for name in names):
            missing[kind].append(f"approve on signers {signer}")
    return missing


def _may(api: Api, attributes: dict[str, str]) -> bool:
    review = {"spec": {"resourceAttributes": {"group": "certificates.k8s.io", **attributes}}}
    path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    return bool(api.call("POST", path, review, needs="create on selfsubjectaccessreviews")["status"].get("allowed"))
