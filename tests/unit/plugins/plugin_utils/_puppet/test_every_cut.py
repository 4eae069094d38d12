# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every step of every plan is refused, times out, loses its answer, or is where the run is killed."""

from __future__ import annotations

import itertools
from contextlib import suppress

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.steps import Outcome
from lab.breadth import THOROUGH
from lab.puppet import pki
from lab.puppet.in_memory_run import Killed, Run

FACTS = {"pp_role": "web"}
ENROL = ["quarantine", "revoke", "delete", "request", "sign", "fetch", "prove", "swap", "install_trust"]
RENEW = ["quarantine", "delete", "request", "sign", "fetch", "prove", "swap"]
RENAME = ["quarantine", "request", "sign", "fetch", "prove", "swap", "revoke", "delete", "finish"]


def renewal(node):
    node.enrol(days=(-900, 20), facts=FACTS)
    return {"renew_within": 30}


def renewal_with_a_password(node):
    node.has_password = True
    return renewal(node)


def early_renewal(node):
    node.enrol(days=(-900, 400), facts=FACTS)
    return {"renew_within": 500}


def leaked_key(node):
    node.enrol(facts=FACTS)
    return {"force_reenrol": True}


def changed_role(node):
    node.enrol(facts={"pp_role": "db"})
    return {"fix_drift": True, "puppet_extensions": FACTS}


def rebuilt(node):
    node.enrol(facts=FACTS)
    node.key_file.unlink()
    node.cert_file.unlink()
    return {}


def rebuilt_at_a_ca_that_autosigns(node):
    node.world.ca.autosign = True
    return rebuilt(node)


def renamed(node):
    node.enrol(facts=FACTS)
    node.rename("new-name")
    return {"previous_name": node.host}


def renamed_at_a_ca_that_autosigns(node):
    node.world.ca.autosign = True
    return renamed(node)


PLANS = {
    **dict.fromkeys((renewal, renewal_with_a_password), RENEW),
    **dict.fromkeys((early_renewal, leaked_key, changed_role, rebuilt, rebuilt_at_a_ca_that_autosigns), ENROL),
    **dict.fromkeys((renamed, renamed_at_a_ca_that_autosigns), RENAME),
}


def refused(take):
    return Outcome(problem="Refused.")


def timed_out(take):
    return None


def answer_lost(take):
    take()


def killed(take):
    raise Killed


def cuts():
    """Three of the faults leave the node and the CA alike, so outside `make thorough` they take turns."""
    alike = itertools.cycle((refused, timed_out, killed))
    for prepare, plan in PLANS.items():
        for position, step in enumerate(plan):
            for fault in (answer_lost, *((refused, timed_out, killed) if THOROUGH else [next(alike)])):
                yield pytest.param(prepare, position, fault, id=f"{prepare.__name__}-{step}-{fault.__name__}")


@pytest.mark.parametrize(("prepare", "position", "fault"), list(cuts()))
def test_node_keeps_working_the_run_fails_and_one_more_finishes(world, prepare, position, fault):
    node = world.node("web1")
    variables = prepare(node)
    old, worked, plan = world.ca.certificate("web1"), node.works, PLANS[prepare]
    run = Run(world, **variables)
    assert [step["step"] for step in run.entries["web1"]["plan"]] == plan

    with suppress(Killed):
        run.repair(lambda host, step, take: fault(take) if step.id == position + 1 else take())
        assert run.failed == {"web1"}
    node.wake()

    taken = plan[: position + (fault is answer_lost)]
    is_between = plan is ENROL and "revoke" in taken and "swap" not in taken
    assert node.works or is_between or not worked
    assert Run(world, **variables).repair().failed == set()
    assert node.works
    assert pki.trusted_facts(node.certificate) == FACTS
    assert node.certificate == world.ca.certificate(node.name)
    assert node.certificate.public_key() != old.public_key()
    assert (old.serial_number in world.ca.revoked_serials()) == (plan is not RENEW)
    assert Run(world).entries["web1"]["status"] == "healthy"


@pytest.mark.parametrize("fault", [refused, timed_out, answer_lost, killed])
@pytest.mark.parametrize("step_name", ["revoke", "delete"])
def test_retirement_is_finished_by_one_more_run(world, step_name, fault):
    old = world.ca.issue("gone", pki.new_key())
    run = Run(world, decommission=["gone"])
    with suppress(Killed):
        run.repair(lambda host, step, take: fault(take) if step.step == step_name else take())
        assert run.failed == {"gone"}
    again = Run(world, decommission=["gone"])
    assert (list(again.fleet.mistakes([])), again.repair().failed) == ([], set())
    assert (world.ca.certificate("gone"), world.ca.revoked_serials()) == (None, {old.serial_number})
