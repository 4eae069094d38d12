# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a cluster, judge its requests on the controller, and approve those that pass."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, cast

from ...module_utils._kubernetes.answers import ApprovalOutcome
from ...module_utils._kubernetes.options import MACHINE_NAMESPACE
from .._model.holds import failed_call
from .._model.steps import Hold, Run
from .cluster import Cluster, ClusterAnswer
from .evidence import KINDS
from .verdicts import JudgedRequest, judge_node
from .vouching import OutsideEvidence

_ANSIBLE_FIELDS = ("changed", "failed", "warnings", "deprecations")
_POLL_SECONDS = 2
_RETRIES_ON_CONFLICT = 3
# For more nodes than this, filtering the list on the delegate costs more than it saves.
_MOST_NODES_TO_FILTER = 100


class ClusterProblem(Exception):
    """The cluster could not be read or changed."""

    def __init__(self, message: str, *, lacks_access: bool = False) -> None:
        super().__init__(message)
        self.lacks_access = lacks_access


@dataclass(frozen=True)
class Scope:
    """Whose requests are judged, and what vouches for them."""

    known: Mapping[str, OutsideEvidence]
    # None stands for every node.
    nodes: Collection[str] | None = None
    kinds: Collection[str] = KINDS
    machine_namespace: str = MACHINE_NAMESPACE
    # This applies to every node that `known` does not have.
    unlisted: OutsideEvidence = field(default_factory=OutsideEvidence)

    @property
    def needs_all_nodes(self) -> bool:
        return any(each.needs_all_nodes for each in (*self.known.values(), self.unlisted))


@dataclass
class Approvals:
    """What became of the requests that passed, by the request's name."""

    # Each has its verdict from before the approval. In check mode, these would be approved.
    approved: dict[str, JudgedRequest] = field(default_factory=dict)
    # Each says why the request could not be approved.
    errors: dict[str, Hold] = field(default_factory=dict)

    def among(self, requests: Iterable[JudgedRequest]) -> Approvals:
        subset = Approvals()
        for judged in requests:
            name = judged.request.name
            if name in self.approved:
                subset.approved[name] = self.approved[name]
            if name in self.errors:
                subset.errors[name] = self.errors[name]
        return subset


