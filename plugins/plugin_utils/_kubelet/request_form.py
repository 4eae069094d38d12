# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The form that a kubelet's request must have, whoever vouches for it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._kubernetes.items import NODE_PREFIX
from .._model.findings import some
from .requests import Content, Request

NODES_GROUP = "system:nodes"
_NODE_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
# A host's name is neither a wildcard nor an IP address in disguise.
_HOST_NAME = re.compile(r"DNS:(?![\d.]+$)[\w-]+(\.[\w-]+)*\.?", re.ASCII)

# A violation is the name of a rule, and how the request breaks it.
Violation = tuple[str, str]


def violations(request: Request) -> list[Violation]:
    return [
        *_signer(request),
        *content_violations(request.content, request.kind),
        *_requester(request),
        *_usages(request),
    ]


def content_violations(content: Content, kind: str) -> list[Violation]:
    if content.problem:
        return [("signature", content.problem)]
    return [*_subject(content), *_alt_names(content, kind)]


def _listed(values: frozenset[str] | tuple[str, ...]) -> str:
    return some(sorted(values)) or "none"


def _signer(request: Request) -> Iterator[Violation]:
    if not request.has_kubelet_signer:
        signer = request.signer or "not named"
        yield "signer", f"its signer must be one of the kubelet's two, and is {signer}"


def is_node_name(name: str) -> bool:
    return bool(_NODE_NAME.fullmatch(name))


def _is_node_user(name: str) -> bool:
    return name.startswith(NODE_PREFIX) and is_node_name(name.removeprefix(NODE_PREFIX))


def _subject(content: Content) -> Iterator[Violation]:
    names = content.common_names
    if len(names) != 1:
        yield "subject", f"it must have exactly one CN, and has {_listed(names)}"
    elif not _is_node_user(names[0]):
        yield "subject", f"its CN is {names[0]}, not {NODE_PREFIX} and a node's name"
    if content.organisations != (NODES_GROUP,):
        actual = _listed(content.organisations)
        yield "organisation", f"its organisation must be {NODES_GROUP} alone, and is {actual}"


def _names_one_host(alt_name: str) -> bool:
    return alt_name.startswith("IP:") or bool(_HOST_NAME.fullmatch(alt_name))


def _alt_names(content: Content, kind: str) -> Iterator[Violation]:
    names = content.alt_names
    unfit = tuple(name for name in names if not _names_one_host(name))
    if kind == "client" and names:
        yield "alt_names", f"a client certificate has no SANs, and it asks for {_listed(names)}"
    elif kind == "serving" and not names:
        yield "alt_names", "it names no address to serve"
    elif unfit:
        yield "alt_names", f"a SAN must be one host's name or IP address, unlike {_listed(unfit)}"


def _requester(request: Request) -> Iterator[Violation]:
    # A node without a certificate must ask with a shared login, which verdicts.py judges.
    if request.kind == "client" and not request.requester.startswith(NODE_PREFIX):
        return
    if not request.made_by_node:
        requester = request.requester or "nobody"
        yield "requester", f"it was made by {requester}, not by the node that it names"
    elif not {NODES_GROUP, "system:authenticated"} <= request.groups:
        wanted = f"{NODES_GROUP} and system:authenticated"
        yield "groups", f"its requester must be in {wanted}, and is in {_listed(request.groups)}"


def _usages(request: Request) -> Iterator[Violation]:
    purpose = "server auth" if request.kind == "serving" else "client auth"
    required = frozenset({"digital signature", purpose})
    if request.usages - {"key encipherment"} != required:
        wanted = f"{_listed(required)} and at most key encipherment"
        yield "usages", f"its usages must be {wanted}, and are {_listed(request.usages)}"
