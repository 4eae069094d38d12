# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Walk an imported workflow as AWX does: slices, approvals, and artifacts handed from job to job."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..playbooks import Hosts
from .api import Item
from .jobs import Job, Launcher, survey_answers


def run_workflow(
    launcher: Launcher,
    workflow: Item,
    hosts: Hosts,
    *,
    answers: Mapping[str, Any] | None = None,
    variables: Mapping[str, Any] | None = None,
    limit: str | None = None,
    approve: Callable[[], object] = lambda: None,
) -> dict[str, list[Job]]:
    """The jobs of each node that ran. The nodes must form a chain. `approve` runs while the approval waits."""
    api = launcher.api
    node: Item | None = api.find("workflow_job_template_nodes", workflow_job_template=workflow["id"])[0]
    jobs: dict[str, list[Job]] = {}
    artifacts: dict[str, Any] = {}
    while node:
        template, ran = api.get(node["unified_job_template"]), []
        if template["type"] == "workflow_approval_template":
            approve()
        else:
            inherited = {**node.get("extra_data", {}), **artifacts, **survey_answers(workflow, answers or {})}
            inherited.update(variables or {})
            names, count = sorted(hosts), template["job_slice_count"]
            for part in filter(None, (names[first::count] for first in range(count))):
                own = {name: hosts[name] for name in part}
                passed = limit if workflow.get("ask_limit_on_launch") else None
                ran.append(launcher.launch(template, own, inherited=inherited, limit=passed))
        for job in ran:
            artifacts.update(job.artifacts)
        jobs[node["identifier"]] = ran
        outcome = "success" if all(job.succeeded for job in ran) else "failure"
        node = next(map(api.get, [*node.get(f"{outcome}_nodes", []), *node.get("always_nodes", [])]), None)
    return jobs
