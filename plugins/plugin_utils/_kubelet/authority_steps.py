# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take the steps that a batch's kubelet repairs have due at one cluster."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._model.steps import Outcome, Run
from . import cluster_steps
from .approval import ClusterProblem

# The arguments in which hosts must agree, to be taken together.
_SHARED = ("step", "access", "issue_timeout", "kinds", "machine_namespace", "machine_wait")


def take(run: Run, due: Mapping[str, Sequence[Mapping[str, Any]]]) -> Iterator[tuple[str, Outcome]]:
    """A step at the cluster is always followed by one on the node, so each host has one due."""
    groups: dict[str, dict[str, cluster_steps.Order]] = defaultdict(dict)
    for host, (step,) in due.items():
        shared = {name: value for name, value in step["arguments"].items() if name in _SHARED}
        own = {name: value for name, value in step["arguments"].items() if name not in _SHARED}
        groups[json.dumps(shared, sort_keys=True)][host] = cluster_steps.Order(**own)
    for key, orders in groups.items():
        shared = json.loads(key)
        try:
            results = cluster_steps.STEPS[shared.pop("step")](run, list(orders.values()), **shared)
        except ClusterProblem as problem:
            results = {order.node: problem for order in orders.values()}
        for host, order in orders.items():
            result = results[order.node]
            if isinstance(result, ClusterProblem):
                yield host, Outcome(problem=str(result))
            else:
                yield host, Outcome(done=[{**result, "id": due[host][0]["id"]}])
