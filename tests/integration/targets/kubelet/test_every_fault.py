# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every recipe on a node of its own, diagnosed and repaired in the same runs. The real kubelet is the judge."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from lab.breadth import sample
from lab.kubernetes import faults
from lab.kubernetes.cluster import REQUESTS
from lab.kubernetes.nodes import CLIENT_LINK, SERVING_LINK, running_fleet
from lab.processes import LabError, wait_until
from lab.reports import validate

NAMED_BELOW = ("clock-behind", "link-became-a-file", "expired", "key-has-leaked", "serves-its-file-and-may-ask")
NAMED_BELOW += ("drop-ins-mend-the-configuration", "logs-in-by-exec-plugin", "control-plane-certificates-end")
NAMED_BELOW += ("client-ca-is-elsewhere", "bootstrap-user-may-not-ask")
NAMED_BELOW += ("host-renamed-while-running", "stopped-on-purpose", "empty-pair-also-serves", "folder-above-is-a-link")
# The unit tests replay the evidence of every recipe, so `make test` tries each list of steps and each hold once.
RECIPES = sample(faults.RECIPES, lambda each: (tuple(each.steps) or each.status, each.hold), NAMED_BELOW)
each_recipe = pytest.mark.parametrize("name", RECIPES)


def requests_of(cluster):
    return {item["metadata"]["name"]: item for item in cluster.call("GET", REQUESTS)["items"]}


def ask_kubelet(node, recipe):
    try:
        node.await_registered()
        if recipe.serving_requests:
            node.await_served()
        wait_until(node.served_certificate, what="its serving certificate")
        assert node.served_certificate().not_valid_after_utc > datetime.now(UTC)
    except LabError as error:
        return str(error)
    return "works"


@pytest.fixture(scope="module")
def story(control_plane, tmp_path_factory):
    control_plane.forget()
    with running_fleet(control_plane, tmp_path_factory.mktemp("fleet")) as fleet:
        for name in RECIPES:
            faults.break_and_start(fleet, name)

        control_plane.ask_as_node("outsider", "outsider")

        def state():
            return {name: (node.files(), node.starts) for name, node in fleet.nodes.items()}

        told = SimpleNamespace(fleet=fleet, before=state(), requests=requests_of(control_plane))
        uncapped = {"variables": {"nodecert_max_reenrol": len(RECIPES), "nodecert_batch": len(RECIPES)}}
        told.old_pairs = [fleet.nodes["key-has-leaked"].read(link) for link in (CLIENT_LINK, SERVING_LINK)]
        told.diagnosis = fleet.run("diagnose", "-vvv", **uncapped)
        told.after_diagnosis, told.requests_after_diagnosis = state(), requests_of(control_plane)
        told.runs = {name: node.runs for name, node in fleet.nodes.items()}
        told.repair = fleet.run("repair", "-vvv", **uncapped)
        told.after_repair = state()
        told.verdicts = {
            name: ask_kubelet(fleet.nodes[name], recipe) for name, recipe in RECIPES.items() if recipe.steps
        }
        del fleet.nodes["key-has-leaked"].variables["nodecert_force_reenrol"]
        told.second = fleet.run("repair", **uncapped)
        told.after_second = state()
        yield told


@each_recipe
def test_diagnosis_names_the_fault_and_the_plan(story, name):
    recipe, outcome = RECIPES[name], story.diagnosis
    entry = outcome.report["hosts"][name]
    # With files that cannot be read, there is no further verdict.
    is_down = not story.runs[name] and not {"files_unreadable", "config_invalid"} & set(recipe.findings)
    # A kubelet that cannot register exits after a few minutes, which a large fleet takes to start.
    has_given_up = not story.runs[name] and "Failed to initialize CSINode" in str(entry["findings"])
    expected = {*recipe.findings, *["kubelet_down"] * (is_down or has_given_up)}
    assert set(outcome.codes(name)) - {"clock_not_synced"} == expected, entry["findings"]
    assert recipe.explains in " ".join(each["message"] for each in entry["findings"])
    assert entry["status"] == recipe.status
    assert outcome.holds(name) == ([recipe.hold] if recipe.hold else [])
    assert recipe.hold or outcome.steps(name, "plan") == list(recipe.steps)


