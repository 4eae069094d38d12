# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judge the fleet, and put the hosts that are to be repaired into batches."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.judgement.host import Verdict
from ..plugin_utils.judgement.progress import Progress
from ..plugin_utils.running import lease
from ..plugin_utils.running.action import Action


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        fleet, holder = self.fleet(), lease.new_holder()
        hosts = {}
        for number, batch in enumerate(fleet.batches(map(str, self.task_vars["ansible_play_batch"])), 1):
            for host in batch:
                verdict = fleet.verdicts[host]
                self.ledger.progress.put(host, _progress(verdict, holder).dump())
                hosts[host] = {
                    "batch": [number],
                    "agents": sorted({step.agent for step in verdict.steps if step.step != "set_clock"}),
                    "delegate": verdict.policy.delegate,
                }
        return {"hosts": hosts}


def _progress(verdict: Verdict, holder: str) -> Progress:
    return Progress(
        verdict.steps,
        verdict.is_drastic,
        new_keys=[each.agent for each in verdict.assessments if each.changes_key],
        clock_offset=verdict.controller_offset.seconds if verdict.controller_offset else 0,
        carried={
            each.agent: {
                "holder": holder,
                "supersedes": each.lease_holder if lease.is_dead(each.lease_holder) else None,
            }
            for each in verdict.assessments
        },
    )
