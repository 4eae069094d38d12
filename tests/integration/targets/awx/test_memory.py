# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Jobs have no files of their own, and remember through the report host."""

from __future__ import annotations

from types import SimpleNamespace

import pytest
from lab import record
from lab.awx.workflows import run_workflow
from lab.puppet.faults import RECIPES


def news(job):
    findings = [(host, each) for host, entry in job.report["hosts"].items() for each in entry["findings"]]
    return [(host, each["code"]) for host, each in findings if each["new"] and each["severity"] != "info"]


pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def nights(api, launcher, site, scratch):
    folder = scratch / "copies" / "nights"
    mended, tampered = site.broken("mended", RECIPES["rebuilt"]), site.enrolled("tampered")
    mended.extra_variables.update(nodecert_puppet_extensions={"pp_role": "db"})
    hosts = site.inventory(mended, tampered, credential=False)
    hosts = {name: {**variables, "nodecert_report_host_dir": str(folder)} for name, variables in hosts.items()}

    def launch(template, **options):
        return launcher.launch(api.named(f"nodecert {template}"), hosts, **options)

    first = launch("diagnose")
    repair = launch("repair", limit="mended", answers={"nodecert_reason": "CHG-12"})
    tampered.enrol(facts={"pp_role": "vault"})
    second = launch("diagnose", answers={"nodecert_fail_on": "new"})
    return SimpleNamespace(**locals())


def test_record_on_the_report_host_names_the_user_the_job_and_the_reason(nights):
    lines = record.last_lines(nights.folder)
    assert record.outcomes(nights.folder) == [("revoke", "done"), ("delete", "done"), ("sign", "done")]
    assert {(each["who"], each["job"], each["reason"]) for each in lines} == {
        ("operator", str(nights.repair.id), "CHG-12")
    }


def test_job_on_one_host_keeps_the_other_from_the_latest_copy(nights):
    hosts = nights.repair.report["hosts"]
    assert (hosts["tampered"]["kept"], hosts["tampered"]["checked"]) == (True, nights.first.report["generated"])
    assert [each["code"] for each in hosts["mended"]["cleared"]] == ["ca_holds_other_key"]
    assert sum(nights.repair.artifacts["nodecert_summary"].values()) == 1


def test_only_the_change_that_is_not_on_record_is_new(nights):
    assert news(nights.repair) == []
    assert (news(nights.second), nights.second.succeeded) == ([("tampered", "identity_changed")], False)


def test_slices_and_their_merge_compare_with_the_last_whole_report(api, launcher, nights):
    workflow = api.named("nodecert sliced diagnosis")
    jobs = run_workflow(launcher, workflow, nights.hosts, variables={"nodecert_report_host_dir": str(nights.folder)})
    for job in (*jobs["slices"], *jobs["merge"]):
        assert job.report["previous"] == {"generated": nights.second.report["generated"]}
        assert news(job) == []
