# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a cluster, judge its requests on the controller, and approve those that pass."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._kubernetes.options import MACHINE_NAMESPACE
from .._model.steps import Run
from .cluster import Cluster
from .evidence import KINDS
from .verdicts import JudgedRequest, judge_node
from .vouching import Known

_OF_ANSIBLE = ("changed", "failed", "warnings", "deprecations")
_POLL_SECONDS = 2
_RETRIES_ON_CONFLICT = 3
# For more nodes than this, sieving the list on the delegate costs more than it saves.
_MOST_NODES_TO_SIEVE = 100


class ClusterProblem(Exception):
    """The cluster could not be read or changed."""


@dataclass(frozen=True)
class Scope:
    """Whose requests are judged, and what vouches for them."""

    known: Mapping[str, Known]
    # None is every node.
    nodes: Collection[str] | None = None
    kinds: Collection[str] = KINDS
    machine_namespace: str = MACHINE_NAMESPACE
    # What holds for a node that `known` does not have.
    unlisted: Known = field(default_factory=Known)

    @property
    def needs_all_nodes(self) -> bool:
        return any(each.needs_all_nodes for each in (*self.known.values(), self.unlisted))


@dataclass
class Approvals:
    # Those approved, or under check mode those that would be, as they were judged before.
    approved: dict[str, JudgedRequest] = field(default_factory=dict)
    # By request, why it could not be approved.
    errors: dict[str, str] = field(default_factory=dict)

    def among(self, requests: Iterable[JudgedRequest]) -> Approvals:
        names = [each.request.name for each in requests]
        approved = {name: self.approved[name] for name in names if name in self.approved}
        return Approvals(approved, {name: self.errors[name] for name in names if name in self.errors})


class Approver:
    def __init__(
        self, run: Run, access: Mapping[str, Any], scope: Scope, earlier: Mapping[str, Any] | None = None
    ) -> None:
        """With an `earlier` answer about the scope's nodes, only the changes since are read."""
        self._run, self._access, self._scope = run, access, scope
        self.answer: dict[str, Any] = dict(earlier or {})
        # By node, as of the last reading and the approvals since.
        self.judged: dict[str | None, list[JudgedRequest]] = {}

    @property
    def requests(self) -> list[JudgedRequest]:
        return [each for listed in self.judged.values() for each in listed]

    def read(self) -> None:
        nodes, asked = self._scope.nodes, time.time()
        few = list(nodes) if nodes and all(nodes) and len(nodes) <= _MOST_NODES_TO_SIEVE else None
        result = self._call(
            "kubernetes_cluster_info",
            machine_namespace=self._scope.machine_namespace,
            nodes=None if self._scope.needs_all_nodes else few,
            list_nodes=self._scope.needs_all_nodes,
            since=self.answer.get("version"),
        )
        self.answer.update({name: result[name] for name in result.keys() - _OF_ANSIBLE})
        self.answer.update(asked=asked, answered=time.time())
        self._judge()

    def narrow_to(self, nodes: Collection[str]) -> None:
        self._scope = replace(self._scope, nodes=nodes)
        self._judge()

    def answer_on(self, node: str) -> dict[str, Any]:
        """The last reading, without the other nodes."""
        return self._cluster.answer_on(node)

    def approve(self, *, machine_wait: float, issue_timeout: int, dry_run: bool = False) -> Approvals:
        """Start from the last reading. Nothing is approved without having been judged in that very version."""
        approvals, deadline, conflicts = Approvals(), time.monotonic() + machine_wait, Counter[str]()
        while True:
            stale = self._approve_once(approvals, issue_timeout, dry_run)
            waiting = any(each.verdict == "csr_unknown_address" for each in self.requests)
            conflicts.update(stale.keys())
            given_up = {name: why for name, why in stale.items() if conflicts[name] > _RETRIES_ON_CONFLICT}
            approvals.errors.update(given_up)
            if stale == given_up:
                if not waiting or time.monotonic() >= deadline:
                    return approvals
                time.sleep(max(min(_POLL_SECONDS, deadline - time.monotonic()), 0))
            # What was approved must reach the report, even if the cluster is gone by now.
            with suppress(ClusterProblem):
                self.read()

    def problems(self, approvals: Approvals, *, awaited: bool = True) -> list[str]:
        """Why requests that passed have no certificate. Without `awaited`, the signer was given no time."""
        ours = [each for each in self.requests if each.request.name in approvals.approved]
        unissued = [each.reason for each in ours if awaited and each.verdict == "csr_not_issued"]
        return list(dict.fromkeys([*approvals.errors.values(), *unissued]))

    def submit(self, requests: Sequence[str], *, issue_timeout: int) -> list[dict[str, Any]]:
        """Submit and approve client requests that the caller has tied to their nodes. Gives an outcome for each."""
        return self._call("kubernetes_csr_step", submit=requests, issue_timeout=issue_timeout)["outcomes"]

    def _approve_once(self, approvals: Approvals, issue_timeout: int, dry_run: bool) -> dict[str, str]:
        """Gives the requests that changed between their judgement and their approval."""
        tried = approvals.approved.keys() | approvals.errors.keys()
        due = {
            each.request.name: each
            for each in self.requests
            if each.verdict == "approvable"
            and each.request.kind in self._scope.kinds
            and each.request.name not in tried
        }
        if not due:
            return {}
        items = [each.request.item for each in due.values()]
        try:
            outcomes = self._call("kubernetes_csr_step", approve=items, issue_timeout=issue_timeout)["outcomes"]
        except ClusterProblem as problem:
            approvals.errors.update(dict.fromkeys(due, str(problem)))
            return {}
        approved = {each["name"]: each["item"] for each in outcomes if each["outcome"] == "approved"}
        approvals.approved.update({name: due[name] for name in approved})
        approvals.errors.update({each["name"]: each["message"] for each in outcomes if each["outcome"] == "error"})
        if not dry_run:
            self.answer["changes"] = {**self.answer["changes"], **approved}
            self._judge()
        return {each["name"]: each["message"] for each in outcomes if each["outcome"] == "stale"}

    def _judge(self) -> None:
        cluster, scope = Cluster(self.answer, controller_time=self.answer["answered"]), self._scope
        self._cluster = cluster
        nodes = [node for node in cluster.requests if scope.nodes is None or node in scope.nodes]
        self.judged = {node: judge_node(cluster, node, scope.known.get(node or "", scope.unlisted)) for node in nodes}

    def _call(self, module: str, **options: Any) -> dict[str, Any]:
        result, problem = self._run(module, {**self._access, **options})
        if problem:
            raise ClusterProblem(problem)
        return result
