# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""No sequence of goals, accidents and forgotten variables breaks the rules, and known faults do break them."""

from __future__ import annotations

import os

import pytest
from ansible_collections.nodecert.enrolment.plugins.action import plan
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.ca_receipts import Receipts
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._ansible.recorder import Recorder
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model import holds
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet import case, identity
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.goals import rename, retire
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test
from lab.breadth import THOROUGH
from lab.puppet.random_fleet import RandomFleet

SEED = int(os.environ.get("NODECERT_SEED", 1))


def explore(examples):
    options = settings(
        max_examples=examples,
        stateful_step_count=8,
        # Shrinking takes minutes, and a sequence is short as it is.
        phases=[Phase.generate],
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(SEED)(RandomFleet), settings=options)


def test_rules_hold():
    explore(200 if THOROUGH else 20)


def any_host_takes_the_previous_name(patch):
    patch.setattr(rename, "_has_old_key", lambda *arguments: True)
    patch.setattr(identity, "_overwritten", lambda *arguments: [])
    patch.setattr(holds, "duplicate_name", lambda *arguments: [])


def variables_are_not_kept(patch):
    patch.setattr(case, "with_kept_variables", lambda policy, *others: policy)
    patch.setattr(rename, "_without_its_variable", lambda case: None)


def retirement_is_taken_for_our_own_revocation(patch):
    patch.setattr(Receipts, "may_be_retired_since", lambda *arguments: False)
    patch.setattr(retire, "_call_off_repair", lambda *arguments: [])
    patch.setattr(Recorder, "lines_since", lambda *arguments: [])


def retirement_forgets_the_earlier_certificate(patch):
    patch.setattr(retire, "earlier_certificates", lambda *arguments: [])


def working_host_is_retired(patch):
    patch.setattr(retire, "_signs_on_hosts", lambda *arguments: [])


def live_runs_lease_is_taken(patch):
    patch.setattr(plan, "is_dead", lambda holder: True)


@pytest.mark.parametrize(
    "put_back",
    [
        working_host_is_retired,
        retirement_forgets_the_earlier_certificate,
        pytest.param(any_host_takes_the_previous_name, marks=pytest.mark.thorough),
        pytest.param(variables_are_not_kept, marks=pytest.mark.thorough),
        pytest.param(retirement_is_taken_for_our_own_revocation, marks=pytest.mark.thorough),
        pytest.param(live_runs_lease_is_taken, marks=pytest.mark.thorough),
    ],
)
def test_fault_that_is_put_back_is_found(put_back, monkeypatch):
    put_back(monkeypatch)
    with pytest.raises(AssertionError):
        explore(200)
