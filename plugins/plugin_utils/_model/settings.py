# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The nodecert_* variables of one host, checked and typed. Every one accepts the strings that a survey sends."""

from __future__ import annotations

import difflib
import ipaddress
import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from datetime import date
from typing import Any

from ...module_utils._puppet.extensions import PUPPET_ARC, oid_of
from .catalogue import FINDINGS

PREFIX = "nodecert_"
STATUSES = ("healthy", "warning", "broken", "unknown", "unreachable", "no_agent")
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


class PolicyError(ValueError):
    """A variable has a value that cannot be meant."""


def _text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        raise PolicyError("must be a single text")
    return str(value).strip()


def _flag(value: Any) -> bool:
    if str(value).strip().lower() not in _TRUTH:
        raise PolicyError("must be true or false")
    return _TRUTH[str(value).strip().lower()]


def _number(value: Any) -> float:
    try:
        number = float(_text(value))
    except ValueError:
        raise PolicyError("must be a number") from None
    if number < 0 or not math.isfinite(number):
        raise PolicyError("must be zero or more")
    return number


def _count(value: Any, least: int = 0) -> int:
    number = _number(value)
    if number != int(number) or number < least:
        raise PolicyError(f"must be a whole number, at least {least}")
    return int(number)


def _days_or_off(value: Any) -> float | None:
    return None if str(value).strip().lower() in ("off", "false", "no") else _number(value) or None


