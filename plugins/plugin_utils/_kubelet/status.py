# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The kubelet's process, its Node, its name, and what an unfinished repair set out to do."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._kubelet.evidence import ConfigEvidence, KubeletEvidence
from ...module_utils._kubernetes.items import NODE_PREFIX
from .pairs import Pair
from .settings import KubeletPolicy

# From this version on, a kubelet asks for a serving certificate only once its Node has an IP address.
_NEEDS_IP_SINCE = (1, 31)
# The kubelet fails in these words on a bad login or CA.
_LOCKED_OUT = re.compile(r'Unauthorized|User \\?"system:anonymous|unknown authority|certificate (?:has|is) expired')


@dataclass(frozen=True)
class Process:
    # The state is running, stopped, or unseen for a kubelet that is no process of its own.
    state: str
    # A kubelet reports if the cluster has heard from it within its Lease.
    reports: bool
    last_error: str | None
    # This is the last error of a call with which the kubelet registers, reports or renews.
    last_refusal: str | None
    # Its program, configuration and unit, as far as they have changed since it started.
    changed_files: Sequence[str] = ()
    # What it requires of the machine at a start, and would not find now.
    start_problems: Sequence[str] = ()

    @property
    def is_locked_out(self) -> bool:
        return bool(_LOCKED_OUT.search(self.last_refusal or ""))


@dataclass(frozen=True)
class NodeObject:
    """The Node and its Lease, as read with the kubelet's own login. `status` is that of HTTP."""

    name: str
    status: int
    user: str
    addresses: Sequence[str]
    silent: float | None
    lease_seconds: int
    version: str
    # Whether the Node's machine id or boot id is not this host's.
    is_other_machine: bool

    @property
    def predates_ip_rule(self) -> bool:
        match = re.match(r"v(\d{1,4})\.(\d{1,4})", self.version)
        return match is not None and (int(match[1]), int(match[2])) < _NEEDS_IP_SINCE


@dataclass(frozen=True)
class StagedGoal:
    """The goal that a repair keeps with its staged files."""

    name: str
    # These are the fingerprints of the certificates that it replaces.
    replaces: Sequence[str] = ()
    # The client certificate among them is valid until this time.
    old_end: int | None = None

    @classmethod
    def load(cls, raw: Mapping[str, Any]) -> StagedGoal:
        old_end = int(raw["old_end"]) if raw.get("old_end") else None
        return cls(str(raw.get("name")), tuple(raw.get("replaces", ())), old_end)


def node_name(raw: KubeletEvidence, policy: KubeletPolicy) -> str:
    """A kubelet that reports is the Node that it reports as. For any other, its configuration must tell."""
    config, process = raw["config"], Process(**raw["process"])
    if raw["node"] and process.reports and process.state != "stopped":
        return raw["node"]["name"]
    hostname, certified = config["hostname"], _certified_names(raw)
    if config["is_named_from_outside"] and certified:
        return certified[0]
    if config["hostname_override"]:
        return config["hostname_override"]
    if not policy.name or takes_hostname(config):
        return hostname
    # On a host with two agents, nodecert_name may hold Puppet's name too, or only that.
    for name in (*policy.name, hostname):
        if name in certified:
            return name
    return hostname if hostname in policy.name else policy.name[0]


def takes_hostname(config: ConfigEvidence) -> bool:
    """Whether the flags of the running kubelet show that it names itself after the host, whenever it starts."""
    return config["source"] == "process" and not config["hostname_override"] and not config["is_named_from_outside"]


def _certified_names(raw: KubeletEvidence) -> list[str]:
    names = []
    for raw_pair in (raw["client"]["current"], raw["own_client"]):
        cert = Pair.load(raw_pair).cert if raw_pair else None
        if cert and cert.name and cert.name.startswith(NODE_PREFIX):
            names.append(cert.name.removeprefix(NODE_PREFIX))
    return names
