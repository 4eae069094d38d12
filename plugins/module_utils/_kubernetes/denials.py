# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Remember denied requests on the delegate, because the cluster deletes them after an hour."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from typing import Any, Iterable, Mapping

from .._node.files import list_folder, state_folder
from .._node.journal import read_json
from .api import Api
from .items import NODE_PREFIX, SIGNERS, conditions_of, request_der
from .records import operator_bundle


class Denials:
    """Keeps one file for each signer and node, which holds the newest denial of each requester."""

    def __init__(self, api: Api) -> None:
        # A cluster has many addresses but one CA, so the CA names the folder.
        bundle = operator_bundle(api)
        cluster = bundle[0] if bundle else api.server
        self._folder = state_folder(f"denials-{_digest(cluster.encode())}")

    def standing(self) -> list[dict[str, Any]]:
        items: list[dict[str, Any]] = []
        for name in list_folder(self._folder):
            if name.endswith(".json"):
                items += self._read(name).values()
        return items

    def learn(self, items: Iterable[Mapping[str, Any]]) -> None:
        """Note each denial, and forget those that an approval has overruled."""
        files = set(list_folder(self._folder))
        for item in sorted(filter(_is_decided_for_kubelet, items), key=_created):
            name = _file_name(item)
            if "Denied" in conditions_of(item):
                files.add(name)
                self._note(name, item)
            elif name in files:
                self._overrule(name, item)

    def _note(self, name: str, denied: Mapping[str, Any]) -> None:
        kept = self._read(name)
        requester = denied["spec"].get("username", "")
        if requester not in kept or _created(kept[requester]) < _created(denied):
            self._write(name, {**kept, requester: denied})

    def _overrule(self, name: str, approved: Mapping[str, Any]) -> None:
        newer = {}
        for requester, denied in self._read(name).items():
            if _created(denied) > _created(approved):
                newer[requester] = denied
        self._write(name, newer)

    def _read(self, name: str) -> dict[str, Any]:
        return read_json(os.path.join(self._folder, name))

    def _write(self, name: str, denials: Mapping[str, Any]) -> None:
        path = os.path.join(self._folder, name)
        # A delegate that cannot keep notes still goes by the denials that the cluster has.
        with suppress(OSError):
            if not denials:
                os.remove(path)
                return
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            with open(f"{path}.{os.getpid()}", "w", encoding="utf-8") as stream:
                json.dump(denials, stream)
            os.replace(stream.name, path)


def _is_decided_for_kubelet(item: Mapping[str, Any]) -> bool:
    return bool(conditions_of(item)) and item["spec"].get("signerName") in SIGNERS.values()


def _created(item: Mapping[str, Any]) -> str:
    return str(item["metadata"].get("creationTimestamp"))


def _file_name(item: Mapping[str, Any]) -> str:
    signer = item["spec"]["signerName"].encode()
    return f"{_digest(signer + _common_name(item))}.json"


def _common_name(item: Mapping[str, Any]) -> bytes:
    request = request_der(item)
    start = request.find(NODE_PREFIX.encode())
    if start < 0:
        return b""
    # In DER, the length of a string stands just before it.
    return request[start : start + request[start - 1]]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
