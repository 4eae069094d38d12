# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judge the fleet, and put the hosts that are to be repaired into batches."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from ..plugin_utils._ansible import lease
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._fleet.host import HostDiagnosis
from ..plugin_utils._fleet.progress import Progress


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        fleet, holder = self.fleet(), lease.new_holder()
        hosts, errands = {}, []
        for number, batch in enumerate(fleet.batches(map(str, self.task_vars["ansible_play_batch"])), 1):
            by_delegate = defaultdict(list)
            for host in batch:
                verdict = fleet.verdicts[host]
                self.ledger.progress.put(host, _progress(verdict, holder, number).dump())
                by_delegate[verdict.policy.delegate].append(host)
                hosts[host] = {
                    "batch": [number],
                    "agents": sorted({step.agent for step in verdict.steps if step.step != "set_clock"}),
                }
            errands.append([{"delegate": delegate, "hosts": own} for delegate, own in by_delegate.items()])
        return {"hosts": hosts, "errands": errands}


def _progress(verdict: HostDiagnosis, holder: str, batch: int) -> Progress:
    return Progress(
        verdict.steps,
        verdict.is_drastic,
        batch=f"{holder} {batch}",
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
