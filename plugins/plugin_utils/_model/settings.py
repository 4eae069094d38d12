# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The nodecert_* variables of one host, checked and typed.

Every variable also accepts a string, because that is all that an AWX survey sends.
"""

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
# An error never quotes these variables, since they may hold a password or a pre-shared key, or by
# mistake a file's content in place of its path.
_MAY_HOLD_SECRETS = (
    "puppet_settings",
    "puppet_extensions",
    "puppet_ca_cert",
    "puppet_ca_key",
    "kubeconfig",
    "kubelet_kubeconfig",
    "kubelet_bootstrap_kubeconfig",
)


class PolicyError(ValueError):
    """A variable has a value that cannot be meant."""


def _text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        raise PolicyError("must be a single text")
    return str(value).strip()


def _path(value: Any) -> str:
    """A later error would print a key or a kubeconfig that was given in place of its path."""
    if isinstance(value, Mapping) or re.search(r'\n|-----BEGIN|\{\s*"', _text(value)):
        raise PolicyError("must be the path of a file, and not its content")
    return _text(value)


def _keyword(value: Any) -> str:
    return str(value).strip().lower()


def _flag(value: Any) -> bool:
    if _keyword(value) not in _TRUTH:
        raise PolicyError("must be true or false")
    return _TRUTH[_keyword(value)]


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
    if _keyword(value) in ("off", "false", "no"):
        return None
    return _number(value) or None


def _words(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        # A text may be "a, b", have one word a line, or be a list as JSON or YAML would write it.
        words = re.split(r"""[\s,\[\]"']+""", value)
        return tuple(word for word in words if word not in ("", "-"))
    if isinstance(value, (list, tuple)):
        return tuple(map(_text, value))
    return (_text(value),)


def _names(value: Any) -> tuple[str, ...]:
    return tuple(name.lower() for name in _words(value))


def _time_servers(value: Any) -> tuple[str, ...]:
    """They go into configuration files as they are, so nothing but a name or an address may pass."""
    servers = tuple(dict.fromkeys(_names(value)))
    for server in servers:
        is_name = re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,252}", server)
        is_ipv6 = re.fullmatch(r"[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*", server)
        if not (is_name or is_ipv6):
            raise PolicyError("must list host names or addresses, without ports or options")
    return servers


def _paths(value: Any) -> tuple[str, ...]:
    """Unlike a name, a path may hold a space."""
    if isinstance(value, str):
        value = re.split("[,\n]", value)
    elif not isinstance(value, list):
        value = [value]
    return tuple(path for path in map(_text, value) if path)


def _choices(*allowed: str) -> Callable[[Any], tuple[str, ...]]:
    def parse(value: Any) -> tuple[str, ...]:
        if not set(_names(value)) <= set(allowed):
            raise PolicyError(f"may hold only {', '.join(allowed)}")
        return _names(value)

    return parse


def _mapping(value: Any) -> dict[str, Any]:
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
    for name, listed in _mapping(value).items():
        addresses[name.lower()] = _addresses_or_prefixes(listed or ())
    return addresses


def _addresses_or_prefixes(value: Any) -> tuple[str, ...]:
    try:
        return tuple(map(_address_or_prefix, _words(value)))
    except ValueError:
        raise PolicyError("must give a prefix by its first address, such as 10.0.8.0/24") from None


def _address_or_prefix(word: str) -> str:
    return str(ipaddress.ip_network(word)) if "/" in word else word


def _patterns(value: Any) -> str:
    """An empty list selects nothing, and must not be taken for the default."""
    if not isinstance(value, (list, tuple)):
        value = [value]
    patterns = ",".join(map(_text, value))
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
    if not isinstance(value, (list, tuple)) and _keyword(value) in _TRUTH:
        # False means the same as an empty list of names.
        return _flag(value) or ()
    return _names(value)


@dataclass(frozen=True)
class Ignore:
    """A finding that the operator accepts, up to and including the day `until`."""

    code: str
    until: str | None = None
    reason: str | None = None


def _ignore(entry: Any) -> Ignore:
    if not isinstance(entry, Mapping):
        entry = {"code": entry}
    if "code" not in entry or set(entry) - {"code", "until", "reason"}:
        raise PolicyError("must hold codes, or mappings with code and optionally until and reason")
    code = _text(entry["code"]).lower()
    if code not in FINDINGS:
        raise PolicyError(f"names {code}, which is not the code of a finding")
    until = reason = None
    if entry.get("until"):
        try:
            until = date.fromisoformat(str(entry["until"])[:10]).isoformat()
        except ValueError:
            raise PolicyError("must give until as a date such as 2027-03-31") from None
    if entry.get("reason"):
        reason = _text(entry["reason"])
    return Ignore(code, until, reason)


def _ignores(value: Any) -> tuple[Ignore, ...]:
    if isinstance(value, str) and "{" in value:
        try:
            value = json.loads(value)
        except ValueError:
            raise PolicyError("must be a list, or one written as JSON") from None
    if isinstance(value, Mapping):
        value = [value]
    elif not isinstance(value, (list, tuple)):
        value = _words(value)
    return tuple(map(_ignore, value))


