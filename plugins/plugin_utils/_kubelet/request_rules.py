# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the verdicts on a node's requests mean for the node."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from .._model.findings import Finding, found
from .._model.pki import Certificate
from .verdicts import JudgedRequest

_MOST_REFUSED = 3
_APPROVE = "Run the approve_csrs or the repair playbook, which approves that request if it passes."
_UNTIED = "Run the repair playbook, which logs in to the node and approves a request that it saw being made there."


def latest(judged: Sequence[JudgedRequest], kind: str) -> JudgedRequest | None:
    """The request of this kind that the kubelet may be waiting for. Only a client's can come by another's login."""
    live = [each for each in judged if each.request.kind == kind and each.request.has_kubelet_signer]
    live = [each for each in live if not each.is_outdated]
    own = [each for each in live if each.request.made_by_node and each.request.state != "issued"]
    others = [each for each in live if each.request.made_by_node or (kind == "client" and not is_refused(each))]
    return next(reversed(own or others), None)


def is_refused(judged: JudgedRequest) -> bool:
    return judged.verdict == "csr_refused"


def findings(
    judged: Sequence[JudgedRequest], kinds: Sequence[str], held: Mapping[str, Certificate]
) -> Iterator[Finding]:
    """`held` has the good certificates that are known to be on the node."""
    refused = [each for each in judged if is_refused(each) and not (each.is_outdated and each.request.made_by_node)]
    yield from (found("csr_refused", each.reason, **each.describe()) for each in refused[-_MOST_REFUSED:])
    for kind in kinds:
        current = latest(judged, kind)
        if current and current.verdict not in ("issued", "csr_refused"):
            yield from _waiting(current, held.get(kind))


def _waiting(judged: JudgedRequest, held: Certificate | None) -> Iterator[Finding]:
    request, facts = judged.request, judged.describe()
    suffices = held is not None and all(map(held.serves, request.addresses))
    severity = "warning" if suffices else "error"
    if judged.verdict in ("approvable", "undetermined"):
        yield found("csr_pending", judged.reason, severity=severity, advice=_APPROVE, **facts)
    elif held and not request.made_by_node:
        # The node has a good certificate, so it is somebody else who asks in its name.
        yield from [found("csr_refused", judged.reason, **facts)] if judged.verdict == "untied" else ()
    elif judged.verdict == "untied":
        yield found("csr_pending", judged.reason, advice=_UNTIED, **facts)
    else:
        yield found(judged.verdict, judged.reason, severity=severity, **facts)
