# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What awx/import.yml creates."""

from __future__ import annotations

import json
from pathlib import Path

import jinja2.sandbox
import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.settings import VARIABLES
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.settings import PREFIX
from lab.awx.api import AwxApi
from lab.playbooks import ROOT

pytestmark = pytest.mark.usefixtures("imported")


def test_every_playbook_has_a_template_in_the_project(api):
    templates = api.find("job_templates", project=api.named("nodecert.enrolment")["id"])
    assert {ROOT / template["playbook"] for template in templates} == set((ROOT / "playbooks").glob("*.yml"))


def test_surveys_ask_only_for_the_collections_variables(api):
    asked = {question["variable"] for item in api.items for question in item.get("survey_spec", {}).get("spec", [])}
    assert "nodecert_fix_clock" in asked
    assert asked <= {PREFIX + name for name in VARIABLES}


def test_only_a_diagnosis_is_sliced(api):
    sliced = [template["playbook"] for template in api.find("job_templates") if template["job_slice_count"] > 1]
    assert sliced == ["playbooks/diagnose.yml"]


def test_the_nightly_job_is_the_diagnosis(api):
    (schedule,) = api.find("schedules")
    assert api.get(schedule["unified_job_template"])["playbook"] == "playbooks/diagnose.yml"
    assert ("FREQ=DAILY" in schedule["rrule"], schedule["enabled"]) == (True, False)


def test_everything_asks_for_a_limit_and_every_template_checks_host_keys(api):
    templates = api.find("job_templates")
    assert all(each["ask_limit_on_launch"] for each in (*templates, *api.find("workflow_job_templates")))
    assert all(json.loads(each["extra_vars"])["ansible_host_key_checking"] for each in templates)


def test_notification_gives_the_counts(api):
    text = api.named("nodecert counts")["messages"]["error"]["message"]
    job = {
        "name": "nightly",
        "status": "failed",
        "artifacts": {"nodecert_summary": {"healthy": 9, "warning": 0, "broken": 1}},
    }
    assert "ended as failed: 9 healthy, 1 broken." in jinja2.sandbox.SandboxedEnvironment().from_string(text).render(
        job=job
    )


def test_notification_is_attached_to_every_template_but_the_slices(api):
    notification = api.named("nodecert counts")["id"]
    for template in api.find("job_templates"):
        attached = [notification in template.get(f"notification_templates_{end}", []) for end in ("success", "error")]
        assert attached == [template["job_slice_count"] == 1] * 2, template["name"]


@pytest.mark.thorough
def test_import_works_under_the_prefix_of_automation_platform_and_names_it_when_it_is_missing(api, run_import):
    with AwxApi("/api/controller/") as platform:
        platform.add_what_the_import_needs()
        refused = run_import(CONTROLLER_HOST=platform.url)
        assert refused.returncode != 0
        assert "export CONTROLLER_OPTIONAL_API_URLPATTERN_PREFIX=/api/controller/" in refused.output
        outcome = run_import(CONTROLLER_HOST=platform.url, CONTROLLER_OPTIONAL_API_URLPATTERN_PREFIX="/api/controller/")
    assert outcome.returncode == 0, outcome.output
    for kind in ("job_templates", "workflow_job_template_nodes", "schedules"):
        assert len(platform.find(kind)) == len(api.find(kind))


def test_the_workflow_reaches_its_repair_only_through_the_approval(api):
    workflow = api.named("nodecert diagnose, approve, repair")
    nodes = api.find("workflow_job_template_nodes", workflow_job_template=workflow["id"])
    edges = {
        (node["identifier"], kind, api.get(child)["identifier"])
        for node in nodes
        for kind in ("success", "failure", "always")
        for child in node.get(f"{kind}_nodes", [])
    }
    assert edges == {
        ("diagnose", "failure", "approval"),
        ("approval", "success", "repair"),
        ("repair", "always", "verify"),
    }
    assert api.get(nodes[1]["unified_job_template"])["type"] == "workflow_approval_template"


def test_the_admin_key_is_stored_as_a_secret_and_never_printed(api, ca, imported):
    key = Path(ca.variables["nodecert_puppet_ca_key"]).read_text()
    fields = {field["id"]: field for field in api.named("Puppet CA (nodecert)")["inputs"]["fields"]}
    assert api.named("nodecert Puppet CA")["inputs"]["key"] == key
    assert fields["key"]["secret"]
    assert key.splitlines()[2] not in imported.output


@pytest.mark.thorough
def test_a_second_import_syncs_the_project_and_keeps_what_the_user_has_set(api, run_import):
    template, (schedule,) = api.named("nodecert repair"), api.find("schedules")
    own = api.add("credentials", name="Own", credential_type=api.named("Machine")["id"])
    api.answer("POST", f"{template['url']}credentials/", {}, {"id": own["id"]})
    pager = api.add("notification_templates", name="Pager")
    api.answer("POST", f"{template['url']}notification_templates_error/", {}, {"id": pager["id"]})
    schedule["enabled"], before = True, len(api.items)
    outcome = run_import()
    assert (outcome.returncode, [item["type"] for item in api.items[before:]]) == (0, ["project_update"]), (
        outcome.output
    )
    assert (own["id"] in template["credentials"], schedule["enabled"]) == (True, True)
    assert set(template["notification_templates_error"]) == {pager["id"], api.named("nodecert counts")["id"]}
