# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which goal a kubelet gets, on recorded evidence with one thing changed."""

from __future__ import annotations

import json

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.host import Probe, authority_id, diagnose_host
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.steps import has_effect
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.document import host_entry
from lab.kubernetes.faults import RECIPES
from lab.recordings import FOLDER, WITHOUT_EVIDENCE

RECORDED = [name for name in RECIPES if name not in WITHOUT_EVIDENCE]


def diagnose(name, *, variables=None, renews_authority=False, **changes):
    """A mapping among `changes` is merged into that part of the evidence. Anything else replaces it."""
    recording = json.loads((FOLDER / "kubelet" / f"{name}.json").read_text())
    fields = recording["probes"][0]
    evidence = fields["evidence"]["kubelet"]
    for part, value in changes.items():
        evidence[part] = {**(evidence[part] or {}), **value} if isinstance(value, dict) else value
    if variables is not None:
        fields["variables"].update(variables)
    probe = Probe(ansible_host=None, renews_authority=renews_authority, **fields)
    answers = {authority_id("kubelet", probe.policy): recording["answer"]} if recording["answer"] else {}
    return diagnose_host(probe, answers)


def steps(diagnosis):
    return [step.step for step in diagnosis.steps if not step.cleanup]


def codes(diagnosis):
    return [each.code for each in diagnosis.findings if each.severity != "info"]


def arguments(diagnosis, name):
    return next(step.arguments for step in diagnosis.steps if step.step == name)


@pytest.mark.parametrize(
    ("name", "goal"),
    [
        ("healthy", None),
        ("trusts-other-ca", "trust"),
        ("ca-replaced", "enrol"),
        ("expired", "enrol"),
        ("rotation-off-and-due", "renew"),
        ("key-has-leaked", "reissue"),
        ("stopped-on-purpose", None),
    ],
)
def test_each_case_has_its_goal(name, goal):
    assert diagnose(name).goal == goal


@pytest.mark.parametrize("name", RECORDED)
def test_working_kubelet_keeps_its_key_unless_asked(name):
    diagnosis = diagnose(name, variables={"force_reenrol": False, "renew_within": 0})
    assert not (diagnosis.agents[0].works and has_effect(diagnosis.steps, "changes_key"))


@pytest.mark.parametrize("name", ["expired", "key-has-leaked", "trusts-other-ca"])
def test_no_other_goal_applies_under_renew_authority(name):
    assert steps(diagnose(name, renews_authority=True)) == []


@pytest.mark.parametrize("is_forced", [False, True])
def test_renamed_host_whose_node_cannot_be_read_is_not_enrolled_on_a_guess(is_forced):
    unread = {"node": None, "process": {"reports": False}, "login_problem": {"is_kubelets": False, "text": "timeout"}}
    assert steps(diagnose("host-renamed-while-running", variables={"force_reenrol": is_forced}, **unread)) == []


def test_kubelet_that_its_cloud_names_is_enrolled_under_that_name():
    diagnosis = diagnose("expired", config={"hostname": "ip-10-0-0-1", "is_named_from_outside": True})
    assert (arguments(diagnosis, "sign")["node"], diagnosis.holds) == ("expired", [])


@pytest.mark.parametrize(
    ("changes", "is_replaced"),
    [({}, True), ({"client_ca_is_shared": True}, False), ({"config": {"control_plane": True}}, False)],
)
def test_only_a_workers_client_ca_follows_the_bundle(changes, is_replaced):
    assert arguments(diagnose("ca-replaced", **changes), "install")["replace_client_ca"] is is_replaced


@pytest.mark.parametrize(("version", "asks"), [("v1.30.14-eks-1", True), ("v1.31.0", False), ("", False)])
def test_kubelet_before_1_31_asks_with_host_names_alone(version, asks):
    diagnosis = diagnose("cloud-controller-is-missing", node={"version": version, "addresses": ["web"]})
    assert ("node_has_no_address" not in codes(diagnosis)) is asks


@pytest.mark.parametrize(("name", "goal"), [("key-has-leaked", "reissue"), ("rotation-off-and-due", "renew")])
def test_staged_goal_replaces_only_what_is_still_there(name, goal):
    first = diagnose(name)
    staged, plain = arguments(first, "quarantine")["goal"], {"force_reenrol": False, "renew_within": 0}
    before_swap = diagnose(name, variables=plain, quarantine={"unfinished": "/q", "goals": [staged]})
    assert (before_swap.goal, steps(before_swap), before_swap.holds) == (goal, steps(first), [])
    before_swap.is_capped = first.is_capped = True
    assert ("resumes" in host_entry(first), "resumes" in host_entry(before_swap)) == (False, True)
    replaced = {"unfinished": "/q", "goals": [{**staged, "replaces": ["an earlier fingerprint"]}]}
    after_swap = diagnose(name, variables=plain, quarantine=replaced)
    assert (after_swap.goal, steps(after_swap)) == (goal, ["quarantine", "restart", "prove"])


def test_quarantine_of_a_release_without_goals_is_finished_by_a_restart():
    assert steps(diagnose("healthy", quarantine={"unfinished": "/q"})) == ["quarantine", "restart", "prove"]


def test_approval_of_a_reissue_covers_what_format_1_did():
    assert list(diagnose("key-has-leaked").agents[0].plan.approval.details) == ["reissue"]
    assert list(diagnose("expired", variables={"force_reenrol": True}).agents[0].plan.approval.details) == []
