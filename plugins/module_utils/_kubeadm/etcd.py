# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask the stacked etcd whether it has a quorum, and whether it could spare this member."""

from __future__ import annotations

import json
import re
from contextlib import closing
from typing import Any, NamedTuple

from .._node.connection_problem import ConnectionProblem
from .._node.files import MIB, FileProblem
from .components import ETCD, Endpoint
from .layout import Layout

_ACTIVE_PEER = re.compile(rb"^etcd_network_active_peers\{.*\} 1$", re.MULTILINE)
_UNUSABLE = (ConnectionProblem, FileProblem, OSError, ValueError, LookupError, TypeError, AttributeError)


class Quorum(NamedTuple):
    # These are the members that vote, and those among them that are not healthy.
    members: list[str]
    unhealthy: list[str]

    @property
    def risk(self) -> str | None:
        """Why this member must not stop. A cluster of one or two can never spare a member."""
        size = len(self.members)
        if size < 3 or size - len(self.unhealthy) - 1 > size // 2:
            return None
        return (
            f"etcd needs {size // 2 + 1} of its {size} members, and would lack them while this one restarts. "
            f"Not healthy: {', '.join(self.unhealthy)}."
        )


class Etcd:
    def __init__(self, layout: Layout, timeout: float) -> None:
        self._layout, self._timeout = layout, timeout
        self._own = layout.components[ETCD].endpoint

    def problem(self) -> str | None:
        """Say why this member is not part of a quorum."""
        return self._problem_of(self._own)

    def has_peers(self) -> bool:
        try:
            return bool(_ACTIVE_PEER.search(self._send(self._own, "GET", "/metrics")))
        except _UNUSABLE:
            return False

    def quorum(self) -> Quorum | None:
        """Return None if this member is not part of one, or does not list the others."""
        if self.problem():
            return None
        try:
            answer = json.loads(self._send(self._own, "POST", "/v3/cluster/member/list", b"{}"))
            voters = [member for member in answer["members"] if not member.get("isLearner")]
            others = [member for member in voters if member["ID"] != answer["header"]["member_id"]]
            unhealthy = [member for member in others if not self._is_healthy(member)]
            return Quorum(list(map(_name_of, voters)), list(map(_name_of, unhealthy)))
        except _UNUSABLE:
            return None

    def risk_of_stopping(self) -> str | None:
        """A member that is not part of a quorum is no loss to it."""
        if self.problem():
            return None
        quorum = self.quorum()
        return quorum.risk if quorum else "etcd did not list its members, so it may be unable to spare this one."

    def _is_healthy(self, member: dict[str, Any]) -> bool:
        return any(not self._problem_of(Endpoint.of_url(url)) for url in member.get("clientURLs", ()))

    def _problem_of(self, endpoint: Endpoint | None) -> str | None:
        try:
            # Unlike /livez, this reads through the quorum.
            answer = json.loads(self._send(endpoint, "GET", "/health"))
            return None if answer["health"] == "true" else f"has no quorum ({answer.get('reason') or 'not healthy'})"
        except _UNUSABLE as error:
            return f"does not answer ({error})"

    def _send(self, endpoint: Endpoint | None, method: str, path: str, body: bytes = b"") -> bytes:
        if not endpoint:
            raise ValueError("it has no https address in --listen-client-urls")
        with closing(endpoint.session(self._layout.credential("apiserver-etcd-client"), self._timeout)) as session:
            return session.request(method, path, {}, body, limit=16 * MIB).body


def _name_of(member: dict[str, Any]) -> str:
    """A member that has never started has no name yet."""
    return str(member.get("name") or member["peerURLs"][0])