@each_recipe
def test_repair_cures_it_or_leaves_the_node_alone(story, name):
    recipe, node, entry = RECIPES[name], story.fleet.nodes[name], story.repair.report["hosts"][name]
    assert story.repair.steps(name) == list(recipe.steps), entry
    if not recipe.steps:
        assert story.after_repair[name] == story.before[name]
        return
    assert entry["status"] == "healthy", entry["findings"]
    assert story.verdicts[name] == "works"
    assert node.path(CLIENT_LINK).is_symlink()


def test_leaked_keys_are_replaced_and_the_report_says_that_the_old_one_stays_valid(story):
    node = story.fleet.nodes["key-has-leaked"]
    keys = [
        pair.partition("PRIVATE KEY")[2] for pair in (*story.old_pairs, node.read(CLIENT_LINK), node.read(SERVING_LINK))
    ]
    assert len(set(keys)) == 4
    assert "old_key_still_valid" in story.repair.codes(node.name, "info")


def test_kubelet_that_has_exited_is_quoted(story):
    [finding] = [
        each for each in story.diagnosis.report["hosts"]["expired"]["findings"] if each["code"] == "kubelet_down"
    ]
    assert faults.NO_BOOTSTRAP in finding["message"]


def test_ends_of_the_control_planes_certificates_are_in_the_report(story):
    [identity] = story.diagnosis.report["hosts"]["control-plane-certificates-end"]["identities"]
    assert len([each for each in identity["expiries"] if each["kind"] == "control_plane"]) == 2


def test_diagnosis_changes_nothing(story):
    assert story.after_diagnosis == story.before
    assert story.requests_after_diagnosis == story.requests


def test_request_of_a_node_outside_the_inventory_is_named_and_left_alone(story, control_plane):
    [finding] = story.diagnosis.report["fleet"]
    assert (finding["code"], finding["evidence"]["names"]) == ("foreign_requests", ["outsider"])
    assert len(control_plane.pending("outsider")) == 1


def test_second_repair_changes_nothing(story):
    assert story.after_second == story.after_repair
    assert [name for name in RECIPES if story.second.steps(name)] == []


def test_clock_is_measured_against_the_api_server(story):
    clock = story.diagnosis.report["hosts"]["clock-behind"]["clock"]
    assert clock["reference"] == "authority"
    assert abs(clock["offset_seconds"] + 900) <= clock["uncertainty_seconds"] + 0.1


def test_old_pair_is_kept_and_the_new_one_is_private(story):
    node = story.fleet.nodes["link-became-a-file"]
    [folder] = node.path("/var/lib/kubelet/nodecert-quarantine").iterdir()
    [kept] = folder.glob("*kubelet-client-current.pem")
    assert kept.read_text() == node.read(CLIENT_LINK)
    new = story.fleet.nodes["expired"].path(CLIENT_LINK)
    assert [oct(path.stat().st_mode)[-3:] for path in (folder, kept, new)] == ["700", "600", "600"]


def test_no_key_or_token_leaves_a_node_and_no_token_is_placed_on_one(story, control_plane):
    texts = [text for run in (story.diagnosis, story.repair) for text in (run.output, str(run.report))]
    node = story.fleet.nodes["expired"]
    key_line = node.read(CLIENT_LINK).split("PRIVATE KEY-----\n")[1].splitlines()[0]
    for secret in (control_plane.bootstrap_token, "0123456789abcdef", key_line, "PRIVATE KEY--", "client-key-data"):
        assert not any(secret in text for text in texts), secret
    assert not node.path(node.layout.bootstrap).exists()
    assert not re.search("token", node.read(node.layout.kubeconfig))


def test_reports_fit_the_schema(story):
    validate(story.diagnosis.report)
    validate(story.repair.report)