def _statuses_or_codes(value: Any) -> tuple[str, ...]:
    if not set(_names(value)) <= {*STATUSES, "never", "planned", "new", *FINDINGS}:
        raise PolicyError(f"may hold only {', '.join(STATUSES)}, planned, new, never, and the codes of findings")
    return _names(value)


def _variable(parse: Callable[[Any], Any], default: Any = None) -> Any:
    """Declare a field of Policy as a variable, with its parser and default."""
    return field(default_factory=lambda: default, metadata={"parse": parse})  # pylint: disable=invalid-field-call


@dataclass(frozen=True)
class Policy:
    host: str
    ansible_host: str | None = None
    # Whether the run is the playbook renew_authority, which asks for that goal and no other.
    renews_authority: bool = False

    hosts: str = _variable(_patterns, "all")
    agents: tuple[str, ...] = _variable(_choices("puppet", "kubelet"), ())
    name: tuple[str, ...] = _variable(_names, ())
    domains: tuple[str, ...] = _variable(_names, ())
    addresses: tuple[str, ...] | Mapping[str, tuple[str, ...]] = _variable(_addresses, ())
    delegate: str = _variable(_text, "localhost")
    timeout: int = _variable(lambda value: _count(value, 1), 10)

    puppet_extensions: str | Mapping[str, str | None] = _variable(_extensions, {})
    puppet_ca_allows: tuple[str, ...] = _variable(_choices("alt_names", "authorization_extensions"), ())
    puppet_previous_bundle: str | None = _variable(_path)
    # A malformed address holds only the hosts that have it.
    puppet_new_server: str | None = _variable(_text)
    puppet_config: str | None = _variable(_text)
    puppet_settings: Mapping[str, Any] = _variable(_mapping, {})
    puppet_ca_url: str | None = _variable(_text)
    puppet_ca_bundle: str | None = _variable(_path)
    puppet_ca_cert: str | None = _variable(_path)
    puppet_ca_key: str | None = _variable(_path)
    puppet_server_reload_command: str | None = _variable(_text)
    puppetdb_reload_command: str | None = _variable(_text)

    kubeconfig: str | None = _variable(_path)
    kube_context: str | None = _variable(_text)
    machine_namespace: str = _variable(_text, "openshift-machine-api")
    machine_wait: int = _variable(_count, 0)
    issue_timeout: int = _variable(_count, 60)
    kube_allow_unverified_tls: bool = _variable(_flag, False)
    kubelet_kubeconfig: str | None = _variable(_path)
    kubelet_bootstrap_kubeconfig: str | None = _variable(_path)
    kubelet_cert_dir: str | None = _variable(_text)
    kubelet_restart_command: str | None = _variable(_text)
    kubelet_serving_bundle: str | None = _variable(_path)
    control_plane_restart_command: str | None = _variable(_text)
    new_nodes: tuple[str, ...] = _variable(_names, ())

    max_clock_skew: float = _variable(_number, 60)
    fix_clock: bool = _variable(_flag, False)
    time_servers: tuple[str, ...] = _variable(_time_servers, ())
    reenrol_revoked: tuple[str, ...] = _variable(_names, ())
    renew_within: float | None = _variable(_days_or_off)
    force_reenrol: bool | tuple[str, ...] = _variable(_names_or_flag, ())
    fix_drift: bool = _variable(_flag, False)
    previous_name: str | None = _variable(lambda value: _text(value).lower())
    decommission: tuple[str, ...] = _variable(_names, ())
    force_retire: tuple[str, ...] = _variable(_names, ())
    renew_authority: tuple[str, ...] = _variable(_choices("ca", "crl", "server", "control_plane"), ())
    authority_days: int | None = _variable(lambda value: _count(value, 1))
    reason: str | None = _variable(_text)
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
            is_blank = isinstance(value, str) and not value.strip()
            if value is None or is_blank:
                continue
            try:
                values[name] = VARIABLES[name](value)
            except PolicyError as error:
                message = f"{PREFIX}{name} {error}"
                if name not in _MAY_HOLD_SECRETS:
                    message += f", not {value!r:.80}"
                raise PolicyError(f"{message}.") from None
        return cls(host, ansible_host, **values)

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


# The roles and playbooks themselves set the variables that begin with these.
_RESULTS = ("result", "retired", "summary", "report_copy_")
VARIABLES: dict[str, Callable[[Any], Any]] = {
    each.name: each.metadata["parse"] for each in fields(Policy) if each.metadata
}


def misspelling_warning(name: str, *, likeness: float = 0.6) -> str | None:
    """Return a warning if the name is no variable but resembles one. Others are the user's own."""
    if name in VARIABLES or name.startswith(_RESULTS):
        return None
    close = difflib.get_close_matches(name, VARIABLES, n=1, cutoff=likeness)
    if not close:
        return None
    return f"{PREFIX}{name} is not a variable of this collection. Did you mean {PREFIX}{close[0]}?"


def refuse_misspelling(name: str) -> None:
    """Raise PolicyError for a near miss, because a misspelt limit would silently not apply."""
    warning = misspelling_warning(name, likeness=0.86)
    if warning and not any(name.startswith(f"{variable}_") for variable in VARIABLES):
        raise PolicyError(warning)
