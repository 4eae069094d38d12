# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Put on record each kubelet request that is approved, by whichever playbook or module."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...module_utils._node.x509 import to_pem
from .._kubelet.requests import Request
from .._model.changes import change
from .._model.pki import Certificate
from .._model.steps import Run
from .._report.record import Line, LineOutcome
from .recorder import Recorder, RecordError, ended

_OUTCOMES: dict[str, LineOutcome] = {"approved": "done", "stale": "not_made"}


class Owner(NamedTuple):
    """What the run knows of a node."""

    host: str | None = None
    goal: str | None = None
    serving_certificate: Certificate | None = None


def recording_approvals(run: Run, recorder: Recorder, owners: Mapping[str, Owner], *, may_refuse: bool = True) -> Run:
    """Which requests pass is known only at the call that approves them, so that call is wrapped.

    With `may_refuse`, nothing is approved that cannot be put on record.
    """

    def recorded_run(module: str, options: Mapping[str, Any]) -> tuple[dict[str, Any], str | None]:
        if module != "kubernetes_csr_step" or not options.get("approve"):
            return run(module, options)
        lines = [_begun(recorder, Request.of(item), owners) for item in options["approve"]]
        try:
            (recorder.begin if may_refuse else recorder.note)(lines)
        except RecordError as error:
            return {}, f"Nothing was approved, since it would not be on record. {error}"
        result, problem = run(module, options)
        if problem:
            recorder.note([ended(line, "unknown", problem=problem) for line in lines])
        else:
            recorder.note([_ended(*pair) for pair in zip(lines, result["outcomes"], strict=True)])
        return result, problem

    return recorded_run


def _begun(recorder: Recorder, request: Request, owners: Mapping[str, Owner]) -> Line:
    owner = owners.get(str(request.node), Owner())
    old = owner.serving_certificate if request.kind == "serving" else None
    approval = change("approve", request.node, old=old, request=request.name, usage=request.kind)
    key = request.content.key_sha256
    return recorder.line(approval, host=owner.host, agent="kubelet", goal=owner.goal, new_key=key)


def _ended(line: Line, answer: Mapping[str, Any]) -> Line:
    outcome = _OUTCOMES.get(answer["outcome"])
    if not outcome:
        return ended(line, "failed", problem=answer["message"])
    issued = Request.of(answer["item"]).certificate if outcome == "done" else None
    return ended(line, outcome, certificate=issued and to_pem([issued.encoded]))
