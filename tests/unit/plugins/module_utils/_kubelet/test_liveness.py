# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the log proves about a kubelet whose Lease cannot be read. Time is simulated."""

from __future__ import annotations

from types import SimpleNamespace

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet import liveness
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import programs

REFUSAL = '"Error updating node status, will retry" err="node \\"web\\" not found"'
STARTED = 1000


@pytest.mark.parametrize(
    ("age", "logged_at", "is_refused"),
    [
        (2, [1], False),
        (2, [1, 3, 11, 21], False),
        (5000, range(3000, 4999, 7), False),
        (2, range(1, 100, 10), True),
        (5000, range(4000, 5100, 10), True),
    ],
    ids=["at its start", "during a slow start", "in an outage that is over", "since its start", "since an outage"],
)
def test_refusal_counts_only_while_the_kubelet_repeats_it(monkeypatch, age, logged_at, is_refused):
    ages = [age]

    def journal(*arguments):
        lines = [f"E0101 {second}.000000 15 file.go:1] {REFUSAL}" for second in logged_at if second <= sum(ages)]
        return programs.Output(True, "\n".join(lines))

    monkeypatch.setattr(programs, "run", journal)
    monkeypatch.setattr(liveness.time, "sleep", ages.append)
    monkeypatch.setattr(liveness, "uptime", lambda: STARTED + sum(ages))
    monkeypatch.setattr(liveness, "process_start", lambda folder: STARTED)
    setup = SimpleNamespace(process="/proc/0", source="layout", config_files=[], config_folder=None)
    process = liveness.examine(setup, None, log_decides=True)
    assert (process["state"], process["last_refusal"]) == ("running", REFUSAL if is_refused else None)
