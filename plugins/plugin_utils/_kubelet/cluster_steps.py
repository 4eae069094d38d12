# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps `sign` and `approve`, which the delegate takes for a whole batch at once."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._kubernetes.answers import ApprovalOutcome
from ...module_utils._kubernetes.items import NODE_PREFIX
from ...module_utils._node.orders import Order, StepResult
from ...module_utils._node.x509 import to_pem
from .._model.pki import load_certificate
from .._model.steps import Outcome, Run
from .approval import Approvals, Approver, ClusterProblem, Scope
from .cluster import ClusterAnswer
from .request_form import content_violations
from .request_rules import latest
from .requests import Request, read_content
from .vouching import OutsideEvidence


class ClusterResult(StepResult, total=False):
    serving_fingerprint: str | None
    answer: ClusterAnswer


# This is one node's result, or why its step failed. A step raises only what fails every node.
Result = ClusterResult | ClusterProblem

# Hosts take a step together if they agree in these arguments.
_SHARED_ARGUMENTS = {
    "step",
    "access",
    "issue_timeout",
    "kinds",
    "machine_namespace",
    "machine_wait",
}
# A restarted kubelet without a serving certificate has this long to ask for one.
_MUST_ASK_SECONDS = 120
# One that has a certificate may never ask, so the wait for it is short.
_MAY_ASK_SECONDS = 20
_POLL_SECONDS = 1


@dataclass(frozen=True)
class NodeArguments:
    """One node's own arguments of a step, as steps.py sets them."""

    node: str
    # These two come from the node, so they may hold anything.
    request: object = None
    restarted_at: Any = None
    addresses: Sequence[str] | None = None
    serving_certificate: str | None = None
    # This is true if the kubelet has no serving certificate after its restart.
    must_ask: bool = True
    # OutsideEvidence explains these two.
    others: Mapping[str, Sequence[str]] = field(default_factory=dict)
    overruled_until: Mapping[str, float] = field(default_factory=dict)
    # This is what the cluster said of the node when the plan was made.
    answer: ClusterAnswer | None = None

    @property
    def known(self) -> OutsideEvidence:
        certificates = {}
        if self.serving_certificate:
            certificates["serving"] = load_certificate(self.serving_certificate)
        return OutsideEvidence(self.addresses, certificates, self.others, self.overruled_until)

    @property
    def seconds_to_ask(self) -> int:
        return _MUST_ASK_SECONDS if self.must_ask else _MAY_ASK_SECONDS


def take_steps(
    run: Run,
    due: Mapping[str, Sequence[Order]],
) -> Iterator[tuple[str, Outcome]]:
    """A step at the cluster is always followed by one on the node, so each host has one due."""
    groups: dict[str, dict[str, NodeArguments]] = defaultdict(dict)
    for host, (step,) in due.items():
        shared, own = {}, {}
        for name, value in step["arguments"].items():
            if name in _SHARED_ARGUMENTS:
                shared[name] = value
            else:
                own[name] = value
        groups[json.dumps(shared, sort_keys=True)][host] = NodeArguments(**own)

    for key, by_host in groups.items():
        shared = json.loads(key)
        take_step = _STEPS[shared.pop("step")]
        try:
            results = take_step(run, list(by_host.values()), **shared)
        except ClusterProblem as problem:
            results = {arguments.node: problem for arguments in by_host.values()}
        for host, arguments in by_host.items():
            result = results[arguments.node]
            if isinstance(result, ClusterProblem):
                yield host, Outcome(problem=str(result))
            else:
                result["id"] = due[host][0]["id"]
                yield host, Outcome(done=[result])


def sign(
    run: Run,
    batch: Sequence[NodeArguments],
    *,
    access: Mapping[str, object],
    issue_timeout: int,
) -> dict[str, Result]:
    results: dict[str, Result] = {}
    for arguments in batch:
        refusal = _refusal(arguments)
        if refusal:
            results[arguments.node] = ClusterProblem(f"The node's request was not submitted: {refusal}.")
    accepted = [arguments for arguments in batch if arguments.node not in results]
    if not accepted:
        return results
    requests = [str(arguments.request) for arguments in accepted]
    answers = Approver(run, access, Scope({})).submit(requests, issue_timeout=issue_timeout)
    for arguments, answer in zip(accepted, answers, strict=True):
        results[arguments.node] = _sign_result(answer, issue_timeout)
    return results


