# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read what a cluster knows about its kubelets: requests, Machines and CAs."""

from __future__ import annotations

import os
from typing import Any
from urllib.parse import quote

from .._node import material, x509
from .._node.der import DerError
from .answers import ClusterInfo, Machine, Machines
from .api import Api
from .errors import ClusterError, StatusError
from .items import REQUESTS, SIGNERS, Item, slim

_MACHINE_GROUPS = ("machine.openshift.io", "cluster.x-k8s.io")
_MAY_LIST = "list on certificatesigningrequests"
# A cluster names the CAs of its server and of its clients in these ConfigMaps of kube-system.
_PUBLISHED = {"kube-root-ca.crt": "ca.crt", "extension-apiserver-authentication": "client-ca-file"}


def list_requests(api: Api, *, name: str | None = None) -> list[Item]:
    selector = f"metadata.name={name}" if name else None
    return [slim(item) for item in api.items(REQUESTS, needs=_MAY_LIST, fieldSelector=selector)]


def read_requests(api: Api, *, since: str | None) -> ClusterInfo:
    """Return the `requests` and their `version`, or only the `changes` since an earlier version.

    The changes map a request's name to its item, or to None if it was deleted.
    """
    events = api.events(REQUESTS, since=since) if since else None
    if events is None:
        items, version = api.listing(REQUESTS, needs=_MAY_LIST)
        return {"requests": [slim(item) for item in items], "version": version, "changes": {}}
    changes: dict[str, Item | None] = {}
    for event in events:
        item = event["object"]
        changes[item["metadata"]["name"]] = None if event["type"] == "DELETED" else slim(item)
    return {"changes": changes}


def list_nodes(api: Api) -> dict[str, list[str]] | None:
    """Return each Node's addresses, or None if the credential may not list them."""
    try:
        items = api.items("/api/v1/nodes", needs="list on nodes")
    except StatusError as error:
        if error.status != 403:
            raise
        return None
    return {item["metadata"]["name"]: _addresses(item) for item in items}


def service_addresses(api: Api) -> list[str] | None:
    """Return the addresses at which pods reach the API server, or None if the credential may not read them."""
    try:
        service = api.call("GET", "/api/v1/namespaces/default/services/kubernetes", needs="get on services")
    except StatusError as error:
        if error.status not in (403, 404):
            raise
        return None if error.status == 403 else []
    return service["spec"].get("clusterIPs") or [service["spec"]["clusterIP"]]


def list_machines(api: Api, namespace: str) -> Machines:
    found: Machines = {"namespace": namespace, "kinds": [], "items": [], "problems": []}
    for group in _MACHINE_GROUPS:
        try:
            # The group is looked up first. A limited user gets 403 for a kind that does not exist.
            versions = api.call("GET", f"/apis/{group}", needs=f"get on /apis/{group}")
            found["items"] += map(_machine, _machines_of(api, group, versions, namespace))
            found["kinds"].append(group)
        except StatusError as error:
            # Machines only vouch, so all other work can go on without them.
            if error.status != 404:
                found["problems"].append(str(error))
    return found


def _machines_of(
    api: Api,
    group: str,
    discovery: dict[str, Any],
    namespace: str,
) -> list[Item]:
    # OpenShift prefers v1 for the group, and serves Machines only as v1beta1.
    for version in discovery.get("versions") or []:
        path = f"/apis/{version['groupVersion']}/namespaces/{quote(namespace, safe='')}/machines"
        try:
            return api.items(path, needs=f"list on machines.{group} in the namespace {namespace}")
        except StatusError as error:
            if error.status != 404:
                raise
    return []


def _machine(item: Item) -> Machine:
    status = item.get("status") or {}
    return {
        "name": item["metadata"]["name"],
        "node": (status.get("nodeRef") or {}).get("name"),
        "created": item["metadata"].get("creationTimestamp"),
        "addresses": _addresses(item),
    }


def _addresses(item: Item) -> list[str]:
    entries = (item.get("status") or {}).get("addresses") or []
    return [entry["address"] for entry in entries if entry.get("address")]


def serving_bundle(path: str | None) -> list[str]:
    if not path:
        return []
    file = material.certificate_file(os.path.expanduser(path))
    if not file["certificates"]:
        raise ClusterError(f"The CA of the serving certificates cannot be read: {file['problem']}.")
    return file["certificates"]


def operator_bundle(api: Api) -> list[str]:
    """Return the CAs with which the operator verifies the API server, as base64 DER."""
    if not api.ca_file:
        return []
    return material.certificate_file(api.ca_file)["certificates"] or []


def published_bundle(api: Api) -> list[str]:
    """Return the CAs that the cluster names. On OpenShift, only these sign kubelets."""
    found = []
    for name, key in _PUBLISHED.items():
        path = f"/api/v1/namespaces/kube-system/configmaps/{name}"
        try:
            data = api.call("GET", path, needs="get on configmaps").get("data") or {}
            found += x509.certificates(data.get(key, "").encode())
        except StatusError as error:
            if error.status not in (403, 404):
                raise
        except DerError:
            continue
    return found


def missing_permissions(api: Api) -> dict[str, list[str]]:
    """Say what the credential lacks to `submit` a request, and to approve one of each kind."""
    resource = "certificatesigningrequests"
    missing: dict[str, list[str]] = {"submit": []}
    if not _may(api, verb="create", resource=resource):
        missing["submit"].append(f"create on {resource}")
    may_update = _may(api, verb="update", resource=resource, subresource="approval")
    for kind, signer in SIGNERS.items():
        missing[kind] = []
        if not may_update:
            missing[kind].append(f"update on {resource}/approval")
        names = (signer, "kubernetes.io/*")
        if not any(_may(api, verb="approve", resource="signers", name=name) for name in names):
            missing[kind].append(f"approve on signers {signer}")
    return missing


def _may(api: Api, **attributes: str) -> bool:
    review = {"spec": {"resourceAttributes": {"group": "certificates.k8s.io", **attributes}}}
    path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    answer = api.call("POST", path, review, needs="create on selfsubjectaccessreviews")
    return bool(answer["status"].get("allowed"))
