# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The delegate's two steps in the kubelet repairs of a batch. Their arguments come from plan.py."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._kubernetes.items import NODE_PREFIX
from ...module_utils._node.x509 import to_pem
from .._model.pki import load_certificate
from .._model.steps import Run
from .approval import Approvals, Approver, ClusterProblem, Scope
from .request_form import content_breaches
from .request_rules import latest
from .requests import Request, read_content
from .vouching import Known

# A node's result, or why its step failed. A step raises only what fails them all.
Outcome = dict[str, Any] | ClusterProblem

# How long a restarted kubelet may take to ask: if it has no serving certificate, and if it may not need to.
_MUST_ASK_SECONDS, _MAY_ASK_SECONDS = 120, 20
_POLL_SECONDS = 1


@dataclass(frozen=True)
class Order:
    """One node's part. `request` and `restarted_at` are the node's word, and may be anything."""

    node: str
    request: object = None
    restarted_at: Any = None
    addresses: Sequence[str] | None = None
    serving_certificate: str | None = None
    # Whether the kubelet has no serving certificate after its restart.
    must_ask: bool = True
    # These are as in Known.
    others: Mapping[str, Sequence[str]] = field(default_factory=dict)
    settled: Mapping[str, float] = field(default_factory=dict)
    # What the cluster said of the node when the plan was made.
    answer: Mapping[str, Any] | None = None

    @property
    def known(self) -> Known:
        serving = self.serving_certificate
        return Known(
            self.addresses, {"serving": load_certificate(serving)} if serving else {}, self.others, self.settled
        )

    @property
    def patience(self) -> int:
        return _MUST_ASK_SECONDS if self.must_ask else _MAY_ASK_SECONDS


def sign(run: Run, orders: Sequence[Order], *, access: Mapping[str, Any], issue_timeout: int) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] = {order.node: refusal for order in orders if (refusal := _refusal(order))}
    fit = [order for order in orders if order.node not in outcomes]
    if fit:
        requests = [str(order.request) for order in fit]
        answers = Approver(run, access, Scope({})).submit(requests, issue_timeout=issue_timeout)
        outcomes.update({order.node: _signed(each, issue_timeout) for order, each in zip(fit, answers, strict=True)})
    return outcomes


def _refusal(order: Order) -> ClusterProblem | None:
    """The node wrote the request, so it is checked to be for that node and for nothing more."""
    request = str(order.request)
    content = read_content(request.encode() if request.isascii() else b"")
    faults = [how for dummy, how in content_breaches(content, "client")]
    if faults or content.common_names != (NODE_PREFIX + order.node,):
        return ClusterProblem(f"The node's request was not submitted: {'; '.join(faults) or 'it is for another node'}.")
    return None


def _signed(answer: Mapping[str, Any], issue_timeout: int) -> Outcome:
    if answer["outcome"] != "approved":
        return ClusterProblem(answer["message"])
    submitted = Request.of(answer["item"])
    if not submitted.certificate:
        failure = submitted.conditions.get("Failed") or f"no signer answered within {issue_timeout} s"
        return ClusterProblem(f"The request {submitted.name} was not issued: {failure}.")
    return {"changed": True, "certificate": to_pem([submitted.certificate.encoded])}


def approve(
    run: Run,
    orders: Sequence[Order],
    *,
    access: Mapping[str, Any],
    kinds: Sequence[str],
    machine_namespace: str,
    machine_wait: int,
    issue_timeout: int,
) -> dict[str, Outcome]:
    """A request that does not pass is no failure of the repair. The report names it, from `answer`."""
    outcomes: dict[str, Outcome] = {
        order.node: ClusterProblem("The node did not say when its kubelet was restarted.")
        for order in orders
        if not isinstance(order.restarted_at, int | float | None)
    }
    known = {order.node: order.known for order in orders}
    scope = Scope(known, known.keys(), kinds, machine_namespace)
    approver = Approver(run, access, scope, None if scope.needs_all_nodes else _joined(orders))
    outcomes.update(_await_requests(approver, [order for order in orders if order.node not in outcomes]))
    approver.narrow_to(known.keys() - outcomes.keys())
    approvals = approver.approve(machine_wait=machine_wait, issue_timeout=issue_timeout)
    return {order.node: outcomes.get(order.node) or _approved(approver, approvals, order) for order in orders}


def _joined(orders: Sequence[Order]) -> dict[str, Any] | None:
    """The orders' parts of one earlier answer. It spares a large cluster a new listing for each batch."""
    answers = [order.answer or {} for order in orders]
    if len({answer.get("version") for answer in answers}) > 1 or not answers[0]:
        return None
    return {**answers[0], "requests": [item for answer in answers for item in answer["requests"]]}


def _await_requests(approver: Approver, orders: Sequence[Order]) -> dict[str, ClusterProblem]:
    """Gives the nodes that had to ask, and were not seen to."""
    started, unread = time.monotonic(), None
    approver.read()
    while True:
        silent = [order for order in orders if order.restarted_at and not _asked(approver, order)]
        if all(time.monotonic() >= started + order.patience for order in silent):
            break
        time.sleep(_POLL_SECONDS)
        try:
            approver.read()
            unread = None
        except ClusterProblem as problem:
            # The nodes that have asked must not fail for the wait of another.
            unread = problem
    mute = ClusterProblem(f"The kubelet asked for no serving certificate within {_MUST_ASK_SECONDS} s. Is it running?")
    return {order.node: unread or mute for order in silent if order.must_ask}


def _asked(approver: Approver, order: Order) -> Request | None:
    judged = latest(approver.judged.get(order.node, []), "serving")
    return judged.request if judged and judged.request.created >= (order.restarted_at or 0) else None


def _approved(approver: Approver, approvals: Approvals, order: Order) -> Outcome:
    own = approvals.among(approver.judged.get(order.node, []))
    if problems := approver.problems(own):
        return ClusterProblem(problems[0])
    request = _asked(approver, order)
    # After a restart, the cluster's own approver may have been quicker.
    issued = request.certificate if request and (order.restarted_at or request.name in own.approved) else None
    fingerprint = issued and issued.fingerprint
    return {"changed": bool(own.approved), "serving_fingerprint": fingerprint, "answer": approver.answer_on(order.node)}


STEPS: dict[str, Callable[..., dict[str, Outcome]]] = {"sign": sign, "approve": approve}
