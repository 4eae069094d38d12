# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The delegate's two steps in a kubelet's repair. Their arguments come from plan/kubelet.py."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...module_utils._kubernetes.items import NODE_PREFIX
from ...module_utils._node.x509 import to_pem
from ..evidence.kubelet.requests import Request, read_content
from ..evidence.pki import load_certificate
from ..rules.kubelet.form import content_breaches
from ..rules.kubelet.requests import latest
from ..rules.kubelet.verdicts import Known
from .kubelet_approval import Approver, ClusterProblem, Run, Scope

# How long a restarted kubelet may take to ask: if it has no serving certificate, and if it may not need to.
_MUST_ASK_SECONDS, _MAY_ASK_SECONDS = 120, 20


def sign(run: Run, *, node: str, access: Mapping[str, Any], request: object, issue_timeout: int) -> dict[str, Any]:
    """The node wrote the request, so it is checked to be for that node and for nothing more."""
    content = read_content(str(request).encode(errors="replace"))
    faults = [how for dummy, how in content_breaches(content, "client")]
    if faults or content.common_names != (NODE_PREFIX + node,):
        raise ClusterProblem(f"The node's request was not submitted: {'; '.join(faults) or 'it is for another node'}.")
    outcome = Approver(run, access, Scope({})).submit(str(request), issue_timeout=issue_timeout)
    submitted = Request.of(outcome["item"])
    if not submitted.certificate:
        failure = submitted.conditions.get("Failed") or f"no signer answered within {issue_timeout} s"
        raise ClusterProblem(outcome["message"] or f"The request {submitted.name} was not issued: {failure}.")
    return {"changed": True, "certificate": to_pem([submitted.certificate.encoded])}


def approve(
    run: Run,
    *,
    node: str,
    access: Mapping[str, Any],
    kinds: Sequence[str],
    addresses: Sequence[str] | None,
    serving_certificate: str | None,
    machine_namespace: str,
    machine_wait: int,
    issue_timeout: int,
    restarted_at: float | None = None,
) -> dict[str, Any]:
    """A request that does not pass is no failure of the repair. The report names it, from `answer`."""
    if not isinstance(restarted_at, int | float | None):
        raise ClusterProblem("The node did not say when its kubelet was restarted.")
    known = Known(addresses, {"serving": load_certificate(serving_certificate)} if serving_certificate else {})
    approver = Approver(run, access, Scope({node: known}, [node], kinds, machine_namespace))

    def asked() -> Request | None:
        judged = latest(approver.judged.get(node, []), "serving")
        return judged.request if judged and judged.request.created >= (restarted_at or 0) else None

    patience = _MAY_ASK_SECONDS if serving_certificate else _MUST_ASK_SECONDS
    deadline = time.monotonic() + (patience if restarted_at else 0)
    approver.read()
    while not asked() and time.monotonic() < deadline:
        time.sleep(1)
        approver.read()
    if restarted_at and not asked() and not serving_certificate:
        raise ClusterProblem(f"The kubelet asked for no serving certificate within {patience} s. Is it running?")
    approvals = approver.approve(machine_wait=machine_wait, issue_timeout=issue_timeout)
    problems = approver.problems(approvals)
    if problems:
        raise ClusterProblem(problems[0])
    request = asked()
    # After a restart, the cluster's own approver may have been quicker.
    issued = request.certificate if request and (restarted_at or request.name in approvals.approved) else None
    fingerprint = issued and issued.fingerprint
    return {"changed": bool(approvals.approved), "serving_fingerprint": fingerprint, "answer": approver.answer}


STEPS: dict[str, Callable[..., dict[str, Any]]] = {"sign": sign, "approve": approve}
