# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take one step of a host's plan, if it is due, and note how it ended."""

from __future__ import annotations

import time
from typing import Any

from ..plugin_utils.judgement.host import judge_host
from ..plugin_utils.judgement.progress import Progress
from ..plugin_utils.plan.model import Hold, Step
from ..plugin_utils.running.action import Action


class ActionModule(Action):
    argument_spec = {"step": {"type": "str", "required": True}, "agent": {"type": "str"}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        progress = self.ledger.progress_of(self.host)
        if self._task.check_mode:
            return _predict(progress, arguments["step"], arguments["agent"])
        step = progress.due(arguments["step"], arguments["agent"])
        if not step:
            return {"skipped": True, "msg": "This step is not due."}
        try:
            return self._take(step, progress)
        finally:
            self.ledger.progress.put(self.host, progress.dump())

    def perform(self, step: Step, arguments: dict[str, Any]) -> tuple[dict[str, Any], str | None]:
        return self.try_module(step.module, arguments)

    def _take(self, step: Step, progress: Progress) -> dict[str, Any]:
        failed = self.ledger.notes.get("failed")
        carried = progress.carried[step.agent]
        batch = [carried["holder"], self.variable("_nodecert_batch")]
        if failed and failed["batch"] != batch and not progress.has_begun:
            message = f"The repair of {failed['host']} failed, so this host's was not begun."
            return _hold(progress, Hold("earlier_batch_failed", message))

        on_offer = {**carried, "expected_time": time.time() + progress.clock_offset}
        result, problem = self.perform(step, {**step.arguments, **{key: on_offer[key] for key in step.takes}})
        if step.cleanup:
            return {}
        # Once something has changed, a stop is a failure and no longer a hold.
        if problem and step.step == "quarantine" and result.get("hold") in ("agent_busy", "plan_changed"):
            return _hold(progress, Hold(result["hold"], problem))
        problem = problem or (None if result.get("changed") else step.unchanged_means)
        if not problem:
            carried.update({key: result.get(key) for key in step.gives})
            folder = {"quarantine": str(result["quarantine"])} if result.get("quarantine") else {}
            progress.done.append({**step.describe(), **folder})
            problem = self._still_there(step.cures) if step.cures else None
        if problem:
            progress.failure = f"The step {step.step} failed. {problem}"
            # A node that cannot even begin is no sign of danger for the others.
            if progress.done and not failed:
                self.ledger.notes.put("failed", {"host": self.host, "batch": batch})
            return {"failed": True, "msg": progress.failure}
        return _told(step, changed=bool(result.get("changed")), diff=self._task.diff)

    def _still_there(self, code: str) -> str | None:
        examination = self.examine(self.ledger.examination_of(self.host).variables)
        findings = judge_host(examination, {}).findings
        return next((each.message for each in findings if each.code in (code, "host_unreachable")), None)


def _predict(progress: Progress, name: str, agent: str | None) -> dict[str, Any]:
    step = next((each for each in progress.remaining if each.step == name and agent in (None, each.agent)), None)
    return _told(step, changed=name != "prove", diff=True) if step else {"skipped": True, "msg": "It is not planned."}


def _told(step: Step, *, changed: bool, diff: bool) -> dict[str, Any]:
    return {"changed": changed, "msg": step.message, **({"diff": {"prepared": f"+ {step.message}"}} if diff else {})}


def _hold(progress: Progress, hold: Hold) -> dict[str, Any]:
    progress.holds.append(hold)
    return {"skipped": True, "msg": hold.message}