def _words(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        # "a, b", one a line, or a list as JSON or YAML would write it.
        return tuple(word for word in re.split(r"""[\s,\[\]"']+""", value) if word not in ("", "-"))
    return tuple(map(_text, value if isinstance(value, (list, tuple)) else [value]))


def _names(value: Any) -> tuple[str, ...]:
    return tuple(name.lower() for name in _words(value))


def _paths(value: Any) -> tuple[str, ...]:
    """Unlike a name, a path may hold a space."""
    listed = re.split("[,\n]", value) if isinstance(value, str) else value if isinstance(value, list) else [value]
    return tuple(filter(None, map(_text, listed)))


def _choices(*allowed: str) -> Callable[[Any], tuple[str, ...]]:
    def parse(value: Any) -> tuple[str, ...]:
        if not set(_names(value)) <= set(allowed):
            raise PolicyError(f"may hold only {', '.join(allowed)}")
        return _names(value)

    return parse


def _mapping(value: Any) -> dict[str, Any]:
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise PolicyError("must be a mapping, or one written as JSON") from None
    if not isinstance(value, Mapping):
        raise PolicyError("must be a mapping")
    return dict(value)


def _addresses(value: Any) -> tuple[str, ...] | dict[str, tuple[str, ...]]:
    if isinstance(value, Mapping) or str(value).lstrip().startswith("{"):
        return {name.lower(): _addresses_or_prefixes(listed or ()) for name, listed in _mapping(value).items()}
    return _addresses_or_prefixes(value)


def _addresses_or_prefixes(value: Any) -> tuple[str, ...]:
    try:
        return tuple(str(ipaddress.ip_network(word)) if "/" in word else word for word in _words(value))
    except ValueError:
        raise PolicyError("must give a prefix by its first address, such as 10.0.8.0/24") from None


def _patterns(value: Any) -> str:
    """An empty list selects nothing, and must not be taken for the default."""
    patterns = ",".join(map(_text, value)) if isinstance(value, (list, tuple)) else _text(value)
    if not patterns.strip("[] "):
        raise PolicyError("must select at least one host")
    return patterns


def _extensions(value: Any) -> str | dict[str, str | None]:
    """A fact whose value is null is to be left out."""
    if isinstance(value, str) and value.strip() == "requested":
        return "requested"
    facts: dict[str, str | None] = {}
    for name, fact in _mapping(value).items():
        if not re.fullmatch(re.escape(PUPPET_ARC) + r"(\.\d+){2,}", oid_of(name)):
            raise PolicyError(f"names {name}, which is not one of Puppet's certificate extensions")
        if isinstance(fact, bool):
            fact = str(fact).lower()
        facts[oid_of(name)] = None if fact is None else _text(fact)
    return facts


def _names_or_flag(value: Any) -> bool | tuple[str, ...]:
    if not isinstance(value, (list, tuple)) and str(value).strip().lower() in _TRUTH:
        return _flag(value) or ()
    return _names(value)


@dataclass(frozen=True)
class Ignore:
    """A finding that the operator accepts, up to and including the day `until`."""

    code: str
    until: str | None = None
    reason: str | None = None


def _ignore(entry: Any) -> Ignore:
    given = entry if isinstance(entry, Mapping) else {"code": entry}
    if "code" not in given or set(given) - {"code", "until", "reason"}:
        raise PolicyError("must hold codes, or mappings with code and optionally until and reason")
    code = _text(given["code"]).lower()
    if code not in FINDINGS:
        raise PolicyError(f"names {code}, which is not the code of a finding")
    try:
        until = date.fromisoformat(str(given["until"])[:10]).isoformat() if given.get("until") else None
    except ValueError:
        raise PolicyError("must give until as a date such as 2027-03-31") from None
    return Ignore(code, until, _text(given["reason"]) if given.get("reason") else None)


def _ignores(value: Any) -> tuple[Ignore, ...]:
    if isinstance(value, str) and "{" in value:
        try:
            value = json.loads(value)
        except ValueError:
            raise PolicyError("must be a list, or one written as JSON") from None
    if isinstance(value, Mapping):
        value = [value]
    return tuple(map(_ignore, value if isinstance(value, (list, tuple)) else _words(value)))


def _statuses_or_codes(value: Any) -> tuple[str, ...]:
    if not set(_names(value)) <= {*STATUSES, "never", "planned", *FINDINGS}:
        raise PolicyError(f"may hold only {', '.join(STATUSES)}, planned, never, and the codes of findings")
    return _names(value)


def _variable(parse: Callable[[Any], Any], default: Any = None) -> Any:
    return field(default_factory=lambda: default, metadata={"parse": parse})  # pylint: disable=invalid-field-call


@dataclass(frozen=True)
class Policy:
    host: str
    ansible_host: str | None = None

    hosts: str = _variable(_patterns, "all")
    agents: tuple[str, ...] = _variable(_choices("puppet", "kubelet"), ())
    name: tuple[str, ...] = _variable(_names, ())
    domains: tuple[str, ...] = _variable(_names, ())
    addresses: tuple[str, ...] | Mapping[str, tuple[str, ...]] = _variable(_addresses, ())
    delegate: str = _variable(_text, "localhost")
    timeout: int = _variable(lambda value: _count(value, 1), 10)

    puppet_extensions: str | Mapping[str, str | None] = _variable(_extensions, {})
    puppet_ca_allows: tuple[str, ...] = _variable(_choices("alt_names", "authorization_extensions"), ())
    puppet_previous_bundle: str | None = _variable(_text)
    puppet_config: str | None = _variable(_text)
    puppet_settings: Mapping[str, Any] = _variable(_mapping, {})
    puppet_ca_url: str | None = _variable(_text)
    puppet_ca_bundle: str | None = _variable(_text)
    puppet_ca_cert: str | None = _variable(_text)
    puppet_ca_key: str | None = _variable(_text)

    kubeconfig: str | None = _variable(_text)
    kube_context: str | None = _variable(_text)
    machine_namespace: str = _variable(_text, "openshift-machine-api")
    machine_wait: int = _variable(_count, 0)
    issue_timeout: int = _variable(_count, 60)
    kube_allow_unverified_tls: bool = _variable(_flag, False)
    kubelet_kubeconfig: str | None = _variable(_text)
    kubelet_bootstrap_kubeconfig: str | None = _variable(_text)
    kubelet_cert_dir: str | None = _variable(_text)
    kubelet_restart_command: str | None = _variable(_text)
    kubelet_serving_bundle: str | None = _variable(_text)
    new_nodes: tuple[str, ...] = _variable(_names, ())

    max_clock_skew: float = _variable(_number, 60)
    fix_clock: bool = _variable(_flag, False)
    reenrol_revoked: tuple[str, ...] = _variable(_names, ())
    renew_within: float | None = _variable(_days_or_off)
    force_reenrol: bool | tuple[str, ...] = _variable(_names_or_flag, ())
    fix_drift: bool = _variable(_flag, False)
    previous_name: str | None = _variable(lambda value: _text(value).lower())
    decommission: tuple[str, ...] = _variable(_names, ())
    max_reenrol: int = _variable(_count, 10)
    batch: int = _variable(lambda value: _count(value, 1), 10)
    lock_timeout: int = _variable(_count, 60)
    approved_plan: Mapping[str, Any] | None = _variable(_mapping)
    require_plan: bool = _variable(_flag, False)

    report_dir: str = _variable(_text, "nodecert-report")
    report_host: str | None = _variable(_text)
    report_host_dir: str = _variable(_text, "~/nodecert-reports")
    merge_reports: tuple[str, ...] = _variable(_paths, ())
    fail_on: tuple[str, ...] = _variable(_statuses_or_codes, ("broken", "unknown", "unreachable"))
    warn_within: float | None = _variable(_number)
    ignore: tuple[Ignore, ...] = _variable(_ignores, ())

    @classmethod
    def parse(cls, host: str, variables: Mapping[str, Any], ansible_host: str | None = None) -> Policy:
        """The variables are named without their prefix. An empty one means its default."""
        values = {}
        for name, value in variables.items():
            if value is None or (isinstance(value, str) and not value.strip()):
                continue
            try:
                values[name] = VARIABLES[name](value)
            except PolicyError as error:
                # These may hold a password or a pre-shared key.
                shown = "" if name in ("puppet_settings", "puppet_extensions") else f", not {value!r:.80}"
                raise PolicyError(f"{PREFIX}{name} {error}{shown}.") from None
        return cls(host, ansible_host, **values)

    @property
    def vouched_names(self) -> frozenset[str]:
        names = set(self.name) or {each.lower() for each in (self.host, self.ansible_host) if each}
        return frozenset(names | {f"{name}.{d.strip('.')}" for name in names if "." not in name for d in self.domains})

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
        """Whether both give one of these settings, and differently."""
        pairs = ((getattr(self, name), getattr(other, name)) for name in settings)
        return any(own and theirs and own != theirs for own, theirs in pairs)

    def addresses_of(self, name: str) -> tuple[str, ...]:
        return self.addresses.get(name.lower(), ()) if isinstance(self.addresses, Mapping) else self.addresses


# What the roles and playbooks set themselves.
_RESULTS = ("result", "retired", "summary", "report_copy_")
VARIABLES: dict[str, Callable[[Any], Any]] = {
    each.name: each.metadata["parse"] for each in fields(Policy) if each.metadata
}


def doubt_about(name: str, *, likeness: float = 0.6) -> str | None:
    """For a name under the prefix that is no variable, but resembles one. Any other is the user's own."""
    if name in VARIABLES or name.startswith(_RESULTS):
        return None
    close = difflib.get_close_matches(name, VARIABLES, n=1, cutoff=likeness)
    return f"{PREFIX}{name} is not a variable of this collection. Did you mean {PREFIX}{close[0]}?" if close else None


def refuse_misspelling(name: str) -> None:
    """A misspelt limit would silently not apply."""
    doubt = doubt_about(name, likeness=0.86)
    if doubt and not name.startswith(tuple(f"{each}_" for each in VARIABLES)):
        raise PolicyError(doubt)
