# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every step of every plan is refused, times out, loses its answer, or is where the run is killed."""

from __future__ import annotations

import itertools

import pytest
from lab.breadth import THOROUGH
from lab.puppet import pki
from lab.puppet.in_memory_run import Run, answer_lost, at_step, killed, refused, timed_out

FACTS = {"pp_role": "web"}
ENROL = ["quarantine", "revoke", "delete", "request", "sign", "fetch", "prove", "swap", "install_trust"]
RENEW = ["quarantine", "delete", "request", "sign", "fetch", "prove", "swap"]
REPLACE_ASIDE = ["quarantine", "set_aside", "request", "sign", "fetch", "prove", "swap", "revoke", "finish"]
RENEW_ASIDE = REPLACE_ASIDE[:-2]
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


def on_ca_host(prepare):
    def prepare_on_ca_host(node):
        node.world.delegate_is_ca_host = True
        return prepare(node)

    prepare_on_ca_host.__name__ = f"{prepare.__name__}_on_ca_host"
    return prepare_on_ca_host


PLANS = {
    **dict.fromkeys((renewal, renewal_with_a_password), RENEW),
    **dict.fromkeys((leaked_key, changed_role, rebuilt_at_a_ca_that_autosigns), ENROL),
    renamed_at_a_ca_that_autosigns: RENAME,
    on_ca_host(renewal): RENEW_ASIDE,
    on_ca_host(changed_role): REPLACE_ASIDE,
}
if THOROUGH:
    PLANS.update({early_renewal: ENROL, rebuilt: ENROL, renamed: RENAME})
    PLANS.update(dict.fromkeys(map(on_ca_host, (early_renewal, leaked_key, rebuilt)), REPLACE_ASIDE))


def cuts():
    """Outside `make thorough`, the faults take turns. A lost answer is also a cut before the next step."""
    faults = (answer_lost, refused, timed_out, killed)
    in_turn = itertools.cycle(faults)
    for prepare, plan in PLANS.items():
        for position, step in enumerate(plan):
            for fault in faults if THOROUGH else [next(in_turn)]:
                yield pytest.param(prepare, position, fault, id=f"{prepare.__name__}-{step}-{fault.__name__}")


@pytest.mark.parametrize(("prepare", "position", "fault"), list(cuts()))
def test_node_keeps_working_the_run_fails_and_one_more_finishes(world, prepare, position, fault):
    node = world.node("web1")
    variables = prepare(node)
    old, worked, plan = world.ca.certificate("web1"), node.works, PLANS[prepare]
    run = Run(world, **variables)
    assert [step["step"] for step in run.entries["web1"]["plan"]] == plan

    run.repair(at_step(position, fault))
    assert run.is_killed or run.failed == {"web1"}
    if fault is refused:
        assert run.entries["web1"]["status"] == ("warning" if node.works else "broken")
    node.wake()

    taken = plan[: position + (fault is answer_lost)]
    is_between = plan is ENROL and "revoke" in taken and "swap" not in taken
    assert node.works or is_between or not worked
    # Once the node has the goal, it needs no variable. After the last step, one would ask for another key.
    assert Run(world, **({} if taken else variables)).repair().failed == set()
    assert node.works
    assert pki.trusted_facts(node.certificate) == FACTS
    assert node.certificate == world.ca.certificate(node.name)
    assert node.certificate.public_key() != old.public_key()
    assert (old.serial_number in world.ca.revoked_serials()) == ("revoke" in plan)
    assert not node.is_unfinished


@pytest.mark.parametrize("fault", [refused, timed_out, answer_lost, killed])
@pytest.mark.parametrize("position", [0, 1], ids=["revoke", "delete"])
def test_retirement_is_finished_by_one_more_run(world, position, fault):
    old = world.ca.issue("gone", pki.new_key())
    run = Run(world, decommission=["gone"]).repair(at_step(position, fault))
    assert run.is_killed or run.failed == {"gone"}
    again = Run(world, decommission=["gone"])
    assert (again.refusal, again.repair().failed) == (None, set())
    assert (world.ca.certificate("gone"), world.ca.revoked_serials()) == (None, {old.serial_number})
