# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The nodecert_* variables that all agents share, and the parsers that check and type them.

Every variable also accepts a string, because that is all that an AWX survey sends.
"""

from __future__ import annotations

import ipaddress
import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

PREFIX = "nodecert_"
STATUSES = ("healthy", "warning", "broken", "unknown", "unreachable", "no_agent")
_TRUTH = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}


class PolicyError(ValueError):
    """A variable has a value that cannot be meant."""


def as_text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        raise PolicyError("must be a single text")
    return str(value).strip()


def as_path(value: Any) -> str:
    """A later error would print a key or a kubeconfig that was given in place of its path."""
    if isinstance(value, Mapping) or re.search(r'\n|-----BEGIN|\{\s*"', as_text(value)):
        raise PolicyError("must be the path of a file, and not its content")
    return as_text(value)


def _keyword(value: Any) -> str:
    return str(value).strip().lower()


def as_flag(value: Any) -> bool:
    if _keyword(value) not in _TRUTH:
        raise PolicyError("must be true or false")
    return _TRUTH[_keyword(value)]


def as_number(value: Any) -> float:
    try:
        number = float(as_text(value))
    except ValueError:
        raise PolicyError("must be a number") from None
    if number < 0 or not math.isfinite(number):
        raise PolicyError("must be zero or more")
    return number


def as_count(value: Any, least: int = 0) -> int:
    number = as_number(value)
    if number != int(number) or number < least:
        raise PolicyError(f"must be a whole number, at least {least}")
    return int(number)


def _days_or_off(value: Any) -> float | None:
    if _keyword(value) in ("off", "false", "no"):
        return None
    return as_number(value) or None


def as_words(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        # A text may be "a, b", have one word a line, or be a list as JSON or YAML would write it.
        words = re.split(r"""[\s,\[\]"']+""", value)
        return tuple(word for word in words if word not in ("", "-"))
    if isinstance(value, (list, tuple)):
        return tuple(map(as_text, value))
    return (as_text(value),)


def as_names(value: Any) -> tuple[str, ...]:
    return tuple(name.lower() for name in as_words(value))


def _time_servers(value: Any) -> tuple[str, ...]:
    """They go into configuration files as they are, so nothing but a name or an address may pass."""
    servers = tuple(dict.fromkeys(as_names(value)))
    for server in servers:
        is_name = re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,252}", server)
        is_ipv6 = re.fullmatch(r"[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*", server)
        if not (is_name or is_ipv6):
            raise PolicyError("must list host names or addresses, without ports or options")
    return servers


def as_paths(value: Any) -> tuple[str, ...]:
    """Unlike a name, a path may hold a space."""
    if isinstance(value, str):
        value = re.split("[,\n]", value)
    elif not isinstance(value, list):
        value = [value]
    return tuple(path for path in map(as_text, value) if path)


def some_of(*allowed: str) -> Callable[[Any], tuple[str, ...]]:
    def parse(value: Any) -> tuple[str, ...]:
        if not set(as_names(value)) <= set(allowed):
            raise PolicyError(f"may hold only {', '.join(allowed)}")
        return as_names(value)

    return parse


