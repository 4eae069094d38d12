# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the playbooks write: against the schema, and in the browser."""

from __future__ import annotations

import json
import re
from pathlib import Path

import pytest
from lab import reports
from lab.breadth import variants
from lab.playbooks import run_playbook
from lab.processes import free_port
from lab.puppet.faults import RECIPES
from lab.windows.ssh import DROPS_COMPRESSION, WindowsSsh

# Written by release 0.1.0. Never bring it up to date: users keep reports like it.
STORED = Path(__file__).with_name("report-0.1.0.json")
CAST = (
    *("healthy", "rebuilt", "own_request_pending", "key_cut", "revoked_unawares", "two_days_slow", "config_with_bom"),
    *("ssh_refused", "no_agent", "login_without_privilege", "server_hangs_up", "ca_expiring"),
    "certificate_expiring",
)
MARKUP = "<img src=x onerror=alert(1)>{{ 6 * 7 }}"


def page_of(outcome):
    return outcome.folder / "nodecert-report" / "report.html"


def open_every_host(page):
    page.locator(".name").evaluate_all("(openers) => openers.forEach((opener) => opener.click())")
    assert not re.search(r"undefined|NaN|\[object", page.locator("main").inner_text())
    return page.locator(".detail").count()


@pytest.fixture(scope="module")
def hosts(site):
    nodes = [site.broken(name, RECIPES[name]) for name in CAST]
    nodes.append(site.enrolled("talkative"))
    nodes[-1].interpreter.write_text(f"#!/bin/sh\necho '{MARKUP}' >&2; exit 1\n")
    return site.inventory(*nodes)


@pytest.fixture(scope="module")
def diagnosis(site, hosts):
    return run_playbook("diagnose", hosts, scratch=site.scratch)


@pytest.fixture(scope="module")
def repair(site, hosts, diagnosis):
    return run_playbook("repair", hosts, "--limit", "rebuilt,revoked-unawares,ssh-refused", scratch=site.scratch)


def test_diagnosis_fits_the_schema_and_every_host_opens(show, hosts, diagnosis):
    assert all(reports.validate(diagnosis.report)["summary"].values()), "A status is not covered"
    assert open_every_host(show(page_of(diagnosis))) == len(hosts)


def test_markup_and_templates_from_a_node_arrive_as_text(show, diagnosis):
    page = show(page_of(diagnosis))
    page.get_by_role("button", name="talkative").click()
    assert MARKUP in page.locator(".finding > p").first.text_content()
    assert MARKUP in diagnosis.output.partition("Sum up")[2]


def test_repair_fits_the_schema_and_shows_what_was_done_and_where_the_old_files_are(show, repair):
    quarantine = reports.validate(repair.report)["hosts"]["rebuilt"]["done"][0]["quarantine"]
    page = show(page_of(repair))
    assert open_every_host(page) == 3
    assert quarantine in page.locator("#hosts").text_content()
    assert "held: revoked_on_purpose" in page.locator("#hosts").text_content()


@pytest.mark.thorough
def test_connection_check_shows_stages_and_variables_instead_of_certificates(show, tmp_path):
    with WindowsSsh(tmp_path / "windows", DROPS_COMPRESSION) as server:
        stock = {**server.variables(), "ansible_connection": "ssh"}
        hosts = {"win1": stock, "win2": server.variables(), "gone": {**stock, "ansible_port": free_port()}}
        outcome = run_playbook("check_connection", hosts, scratch=tmp_path)
    reports.validate(outcome.report)
    page = show(page_of(outcome))
    assert page.locator("h1").text_content() == "2 of 3 hosts cannot be reached"
    assert open_every_host(page) == 3
    assert 'ansible_shell_type: "cmd"' in page.locator(".ways pre").first.text_content()
    assert "SSH-2.0-OpenSSH_7.1" in page.locator("#hosts").text_content()
    assert page.locator(".pictures, .steps").count() == 0


def test_report_of_the_first_release_still_validates_opens_and_merges(show, site, diagnosis):
    stored = reports.validate(json.loads(STORED.read_text()))
    assert open_every_host(show(stored)) == len(stored["hosts"])

    sources = {"nodecert_merge_reports": f"{STORED}, {diagnosis.folder}/nodecert-*"}
    merged = run_playbook("merge_reports", {}, scratch=site.scratch, variables=sources)
    hosts = dict(reports.validate(merged.report)["hosts"])
    assert {name: hosts.pop(name) for name in diagnosis.report["hosts"]} == diagnosis.report["hosts"]
    assert {name: (entry["status"], entry["checked"]) for name, entry in hosts.items()} == {
        name: (entry["status"], stored["generated"]) for name, entry in stored["hosts"].items()
    }
    assert open_every_host(show(page_of(merged))) == len(merged.report["hosts"])


@pytest.mark.parametrize(
    ("sources", "complaint"),
    variants(
        [
            ("inventory.json", "inventory.json: report.format is missing"),
            ("", "There is no report to merge"),
            ("nothing-*", "names nothing-*, which matches nothing"),
            ("/run", "Cannot read the report /run/report.json"),
        ]
    ),
)
def test_merge_names_the_source_that_it_cannot_use(tmp_path, sources, complaint):
    outcome = run_playbook("merge_reports", {}, scratch=tmp_path, variables={"nodecert_merge_reports": sources})
    assert outcome.returncode != 0
    assert complaint in outcome.output
