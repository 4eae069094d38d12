# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a cluster holds about its kubelets, by node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._model.pki import Certificate, issuers_of, load_certificates
from .requests import Request


def chain_of(
    leaf: Certificate | None, trusted: Sequence[Certificate], links: Sequence[Certificate] = ()
) -> tuple[Certificate, ...]:
    """Empty unless the leaf verifies as in Go, which trusts every certificate of a bundle, root or not."""
    return (leaf and issuers_of(leaf, trusted, links, needs_root=False)) or ()


class Records:
    """The requests, as a node can read them. `now` is the API server's time."""

    # None where Machines could not be asked for at all.
    machines: Mapping[str, Any] | None = None
    verified = True

    def __init__(self, items: Iterable[Mapping[str, Any]], *, trusted: Sequence[Certificate], now: float) -> None:
        self.trusted, self.now = trusted, now
        self._machines: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
        # Oldest first. Those that name no node are under None.
        self.requests: dict[str | None, list[Request]] = {}
        for request in sorted(map(Request.of, items), key=lambda each: each.age_order):
            if request.concerns_kubelet:
                self.requests.setdefault(request.node, []).append(request)

    def machines_of(self, node: str) -> list[Mapping[str, Any]]:
        return self._machines.get(node, [])


class Cluster(Records):
    """The answer of kubernetes_cluster_info: what the delegate read with the operator's credential."""

    def __init__(self, answer: Mapping[str, Any], *, controller_time: float) -> None:
        self.server: str = answer["server"]
        self.verified = answer["verified"]
        self.bundle = load_certificates(answer["bundle"])
        self.missing_permissions: Mapping[str, Sequence[str]] = answer["missing_permissions"]
        trusted = self.bundle + load_certificates(answer["published_bundle"])
        # The header is rounded down.
        now = answer["time"]["date"] + 1 if answer["time"] else controller_time
        super().__init__(answer["requests"], trusted=trusted, now=now)
        self.reading = {name: answer.get(name) for name in ("time", "answered")}
        self.machines = answer["machines"]
        for machine in answer["machines"]["items"]:
            self._machines[machine["node"]].append(machine)
