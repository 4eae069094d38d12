# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The server to which an agent is to move, as the node sees it, and the settings that would send it there."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ...module_utils._puppet.evidence import ConfEntry, Route, Settings
from .._model.findings import Finding
from .._model.pki import is_ip_address
from . import rules
from .evidence import PuppetInput, PuppetNode, SurveyedEvidence
from .settings import PuppetPolicy

_USUAL_PORT = 8140
_LABEL = r"[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?"
_ADDRESS = re.compile(rf"(?P<host>{_LABEL}(\.{_LABEL})*)(:(?P<port>[0-9]{{1,5}}))?")
_AGENTS_SECTIONS = ("main", "agent")
# A daemon that looks at puppet.conf less often than this is restarted, and not waited for.
_LONGEST_FILETIMEOUT = 15


def route_of(text: str | None) -> Route | None:
    """Read HOST or HOST:PORT. The result goes into puppet.conf as it is, so nothing else may pass."""
    address = _ADDRESS.fullmatch((text or "").lower())
    if not address:
        return None
    host, port = address["host"], int(address["port"] or _USUAL_PORT)
    is_bad_number = host.rpartition(".")[2].isdigit() and not is_ip_address(host)
    return None if is_bad_number or not 0 < port < 65536 else {"host": host, "port": port}


def shown(route: Route) -> str:
    return f"{route['host']}:{route['port']}"


def probe_option(policy: PuppetPolicy) -> dict[str, Route | None] | None:
    """The node needs the address of the CA only if the new server has no CA service."""
    server = route_of(policy.puppet_new_server)
    if not server or policy.renews_authority:
        return None
    return {"server": server, "ca": route_of((policy.puppet_ca_url or "").removeprefix("https://").rstrip("/"))}


@dataclass(frozen=True)
class Destination:
    server: Route
    ca: Route
    # The node as it would be with its present files and the new settings.
    node: PuppetNode
    findings: Sequence[Finding]
    path: str
    entries: Sequence[ConfEntry]
    flags: Mapping[str, str]
    # The settings that build the agent's name or paths from $server or the like, with their present values.
    followers: Mapping[str, str]
    # The resources of the agent's last catalog that write these settings.
    managed_by: Sequence[str]
    has_daemon: bool
    filetimeout: int

    @classmethod
    def load(cls, given: PuppetInput, present: PuppetNode) -> Destination | None:
        raw = given.evidence
        found = raw.get("destination")
        if not found:
            return None
        settings: Settings = {**raw["config"]["settings"], "ca_fingerprint": ""}
        settings.pop("lines", None)
        agent = raw["agent"]
        there: SurveyedEvidence = {
            **raw,
            **found["seen"],
            "config": {
                **raw["config"],
                "server_routes": [found["server"]],
                "ca_routes": [found["ca"]],
                "settings": settings,
            },
            "agent": {"state": "not_tried", "unusable": agent["unusable"], "security_level": agent["security_level"]},
        }
        node = PuppetNode(there, given.answer, controller_time=given.controller_time)
        own = [cert for cert in (present.cert, present.cert_at_ca) if cert and cert.name == node.name]
        if not own or not node.is_from_its_ca(own[0]):
            node.from_old_ca = own
        offset = node.offset or given.controller_offset
        return cls(
            node=node,
            findings=rules.unreadable(node) or rules.by_the_rules(node, given.policy, offset),
            server=found["server"],
            ca=found["ca"],
            followers=found["followers"],
            path=found["path"],
            entries=found["entries"],
            flags=found["flags"],
            managed_by=found["managed_by"],
            has_daemon=found["has_daemon"],
            filetimeout=found["filetimeout"],
        )

    @property
    def has_another_ca(self) -> bool:
        return self.node.from_old_ca is not None

    @cached_property
    def edits(self) -> list[ConfEntry]:
        """Each setting gets its new value where it stands. One is added only if the default would not do."""
        edits: list[ConfEntry] = [
            {**entry, "value": self._wanted[entry["name"]][0]}
            for entry in self.entries
            if not self._is_right(entry["name"], entry["value"])
        ]
        present = {entry["name"] for entry in self.entries if entry["section"] in _AGENTS_SECTIONS}
        for names in self._needed():
            if present.isdisjoint(names):
                edits.append({"section": "main", "name": names[0], "value": self._wanted[names[0]][0]})
        return edits

    @property
    def wrong_flags(self) -> dict[str, str]:
        return {name: value for name, value in self.flags.items() if not self._is_right(name, value)}

    @property
    def reread(self) -> int | Literal["restart"]:
        """How long a daemon may take to notice the new settings, unless it must be restarted for that."""
        has_file = self.node.digests.get(self.path) is not None
        if self.node.old_daemon or not has_file or not 0 < self.filetimeout <= _LONGEST_FILETIMEOUT:
            return "restart"
        # Its scheduler and its file watcher each wait for filetimeout. Under one CA, the old settings work meanwhile.
        return 2 * self.filetimeout + 2 if self.has_another_ca else 0

    def _is_right(self, name: str, value: str) -> bool:
        return name not in self._wanted or value.lower() in self._wanted[name]

    @cached_property
    def _wanted(self) -> dict[str, Sequence[str]]:
        """For each setting, the value to write, and then the others that will do."""
        host, port = self.server["host"], str(self.server["port"])
        hosts, ports = [host, "$server"], [port, "$serverport", "$masterport"]
        wanted: dict[str, Sequence[str]] = {
            "server": [host],
            "server_list": [f"{host}:{port}", host, ""],
            "serverport": [port],
            "masterport": [port],
            "report_server": hosts,
            "report_port": ports,
            "ca_server": hosts if self.ca["host"] == host else [self.ca["host"]],
            "ca_port": ports if self.ca["port"] == self.server["port"] else [str(self.ca["port"])],
            "use_srv_records": ["false"],
        }
        if self.has_another_ca and self.node.served_digest:
            wanted["ca_fingerprint"] = [self.node.served_digest, ""]
        return wanted

    def _needed(self) -> Iterator[Sequence[str]]:
        """Yield each setting that the file must have, with its other names."""
        yield ["server"]
        if self.server["port"] != _USUAL_PORT:
            is_old = bool(self.node.release) and self.node.release < (6, 19)
            yield ["masterport"] if is_old else ["serverport", "masterport"]
        if self.ca != self.server:
            yield ["ca_server"]
        if self.ca["port"] != self.server["port"]:
            yield ["ca_port"]
