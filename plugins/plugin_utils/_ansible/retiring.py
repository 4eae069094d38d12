# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Turn nodecert_decommission into the names to retire, each with its CA and the hosts that may have it."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._puppet.ca_reader import name_problem
from .._fleet.host import Probe, authority_id
from .._fleet.settings import HostPolicy
from .._model.findings import some
from .._model.settings import PolicyError
from .action import Action
from .variables import inventory_variables, other_policies


class NamesToRetire:
    def __init__(self, action: Action) -> None:
        self._task_vars = action.task_vars
        self._host = action.host
        self._variables = action.variables()
        policy = HostPolicy.parse(action.host, self._variables)
        self._names = dict.fromkeys(policy.decommission)
        self._forced = set(policy.force_retire)
        if not self._names:
            raise PolicyError("Set nodecert_decommission to the certnames that are to be retired.")
        # By name, the hosts that the inventory gives it to.
        self._owners: dict[str, list[HostPolicy]] = defaultdict(list)
        # By short name, the hosts that it gives that name with a domain.
        self._namesakes: dict[str, list[HostPolicy]] = defaultdict(list)
        for policy in other_policies(self._task_vars, ()):
            for name in policy.vouched_names:
                self._owners[name].append(policy)
                self._namesakes[name.partition(".")[0]].append(policy)
        for name in self._names:
            self._check(name)

    def hosts(self) -> list[str]:
        """Return the hosts whose agents must be shown not to work."""
        return sorted({host for name in self._names for host in self._hosts_of(name)})

    def probes(self, examined: Mapping[str, Mapping[str, Any]]) -> Iterator[Probe]:
        """A name that is an inventory host's is retired at that host's CA."""
        inherited = inventory_variables(self._task_vars, self._host)
        of_play = {name: value for name, value in self._variables.items() if inherited.get(name) != value}
        for name in self._names:
            variables = dict(self._variables)
            if self._owners[name]:
                variables = {**inventory_variables(self._task_vars, self._owners[name][-1].host), **of_play}
            variables.pop("decommission", None)
            # Each name keeps only its own part of a list that may be long.
            is_forced = name in self._forced or name in HostPolicy.parse(name, variables).force_retire
            variables["force_retire"] = [name] if is_forced else []
            hosts = [examined[host] for host in self._hosts_of(name) if host in examined]
            yield Probe(name, None, variables, after=time.time(), retires=True, named_hosts=hosts)

    def _hosts_of(self, name: str) -> list[str]:
        return list(filter(self._is_within_limit, self._may_have(name)))

    def _may_have(self, name: str) -> list[str]:
        """The inventory may know a host without its certname's domain, or with a domain that its certname lacks."""
        policies = [*self._owners[name], *self._owners[name.partition(".")[0]], *self._namesakes[name]]
        return list(dict.fromkeys(policy.host for policy in policies))

    def _is_within_limit(self, host: str) -> bool:
        return "ansible_limit" not in self._task_vars or host in self._task_vars["ansible_play_hosts_all"]

    def _check(self, name: str) -> None:
        if set(name) & set("*?[]!~&") or name == "ca" or name_problem(name):
            raise PolicyError(f"nodecert_decommission takes certnames and no patterns, and {name!r} is none.")
        hosts = list({authority_id("puppet", policy): policy.host for policy in self._owners[name]}.values())
        if len(hosts) > 1:
            raise PolicyError(f"{some(hosts)} have the name {name} at different CAs. Leave one in the inventory.")
        if hosts and not self._is_within_limit(hosts[0]):
            raise PolicyError(f"nodecert_decommission names {name}, but --limit leaves out its host {hosts[0]}.")
        unseen = [host for host in self._may_have(name) if not self._is_within_limit(host)]
        if unseen and name not in self._forced:
            raise PolicyError(
                f"nodecert_decommission names {name}, but --limit leaves out {some(unseen)}, which may have that name. "
                "Widen the limit, or list the name in nodecert_force_retire."
            )