def _refusal(arguments: NodeArguments) -> str | None:
    """The node wrote the request, so it is checked to be for that node and for nothing more."""
    request = str(arguments.request)
    content = read_content(request.encode() if request.isascii() else b"")
    violations = content_violations(content, "client")
    if violations:
        return "; ".join(how for dummy, how in violations)
    if content.common_names != (NODE_PREFIX + arguments.node,):
        return "it is for another node"
    return None


def _sign_result(answer: ApprovalOutcome, issue_timeout: int) -> Result:
    if answer["outcome"] != "approved" or not answer["item"]:
        return ClusterProblem(answer["message"])
    submitted = Request.of(answer["item"])
    if not submitted.certificate:
        failure = submitted.conditions.get("Failed") or f"no signer answered within {issue_timeout} s"
        return ClusterProblem(f"The request {submitted.name} was not issued: {failure}.")
    return {"changed": True, "certificate": to_pem([submitted.certificate.encoded])}


def approve(
    run: Run,
    batch: Sequence[NodeArguments],
    *,
    access: Mapping[str, object],
    kinds: Sequence[str],
    machine_namespace: str,
    machine_wait: int,
    issue_timeout: int,
) -> dict[str, Result]:
    """A request that does not pass does not fail the repair. The report names it, from `answer`."""
    results: dict[str, Result] = {}
    for arguments in batch:
        if not isinstance(arguments.restarted_at, int | float | None):
            message = "The node did not say when its kubelet was restarted."
            results[arguments.node] = ClusterProblem(message)

    known = {arguments.node: arguments.known for arguments in batch}
    scope = Scope(known, known.keys(), kinds, machine_namespace)
    earlier = None if scope.needs_all_nodes else _earlier_answer(batch)
    approver = Approver(run, access, scope, earlier)
    remaining = [arguments for arguments in batch if arguments.node not in results]
    results.update(_await_requests(approver, remaining))

    approver.narrow_to(known.keys() - results.keys())
    approvals = approver.approve(machine_wait=machine_wait, issue_timeout=issue_timeout)
    for arguments in batch:
        if arguments.node not in results:
            results[arguments.node] = _approve_result(approver, approvals, arguments)
    return results


def _earlier_answer(batch: Sequence[NodeArguments]) -> ClusterAnswer | None:
    """Join the nodes' parts of one answer, so that a large cluster is not listed for each batch."""
    answers = [arguments.answer or ClusterAnswer() for arguments in batch]
    versions = {answer.get("version") for answer in answers}
    if len(versions) > 1 or not answers[0]:
        return None
    requests = []
    for answer in answers:
        requests += answer["requests"]
    return {**answers[0], "requests": requests}


def _await_requests(
    approver: Approver,
    batch: Sequence[NodeArguments],
) -> dict[str, ClusterProblem]:
    """Wait for the restarted kubelets to ask. Return a problem for each that had to and did not."""
    started = time.monotonic()
    restarted = [arguments for arguments in batch if arguments.restarted_at]
    read_problem = None
    approver.read()
    while True:
        silent = [each for each in restarted if not _request_since_restart(approver, each)]
        if all(time.monotonic() >= started + each.seconds_to_ask for each in silent):
            break
        time.sleep(_POLL_SECONDS)
        try:
            approver.read()
            read_problem = None
        except ClusterProblem as problem:
            # The nodes that have asked must not fail because another one is still waited for.
            read_problem = problem
    message = f"The kubelet asked for no serving certificate within {_MUST_ASK_SECONDS} s. Is it running?"
    failed = [each.node for each in silent if each.must_ask]
    return dict.fromkeys(failed, read_problem or ClusterProblem(message))


def _request_since_restart(approver: Approver, arguments: NodeArguments) -> Request | None:
    judged = latest(approver.judged.get(arguments.node, []), "serving")
    if judged and judged.request.created >= (arguments.restarted_at or 0):
        return judged.request
    return None


def _approve_result(approver: Approver, approvals: Approvals, arguments: NodeArguments) -> Result:
    own = approvals.among(approver.judged.get(arguments.node, []))
    problems = approver.problems(own)
    if problems:
        return ClusterProblem(problems[0])
    fingerprint = None
    request = _request_since_restart(approver, arguments)
    if request and request.certificate:
        # After a restart, the cluster's own approver may have been quicker than this one.
        is_from_this_repair = arguments.restarted_at or request.name in own.approved
        if is_from_this_repair:
            fingerprint = request.certificate.fingerprint
    return {
        "changed": bool(own.approved),
        "serving_fingerprint": fingerprint,
        "answer": approver.answer_on(arguments.node),
    }


_STEPS: dict[str, Callable[..., dict[str, Result]]] = {"sign": sign, "approve": approve}
