# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the verdicts on a node's requests mean for the node."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from .._model.findings import Finding
from .._model.pki import Certificate
from .catalogue import found
from .cluster import ClusterAnswer
from .verdicts import JudgedRequest

_MOST_REFUSED = 3
_APPROVE = "Run the approve_csrs or the repair playbook, which approves that request if it passes."
_UNTIED = "Run the repair playbook, which logs in to the node and approves a request that it saw being made there."


def latest(judged: Sequence[JudgedRequest], kind: str) -> JudgedRequest | None:
    """Return the request of this kind that the kubelet may be waiting for."""
    newest = None
    newest_own_unissued = None
    for candidate in judged:
        request = candidate.request
        is_of_kind = request.kind == kind and request.has_kubelet_signer
        if not is_of_kind or candidate.is_outdated:
            continue
        if request.made_by_node:
            newest = candidate
            if request.state != "issued":
                newest_own_unissued = candidate
        elif kind == "client" and candidate.verdict != "csr_refused":
            # A kubelet asks with another login, its bootstrap token, only for a client certificate.
            newest = candidate
    return newest_own_unissued or newest


def findings(
    judged: Sequence[JudgedRequest],
    kinds: Sequence[str],
    on_node: Mapping[str, Certificate],
) -> Iterator[Finding]:
    """`on_node` has the good certificates that are known to be on the node."""
    refused = [each for each in judged if _is_refusal_to_report(each)]
    for each in refused[-_MOST_REFUSED:]:
        yield found("csr_refused", each.reason, **each.describe())
    for kind in kinds:
        current = latest(judged, kind)
        if current and current.verdict not in ("issued", "csr_refused"):
            yield from _waiting(current, on_node.get(kind))


def denials_not_kept(answer: ClusterAnswer) -> Iterator[Finding]:
    if answer.get("denials_problem"):
        message = f"The denied requests could not be noted for the next job. {answer['denials_problem']}"
        advice = "Apply docs/rbac.yml, or set nodecert_delegate to a host that keeps its files."
        yield found("ca_answer_unusable", message, advice=advice)


def _is_refusal_to_report(judged: JudgedRequest) -> bool:
    node_has_moved_on = judged.is_outdated and judged.request.made_by_node
    return judged.verdict == "csr_refused" and not node_has_moved_on


def _waiting(judged: JudgedRequest, on_node: Certificate | None) -> Iterator[Finding]:
    request, facts = judged.request, judged.describe()
    is_covered = on_node is not None and all(map(on_node.serves, request.addresses))
    severity = "warning" if is_covered else "error"
    if judged.verdict in ("approvable", "undetermined"):
        yield found("csr_pending", judged.reason, severity=severity, advice=_APPROVE, **facts)
    elif on_node and not request.made_by_node:
        # The node has a good certificate, so it is somebody else who asks in its name.
        if judged.verdict == "untied":
            yield found("csr_refused", judged.reason, **facts)
    elif judged.verdict == "untied":
        yield found("csr_pending", judged.reason, advice=_UNTIED, **facts)
    else:
        yield found(judged.verdict, judged.reason, severity=severity, **facts)
