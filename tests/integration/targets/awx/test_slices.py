# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A sliced diagnosis, whose reports meet on the report host."""

from __future__ import annotations

import json
from pathlib import Path

import pytest
from lab import reports
from lab.awx.workflows import run_workflow
from lab.puppet.faults import RECIPES
from lab.puppet.faults.site import forget

pytestmark = pytest.mark.thorough


def codes(job, host):
    return [each["code"] for each in job.report["hosts"][host]["findings"] if each["severity"] != "info"]


@pytest.fixture(scope="module")
def hosts(site):
    """Hosts are dealt out by name, so each pair is split."""
    original, clone, first, second = (site.enrolled(name) for name in ("a-original", "b-clone", "c-image", "d-image"))
    forget(clone)
    clone.configure(certname=original.certname)
    clone.trust()
    clone.replace_key()
    second.enrol(first.key)
    site.enrolled("in-no-inventory")
    rebuilt = site.broken("e-rebuilt", RECIPES["rebuilt"])
    return site.inventory(original, clone, first, second, rebuilt, credential=False)


@pytest.fixture(scope="module")
def jobs(api, launcher, hosts):
    return run_workflow(launcher, api.named("nodecert sliced diagnosis"), hosts)


def test_merge_finds_the_names_and_keys_that_no_slice_sees_twice(jobs, hosts):
    seen = {code for job in jobs["slices"] for host in job.report["hosts"] for code in codes(job, host)}
    assert seen == {"ca_holds_other_key"}
    (merge,) = jobs["merge"]
    assert {host: codes(merge, host) for host in hosts} == {
        "a-original": ["duplicate_name"],
        "b-clone": ["ca_holds_other_key", "duplicate_name"],
        "c-image": ["shared_key"],
        "d-image": ["shared_key"],
        "e-rebuilt": ["ca_holds_other_key"],
    }
    assert list(merge.artifacts["nodecert_approved_plan"]["hosts"]) == ["e-rebuilt"]


def test_hosts_of_another_slice_are_no_strangers_at_the_ca(jobs, hosts):
    def strangers(job):
        (finding,) = (each for each in job.report["fleet"] if each["code"] == "foreign_certificates")
        return set(finding["evidence"]["names"])

    assert "d-image" in strangers(jobs["slices"][0])
    assert "in-no-inventory" in strangers(jobs["merge"][0])
    assert not strangers(jobs["merge"][0]) & set(hosts)


def test_hosts_of_a_lost_slice_are_unknown(api, launcher, jobs, hosts):
    kept, lost = jobs["slices"]
    gone = {"nodecert_report_copy_0": {"host": "reports", "path": "/nowhere/report.json"}}
    merge = launcher.launch(api.named("nodecert merge reports"), hosts, inherited={**kept.artifacts, **gone})
    unknown = [host for host, entry in merge.report["hosts"].items() if entry["status"] == "unknown"]
    assert (merge.succeeded, unknown) == (False, list(lost.report["hosts"]))


def test_plan_for_ten_thousand_hosts_passes_the_event_limit_and_says_that_it_was_cut(api, launcher, scratch):
    names = [f"web{number:05}.a-department-with-a-long-name.example.com" for number in range(10_000)]
    stored = scratch / "large.json"
    stored.write_text(json.dumps(reports.report_of({name: reports.rebuilt(name) for name in names})))
    job = launcher.launch(api.named("nodecert merge reports"), {}, inherited={"nodecert_merge_reports": str(stored)})

    plan = job.artifacts["nodecert_approved_plan"]
    assert list(plan["hosts"]) == names[: 10_000 - plan["left_out"]]
    assert 0 < plan["left_out"] < 2_500
    assert f"An approved repair holds the other {plan['left_out']}" in job.output
    assert all(job.results.values()), "ansible-runner emptied a result"
    assert set(job.output.replace(",", " ").replace(":", " ").split()) >= set(names)
    assert len(job.output) - len(", ".join(names)) < 20_000
    assert Path(job.artifacts[f"nodecert_report_copy_{job.id}"]["path"]).with_suffix(".html").exists()