def as_mapping(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError:
            raise PolicyError("must be a mapping, or one written as JSON") from None
    if not isinstance(value, Mapping):
        raise PolicyError("must be a mapping")
    return dict(value)


def _addresses(value: Any) -> tuple[str, ...] | dict[str, tuple[str, ...]]:
    is_by_name = isinstance(value, Mapping) or str(value).lstrip().startswith("{")
    if not is_by_name:
        return _addresses_or_prefixes(value)
    addresses = {}
    for name, listed in as_mapping(value).items():
        addresses[name.lower()] = _addresses_or_prefixes(listed or ())
    return addresses


def _addresses_or_prefixes(value: Any) -> tuple[str, ...]:
    try:
        return tuple(map(_address_or_prefix, as_words(value)))
    except ValueError:
        raise PolicyError("must give a prefix by its first address, such as 10.0.8.0/24") from None


def _address_or_prefix(word: str) -> str:
    return str(ipaddress.ip_network(word)) if "/" in word else word


def _patterns(value: Any) -> str:
    """An empty list selects nothing, and must not be taken for the default."""
    if not isinstance(value, (list, tuple)):
        value = [value]
    patterns = ",".join(map(as_text, value))
    if not patterns.strip("[] "):
        raise PolicyError("must select at least one host")
    return patterns


def _names_or_flag(value: Any) -> bool | tuple[str, ...]:
    if not isinstance(value, (list, tuple)) and _keyword(value) in _TRUTH:
        # False means the same as an empty list of names.
        return as_flag(value) or ()
    return as_names(value)


@dataclass(frozen=True)
class Ignore:
    """A finding that the operator accepts, up to and including the day `until`."""

    code: str
    until: str | None = None
    reason: str | None = None


def variable(parse: Callable[[Any], Any], default: Any = None, *, is_secret: bool = False) -> Any:
    """Declare a field of a policy as a variable.

    An error never quotes a secret one. It may hold a password, or by mistake a file's content in place of its path.
    """
    metadata = {"parse": parse, "is_secret": is_secret}
    return field(default_factory=lambda: default, metadata=metadata)  # pylint: disable=invalid-field-call


def parsers_of(policy: type[Policy]) -> dict[str, Callable[[Any], Any]]:
    return {each.name: each.metadata["parse"] for each in fields(policy) if each.metadata}


@dataclass(frozen=True)
class Policy:
    host: str
    ansible_host: str | None = None
    # Whether the run is the playbook renew_authority, which asks for that goal and no other.
    renews_authority: bool = False

    hosts: str = variable(_patterns, "all")
    agents: tuple[str, ...] = variable(some_of("puppet", "kubelet"), ())
    name: tuple[str, ...] = variable(as_names, ())
    domains: tuple[str, ...] = variable(as_names, ())
    addresses: tuple[str, ...] | Mapping[str, tuple[str, ...]] = variable(_addresses, ())
    delegate: str = variable(as_text, "localhost")
    timeout: int = variable(lambda value: as_count(value, 1), 10)

    max_clock_skew: float = variable(as_number, 60)
    fix_clock: bool = variable(as_flag, False)
    time_servers: tuple[str, ...] = variable(_time_servers, ())
    reenrol_revoked: tuple[str, ...] = variable(as_names, ())
    renew_within: float | None = variable(_days_or_off)
    force_reenrol: bool | tuple[str, ...] = variable(_names_or_flag, ())
    renew_authority: tuple[str, ...] = variable(some_of("ca", "crl", "server", "control_plane"), ())
    reason: str | None = variable(as_text)
    max_reenrol: int = variable(as_count, 10)
    batch: int = variable(lambda value: as_count(value, 1), 10)
    approved_plan: Mapping[str, Any] | None = variable(as_mapping)
    require_plan: bool = variable(as_flag, False)

    warn_within: float | None = variable(as_number)
    # HostPolicy parses it, since that knows the codes of all agents.
    ignore: tuple[Ignore, ...] = ()

    @property
    def vouched_names(self) -> frozenset[str]:
        """The names that the inventory gives this host, each also with nodecert_domains."""
        given = set(self.name)
        if not given:
            given = {name.lower() for name in (self.host, self.ansible_host) if name}
        names = set(given)
        for name in given:
            if "." not in name:
                names.update(f"{name}.{domain.strip('.')}" for domain in self.domains)
        return frozenset(names)

    @property
    def remote_delegate(self) -> str | None:
        return None if self.delegate == "localhost" else self.delegate

    @property
    def forced_names(self) -> tuple[str, ...]:
        return () if isinstance(self.force_reenrol, bool) else self.force_reenrol

    def forces(self, name: str) -> bool:
        """Whether the operator asks for a new key for this host, or for its agent of this name."""
        if isinstance(self.force_reenrol, bool):
            return self.force_reenrol
        return name.lower() in self.force_reenrol or self.host.lower() in self.force_reenrol

    def contradicts(self, other: Policy, *settings: str) -> bool:
        """Whether both policies give one of these settings, and with different values."""
        for name in settings:
            own, theirs = getattr(self, name), getattr(other, name)
            are_both_given = own and theirs
            if are_both_given and own != theirs:
                return True
        return False

    def addresses_of(self, name: str) -> tuple[str, ...]:
        if isinstance(self.addresses, Mapping):
            return self.addresses.get(name.lower(), ())
        return self.addresses
