# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Remember denied requests, because the cluster deletes them after an hour.

They are kept in a ConfigMap where the cluster has it, and otherwise in files on the delegate.
"""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from typing import Dict, Iterable, Mapping, NamedTuple

from .._node.files import list_folder, state_folder
from .._node.journal import read_json
from .api import Api
from .errors import ClusterError, StatusError
from .items import NODE_PREFIX, SIGNERS, Item, conditions_of, request_der
from .records import operator_bundle

_NAME = "nodecert-denials"
_CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"
_ATTEMPTS = 5
# AWX sets these for a job, whose files end with it.
_OF_A_JOB = ("AWX_PRIVATE_DATA_DIR", "JOB_ID")

# There is one note for each signer and node. It holds the newest denied request of each requester.
Notes = Dict[str, Dict[str, Item]]


class Denials(NamedTuple):
    standing: list[Item]
    # This says why a later run may not know of them.
    problem: str | None


def remember_denials(api: Api, items: Iterable[Item], *, may_write: bool) -> Denials:
    """Note each denial among `items`, and forget those that an approval has overruled.

    Without `may_write`, the cluster is only read.
    """
    decided = sorted(filter(_is_decided_for_kubelet, items), key=_created)
    folder = _folder_of(api)
    in_files = {name: read_json(os.path.join(folder, name)) for name in list_folder(folder) if name.endswith(".json")}
    is_job = any(name in os.environ for name in _OF_A_JOB)
    for dummy in range(_ATTEMPTS):
        problem = None
        config_map = _read_config_map(api)
        in_cluster = _notes_in(config_map)
        notes = _updated(_merged(in_cluster, in_files), decided)
        if notes == in_cluster or not may_write or not (config_map or is_job):
            break
        try:
            _write_config_map(api, config_map, notes)
        except ClusterError as error:
            problem = str(error)
            if isinstance(error, StatusError) and error.status == 409:
                continue  # Another run was quicker.
        else:
            in_cluster = notes
        break
    # A second copy would bring a denial back after another delegate has lifted it.
    for name in {*notes, *in_files}:
        note = notes.get(name) if notes.get(name) != in_cluster.get(name) else None
        if note != in_files.get(name):
            _write_file(os.path.join(folder, name), note)
    standing = [denied for note in notes.values() for denied in note.values()]
    return Denials(standing, problem if is_job else None)


def _merged(*sources: Notes) -> Notes:
    notes: Notes = {}
    for source in sources:
        for name, note in source.items():
            for denied in note.values():
                _note(notes, name, denied)
    return notes


def _updated(notes: Notes, decided: Iterable[Item]) -> Notes:
    for item in decided:
        name = _note_name(item)
        if "Denied" in conditions_of(item):
            _note(notes, name, item)
        elif name in notes:
            notes[name] = {who: denied for who, denied in notes[name].items() if _created(denied) > _created(item)}
    return {name: note for name, note in notes.items() if note}


def _note(notes: Notes, name: str, denied: Item) -> None:
    note, requester = notes.setdefault(name, {}), denied["spec"].get("username", "")
    if requester not in note or _created(note[requester]) < _created(denied):
        note[requester] = denied


def _read_config_map(api: Api) -> Item | None:
    try:
        return api.call("GET", f"{_CONFIG_MAPS}/{_NAME}", needs=f"get on the ConfigMap {_NAME}")
    except StatusError as error:
        if error.status not in (403, 404):
            raise
        return None


def _notes_in(config_map: Item | None) -> Notes:
    notes = {}
    for name, text in ((config_map or {}).get("data") or {}).items():
        try:
            notes[name] = json.loads(text)
            is_sound = all(_note_name(denied) == name and _created(denied) for denied in notes[name].values())
        except (AttributeError, LookupError, TypeError, ValueError):
            is_sound = False
        if not is_sound:
            raise ClusterError(f"The key {name} of the ConfigMap kube-system/{_NAME} is damaged. Remove that key.")
    return notes


def _write_config_map(api: Api, config_map: Item | None, notes: Notes) -> None:
    data = {name: json.dumps(note, separators=(",", ":")) for name, note in notes.items()}
    needs = f"get and update on the ConfigMap kube-system/{_NAME}, which docs/rbac.yml creates"
    if config_map:
        api.call("PUT", f"{_CONFIG_MAPS}/{_NAME}", {**config_map, "data": data}, needs=needs)
    else:
        api.call("POST", _CONFIG_MAPS, {"metadata": {"name": _NAME}, "data": data}, needs=needs)


def _folder_of(api: Api) -> str:
    """A cluster has many addresses but one CA, so the CA names the folder."""
    bundle = operator_bundle(api)
    return state_folder(f"denials-{_digest((bundle[0] if bundle else api.server).encode())}")


def _write_file(path: str, note: Mapping[str, Item] | None) -> None:
    # A delegate that cannot keep notes still goes by the denials that the cluster has.
    with suppress(OSError):
        if not note:
            os.remove(path)
            return
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        with open(f"{path}.{os.getpid()}", "w", encoding="utf-8") as stream:
            json.dump(note, stream)
        os.replace(stream.name, path)


def _is_decided_for_kubelet(item: Item) -> bool:
    return bool(conditions_of(item)) and item["spec"].get("signerName") in SIGNERS.values()


def _created(item: Item) -> str:
    return str(item["metadata"].get("creationTimestamp"))


def _note_name(item: Item) -> str:
    signer = item["spec"]["signerName"].encode()
    return f"{_digest(signer + _common_name(item))}.json"


def _common_name(item: Item) -> bytes:
    request = request_der(item)
    start = request.find(NODE_PREFIX.encode())
    if start < 0:
        return b""
    # In DER, the length of a string stands just before it.
    return request[start : start + request[start - 1]]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