class Approver:
    def __init__(
        self,
        run: Run,
        access: Mapping[str, object],
        scope: Scope,
        earlier: ClusterAnswer | None = None,
    ) -> None:
        """With an `earlier` answer about the scope's nodes, only the changes since are read."""
        self._run = run
        self._access = access
        self._scope = scope
        self.answer = earlier.copy() if earlier else ClusterAnswer()
        # These are each node's requests, as of the last reading and the approvals since.
        self.judged: dict[str | None, list[JudgedRequest]] = {}

    @property
    def requests(self) -> list[JudgedRequest]:
        requests = []
        for of_node in self.judged.values():
            requests += of_node
        return requests

    def read(self) -> None:
        asked = time.time()
        result = self._call(
            "kubernetes_cluster_info",
            machine_namespace=self._scope.machine_namespace,
            nodes=self._node_filter(),
            list_nodes=self._scope.needs_all_nodes,
            since=self.answer.get("version"),
        )
        read = cast(ClusterAnswer, {name: result[name] for name in result.keys() - _ANSIBLE_FIELDS})
        self.answer.update({**read, "asked": asked, "answered": time.time()})
        self._judge()

    def narrow_to(self, nodes: Collection[str]) -> None:
        self._scope = replace(self._scope, nodes=nodes)
        self._judge()

    def answer_on(self, node: str) -> ClusterAnswer:
        """Return the last reading, without the other nodes."""
        return self._cluster.answer_on(node)

    def approve(
        self,
        *,
        machine_wait: float,
        issue_timeout: int,
        dry_run: bool = False,
    ) -> Approvals:
        """Approve what passed at the last reading. A request that changed is judged again."""
        approvals = Approvals()
        deadline = time.monotonic() + machine_wait
        conflicts = Counter[str]()
        while True:
            must_retry = False
            for name, message in self._approve_once(approvals, issue_timeout, dry_run).items():
                conflicts[name] += 1
                if conflicts[name] > _RETRIES_ON_CONFLICT:
                    approvals.errors[name] = Hold("plan_changed", message)
                else:
                    must_retry = True
            if not must_retry:
                awaits_machine = any(each.verdict == "csr_unknown_address" for each in self.requests)
                seconds_left = deadline - time.monotonic()
                if not awaits_machine or seconds_left <= 0:
                    return approvals
                time.sleep(min(_POLL_SECONDS, seconds_left))
            # What was approved must reach the report, even if the cluster is gone by now.
            with suppress(ClusterProblem):
                self.read()

    def problems(self, approvals: Approvals, *, awaited: bool = True) -> list[str]:
        """Say why passing requests have no certificate. Unless `awaited`, none is due yet."""
        problems = [hold.message for hold in approvals.errors.values()]
        if awaited:
            for judged in self.requests:
                if judged.request.name in approvals.approved and judged.verdict == "csr_not_issued":
                    problems.append(judged.reason)
        return list(dict.fromkeys(problems))

    def submit(self, requests: Sequence[str], *, issue_timeout: int) -> list[ApprovalOutcome]:
        """Submit and approve client requests that the caller has tied to their nodes."""
        result = self._call("kubernetes_csr_step", submit=requests, issue_timeout=issue_timeout)
        return result["outcomes"]

    def _node_filter(self) -> list[str] | None:
        """Return the nodes to which the delegate may cut its answer down, or None for all."""
        nodes = self._scope.nodes
        if not nodes or self._scope.needs_all_nodes:
            return None
        # Requests that name no node cannot be asked for by name.
        if not all(nodes) or len(nodes) > _MOST_NODES_TO_FILTER:
            return None
        return list(nodes)

    def _due(self, approvals: Approvals) -> dict[str, JudgedRequest]:
        tried = approvals.approved.keys() | approvals.errors.keys()
        due = {}
        for judged in self.requests:
            passes = judged.verdict == "approvable" and judged.request.kind in self._scope.kinds
            if passes and judged.request.name not in tried:
                due[judged.request.name] = judged
        return due

    def _approve_once(
        self,
        approvals: Approvals,
        issue_timeout: int,
        dry_run: bool,
    ) -> dict[str, str]:
        """Return the server's message for each request that has changed since it was judged."""
        due = self._due(approvals)
        if not due:
            return {}
        items = [judged.request.item for judged in due.values()]
        try:
            result = self._call("kubernetes_csr_step", approve=items, issue_timeout=issue_timeout)
        except ClusterProblem as problem:
            hold = failed_call(str(problem), lacks_access=problem.lacks_access)
            approvals.errors.update(dict.fromkeys(due, hold))
            return {}
        outcomes: list[ApprovalOutcome] = result["outcomes"]
        approved_items = {}
        stale = {}
        for entry in outcomes:
            name = str(entry["name"])
            if entry["outcome"] == "approved":
                approvals.approved[name] = due[name]
                approved_items[name] = entry["item"]
            elif entry["outcome"] == "error":
                approvals.errors[name] = failed_call(entry["message"], lacks_access=entry.get("lacks_access", False))
            elif entry["outcome"] == "stale":
                stale[name] = entry["message"]
        if not dry_run:
            self.answer["changes"] = {**self.answer["changes"], **approved_items}
            self._judge()
        return stale

    def _judge(self) -> None:
        scope = self._scope
        self._cluster = Cluster(self.answer, controller_time=self.answer["answered"])
        self.judged = {}
        for node in self._cluster.requests:
            if scope.nodes is None or node in scope.nodes:
                known = scope.known.get(node or "", scope.unlisted)
                self.judged[node] = judge_node(self._cluster, node, known)

    def _call(self, module: str, **options: object) -> dict[str, Any]:
        result, problem = self._run(module, {**self._access, **options})
        if problem:
            raise ClusterProblem(problem, lacks_access=result.get("lacks_access", False))
        return result
