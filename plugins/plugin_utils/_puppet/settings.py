# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The nodecert_* variables that only Puppet has."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._puppet.extensions import PUPPET_ARC, oid_of
from .._model.settings import (
    Policy,
    PolicyError,
    as_count,
    as_flag,
    as_mapping,
    as_names,
    as_path,
    as_text,
    some_of,
    variable,
)


def _extensions(value: Any) -> str | dict[str, str | None]:
    """A fact whose value is null is to be left out."""
    if isinstance(value, str) and value.strip() == "requested":
        return "requested"
    facts: dict[str, str | None] = {}
    for name, fact in as_mapping(value).items():
        if not re.fullmatch(re.escape(PUPPET_ARC) + r"(\.\d+){2,}", oid_of(name)):
            raise PolicyError(f"names {name}, which is not one of Puppet's certificate extensions")
        if isinstance(fact, bool):
            fact = str(fact).lower()
        facts[oid_of(name)] = None if fact is None else as_text(fact)
    return facts


@dataclass(frozen=True)
class PuppetPolicy(Policy):
    puppet_extensions: str | Mapping[str, str | None] = variable(_extensions, {}, is_secret=True)
    puppet_ca_allows: tuple[str, ...] = variable(some_of("alt_names", "authorization_extensions"), ())
    puppet_previous_bundle: str | None = variable(as_path)
    # A malformed address holds only the hosts that have it.
    puppet_new_server: str | None = variable(as_text)
    puppet_config: str | None = variable(as_text)
    puppet_settings: Mapping[str, Any] = variable(as_mapping, {}, is_secret=True)
    puppet_ca_url: str | None = variable(as_text)
    puppet_ca_bundle: str | None = variable(as_path)
    puppet_ca_cert: str | None = variable(as_path, is_secret=True)
    puppet_ca_key: str | None = variable(as_path, is_secret=True)
    puppet_server_reload_command: str | None = variable(as_text)
    puppetdb_reload_command: str | None = variable(as_text)

    fix_drift: bool = variable(as_flag, False)
    previous_name: str | None = variable(lambda value: as_text(value).lower())
    decommission: tuple[str, ...] = variable(as_names, ())
    force_retire: tuple[str, ...] = variable(as_names, ())
    authority_days: int | None = variable(lambda value: as_count(value, 1))
    lock_timeout: int = variable(as_count, 60)
