# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Several runs in one folder."""

from __future__ import annotations

import json
import subprocess
from types import SimpleNamespace

import pytest
from lab import reports
from lab.breadth import variants
from lab.playbooks import ROOT, complaints, run_playbook
from lab.puppet.faults import RECIPES


def run(site, folder, playbook, hosts, *flags, **options):
    variables = {"nodecert_report_dir": folder}
    outcome = run_playbook(playbook, hosts, *flags, scratch=site.scratch, variables=variables, **options)
    assert complaints(outcome.output) == [], outcome.output
    report = reports.validate(json.loads((folder / "report.json").read_text()))
    return SimpleNamespace(output=outcome.output, failed=outcome.failed, report=report, hosts=report["hosts"])


def codes(entry, field="findings"):
    return [each["code"] for each in entry[field] if each["severity"] != "info"]


@pytest.fixture(scope="module")
def nights(site):
    folder = site.scratch / "nights"
    stale, reissued = site.broken("long-broken", RECIPES["rebuilt"]), site.enrolled("by-hand")
    hosts = site.inventory(stale, reissued)
    folder.mkdir()
    (folder / "report.json").write_text('{"format": 1, "hos')
    first = run(site, folder, "diagnose", hosts)
    connection = run(site, folder, "check_connection", hosts, "--limit", "by-hand")
    metrics = (folder / "report.prom").read_text()
    reissued.enrol(facts={"pp_role": "vault"})
    second = run(site, folder, "diagnose", hosts, "-e", "nodecert_fail_on=new")
    return SimpleNamespace(**locals())


def test_damaged_report_is_named_and_kept_and_the_run_goes_on(nights):
    (kept,) = nights.folder.glob("report.damaged-*")
    assert kept.read_text() == '{"format": 1, "hos'
    assert kept.name in nights.first.output
    assert (nights.first.report["previous"], codes(nights.first.hosts["long-broken"])) == (None, ["ca_holds_other_key"])


def test_connection_check_of_one_host_leaves_the_fleets_metrics_and_fails_no_other(nights):
    assert 'nodecert_host_status{host="long-broken",status="broken"} 1' in nights.metrics
    assert 'nodecert_expiry_timestamp_seconds{host="by-hand"' in nights.metrics
    assert nights.connection.failed == set()


def test_only_the_host_that_was_reissued_by_hand_fails_as_new(nights):
    (old,) = (each for each in nights.second.hosts["long-broken"]["findings"] if each["severity"] == "error")
    assert (old["since"], nights.second.failed) == (nights.first.report["generated"], {"by-hand"})
    assert "pp_role was web and is vault" in nights.second.output
    assert "  identity_changed (warning): by-hand" in nights.second.output.partition("New since")[2]


@pytest.mark.parametrize("release", variants(["4c6b39d", "0bbc996"]))
def test_report_of_an_earlier_release_serves_as_the_earlier_report(site, tmp_path, release):
    archive = subprocess.check_output(["git", "-c", "safe.directory=*", "archive", release], cwd=ROOT)
    subprocess.run(["tar", "--extract"], input=archive, cwd=tmp_path, check=True)
    still, mended, other = (site.broken(f"{name}-{release}", RECIPES["rebuilt"]) for name in ("a", "b", "c"))
    hosts, folder = site.inventory(still, mended, other), tmp_path / "reports"
    then = run(site, folder, "diagnose", hosts, checkout=tmp_path)
    mended.enrol()
    now = run(site, folder, "diagnose", hosts, "--limit", f"!{other.name}")
    assert {(each["since"], each["new"]) for each in now.hosts[still.name]["findings"]} == {
        (then.report["generated"], False)
    }
    assert "ca_holds_other_key" in codes(now.hosts[mended.name], "cleared")
    assert (now.hosts[other.name]["kept"], now.hosts[other.name]["checked"]) == (True, then.report["generated"])


@pytest.mark.thorough
def test_role_under_serial_compares_each_batch_with_the_report_before_the_play(site, nights):
    shown = {"debug": {"msg": "{{ inventory_hostname }} since {{ nodecert_result.findings[0].since }}"}}
    role = {"role": "nodecert.enrolment.diagnose", "nodecert_fail_on": "new"}
    play = {"hosts": "all", "gather_facts": False, "serial": 1, "roles": [role], "tasks": [shown]}
    third = run(site, nights.folder, [play], nights.hosts)
    assert (third.failed, third.report["previous"]["generated"]) == (set(), nights.second.report["generated"])
    assert f"long-broken since {nights.first.report['generated']}" in third.output
    assert not any(entry.get("kept") for entry in third.hosts.values())
