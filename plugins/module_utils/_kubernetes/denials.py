# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Remember denied requests on the delegate, because the cluster deletes them after an hour."""

from __future__ import annotations

import binascii
import hashlib
import json
import os
from contextlib import suppress
from typing import Any, Iterable, Mapping

from .._node import pem
from .._node.files import list_folder, state_folder
from .._node.journal import read_json
from .api import Api
from .items import NODE_PREFIX, SIGNERS
from .records import operator_bundle


class Denials:
    """One file for each signer and node, with the newest denial of each requester."""

    def __init__(self, api: Api) -> None:
        # A cluster has many addresses, and one CA.
        cluster = next(iter(operator_bundle(api)), api.server)
        self._folder = state_folder(f"denials-{_digest(cluster.encode())}")

    def standing(self) -> list[dict[str, Any]]:
        names = [name for name in list_folder(self._folder) if name.endswith(".json")]
        return [item for name in names for item in read_json(os.path.join(self._folder, name)).values()]

    def learn(self, items: Iterable[Mapping[str, Any]]) -> None:
        """Note each denial, and forget those that an approval has overruled."""
        known = set(list_folder(self._folder))
        decided = [item for item in items if _decisions(item) and item["spec"].get("signerName") in SIGNERS.values()]
        for item in sorted(decided, key=_created):
            name, is_denied = (
                f"{_digest(item['spec']['signerName'].encode() + _node(item))}.json",
                "Denied" in _decisions(item),
            )
            if not is_denied and name not in known:
                continue
            known.add(name)
            kept = read_json(os.path.join(self._folder, name))
            requester = item["spec"].get("username", "")
            if not is_denied:
                self._write(name, {user: each for user, each in kept.items() if _created(each) > _created(item)})
            elif requester not in kept or _created(kept[requester]) < _created(item):
                self._write(name, {**kept, requester: item})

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


def _decisions(item: Mapping[str, Any]) -> set[str]:
    return {entry["type"] for entry in (item.get("status") or {}).get("conditions") or []}


def _created(item: Mapping[str, Any]) -> str:
    return str(item["metadata"].get("creationTimestamp"))


def _node(item: Mapping[str, Any]) -> bytes:
    """The common name, whose length stands just before it."""
    try:
        request = pem.blocks(binascii.a2b_base64(item["spec"].get("request", "")), pem.REQUEST)[0]
        start = request.index(NODE_PREFIX.encode())
    except ValueError:
        return b""
    return request[start : start + request[start - 1]]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
