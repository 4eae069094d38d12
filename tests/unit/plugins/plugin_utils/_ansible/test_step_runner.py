# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What becomes of later batches when a host's first step goes wrong."""

from __future__ import annotations

import secrets

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._ansible.state import State
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._ansible.step_runner import StepRunner
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.progress import Progress
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.steps import Outcome, Step

FIRST = Step("install", "kubelet", "Install the pair", {})


def runner_of(state, host, batch):
    nothing = {"holds": [], "before": {}, "afterwards": [], "held_afterwards": [], "clock_offset": 0}
    progress = Progress(goal="enrol", steps=[FIRST], is_capped=False, is_deferred=False, batch=batch, **nothing)
    progress.carried["kubelet"] = {}
    state.progress.put(host, progress.dump())
    return StepRunner(state, host)


@pytest.mark.parametrize("serial", [False, True])
@pytest.mark.parametrize(
    ("outcome", "stops"),
    [
        pytest.param(None, True, id="the worker died"),
        pytest.param(Outcome(problem="The connection broke.", is_unknown=True), True, id="the connection broke"),
        pytest.param(Outcome(), True, id="the answer is garbled"),
        pytest.param(Outcome(problem="The server is away."), False, id="the step did not begin"),
        pytest.param(Outcome(problem="The disk is full.", hold="rehearsal_failed"), False, id="held"),
        pytest.param(Outcome([{"id": 0}]), False, id="done"),
    ],
)
def test_lost_result_of_a_first_step_stops_the_later_batches_and_not_its_own(outcome, stops, serial):
    state = State(secrets.token_hex(8))
    first = runner_of(state, "first", "1")
    first.begin([FIRST])
    if outcome:
        first.end([FIRST], outcome)
    assert runner_of(state, "beside", "1").next_steps(at_authority=False, dry_run=False)
    if serial:
        state.begin_use()
    later = runner_of(state, "later", "2")
    assert bool(later.next_steps(at_authority=False, dry_run=False)) != stops
    assert [hold.code for hold in later.progress.holds] == ["earlier_batch_failed"] * stops
