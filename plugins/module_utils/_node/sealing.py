# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keep a password out of the file in which Ansible, without pipelining, leaves a module's arguments on the host.

The arguments carry it encrypted. The key serves one module run, and goes by another way: the module's environment.
"""

from __future__ import annotations

import hashlib
import json
import os
from typing import Any, Callable

KEY_VARIABLE = "NODECERT_SEAL"


def new_key() -> str:
    return os.urandom(32).hex()


def seal(arguments: Any, key: str) -> Any:
    def sealed(password: Any) -> dict[str, str]:
        salt = os.urandom(16).hex()
        return {"salt": salt, "sealed": _crypt(json.dumps(password).encode(), key + salt).hex()}

    return _with_passwords(arguments, sealed)


def unseal(arguments: Any, key: str) -> Any:
    return _with_passwords(
        arguments, lambda each: json.loads(_crypt(bytes.fromhex(each["sealed"]), key + each["salt"]))
    )


def _crypt(data: bytes, seed: str) -> bytes:
    """A node has only the standard library, which has no cipher, but has a generator of key streams."""
    return bytes(a ^ b for a, b in zip(data, hashlib.shake_256(seed.encode()).digest(len(data))))


def _with_passwords(value: Any, change: Callable[[Any], Any], name: str = "") -> Any:
    """Applies the change to each password in a `puppet_settings`, at any depth."""
    if isinstance(value, list):
        return [_with_passwords(each, change) for each in value]
    if not isinstance(value, dict):
        return value
    if name == "puppet_settings":
        return {setting: change(each) if "password" in str(setting) else each for setting, each in value.items()}
    return {field: _with_passwords(each, change, field) for field, each in value.items()}
