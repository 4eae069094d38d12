# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""changes.jsonl, held against what the CA has."""

from __future__ import annotations

import getpass
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.hashes import SHA256
from lab import record
from lab.playbooks import ROOT, complaints, prepare, run_playbook
from lab.processes import free_port
from lab.puppet.faults import RECIPES
from lab.puppet.faults.site import FACTS, PASSWORD, forget
from lab.puppet.pauses import Pauses
from lab.sshd import Sshd

REASON = 'CHG-7: "Zoë" asked\nfor it'
SECRET = "a-pre-shared-key"


def named(certificate):
    return format(certificate.serial_number, "x"), certificate.fingerprint(SHA256()).hex()


def named_in(line, side):
    return line[side]["serial"], line[side]["fingerprint"]


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sshd")
    for path in (folder, folder.parent):
        path.chmod(0o755)
    with Sshd(folder / "sshd") as server:
        yield server


@pytest.fixture
def copies():
    """pytest's own folders are closed to the report host's login."""
    with tempfile.TemporaryDirectory(suffix=" it's") as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


@pytest.fixture(scope="module")
def story(site):
    folder = site.scratch / "record"
    leaked, slow = site.enrolled("leaked"), site.broken("slow", RECIPES["two_days_slow"])
    leaked.enrol(facts={**FACTS, "pp_preshared_key": SECRET})
    site.enrolled("scrapped")
    old = {name: site.ca.certificate(name) for name in ("leaked", "scrapped")}
    variables = {
        **site.ca.variables,
        "nodecert_report_dir": folder,
        "nodecert_reason": REASON,
        "nodecert_force_reenrol": "leaked",
        "nodecert_fix_clock": True,
    }
    hosts = site.inventory(leaked, slow)
    repair = run_playbook("repair", hosts, scratch=site.scratch, variables=variables)
    assert repair.returncode == 0, repair.output
    variables["nodecert_decommission"] = "scrapped"
    before_check = record.lines_in(folder)
    run_playbook("decommission", {}, "--check", scratch=site.scratch, variables=variables, env={"SUDO_USER": "alice"})
    after_check = record.lines_in(folder)
    retirement = run_playbook("decommission", {}, scratch=site.scratch, variables=variables, env={"SUDO_USER": "alice"})
    assert retirement.returncode == 0, retirement.output
    return SimpleNamespace(**locals())


def test_reissue_has_who_why_and_both_certificates(site, story):
    revoke, delete, sign = record.last_lines(story.folder, "leaked")
    assert record.outcomes(story.folder, "leaked") == [("revoke", "done"), ("delete", "done"), ("sign", "done")]
    assert {named_in(line, "old") for line in (revoke, delete, sign)} == {named(story.old["leaked"])}
    assert named_in(sign, "new") == named(site.ca.certificate("leaked"))
    assert (sign["who"], sign["job"], sign["reason"], sign["goal"]) == (getpass.getuser(), None, REASON, "reissue")


def test_clock_step_has_its_size(story):
    (line,) = [line for line in record.last_lines(story.folder, "slow") if line["change"] == "set_clock"]
    assert (line["outcome"], round(line["details"]["offset_seconds"] / 3600)) == ("done", -48)


def test_retirement_names_whoever_called_sudo(story):
    lines = record.last_lines(story.folder, "scrapped")
    assert [(line["change"], line["outcome"], line["who"], line["goal"]) for line in lines] == [
        ("revoke", "done", "alice", "retire"),
        ("retire", "done", "alice", "retire"),
    ]
    assert named_in(lines[0], "old") == named(story.old["scrapped"])


def test_check_mode_adds_no_line(story):
    assert story.after_check == story.before_check


def test_record_holds_no_secret(story):
    text = (story.folder / "changes.jsonl").read_text()
    assert "pp_preshared_key" in text
    assert [secret for secret in (SECRET, PASSWORD, "-----BEGIN") if secret in text] == []


def test_killed_job_has_left_its_revocation_on_the_report_host(site, sshd, copies):
    node = site.broken("cut", RECIPES["rebuilt"])
    old = site.ca.certificate("cut")
    hosts = {**site.inventory(node), "reports": sshd.variables()}
    variables = {"nodecert_report_host": "reports", "nodecert_report_host_dir": copies / "new"}
    flags = ("--limit", "cut", "-e", "awx_job_id=41 awx_user_name=bob")

    def kill():
        run.kill()

    with Pauses({("cut", "delete"): kill}) as pauses:
        run = prepare("repair", hosts, *flags, scratch=site.scratch, variables=variables, env=pauses.environment)
        outcome = run.run()
    assert old.serial_number in site.ca.revoked_serials(), outcome.output
    line = record.last_lines(copies / "new")[0]
    assert (line["change"], line["outcome"], line["who"], line["job"]) == ("revoke", "begun", "bob", "41")
    assert named_in(line, "old") == named(old)


@pytest.mark.thorough
@pytest.mark.parametrize("core", ["core-2.16", "core-latest"])
def test_report_host_is_written_and_read_on_the_oldest_and_newest_core(site, sshd, copies, core):
    site.enrolled(core)
    (copies / "2026-12-25T083850Z-repair-1").mkdir()
    shutil.copy(Path(__file__).with_name("report-0.1.0.json"), copies / "2026-12-25T083850Z-repair-1/report.json")
    variables = {**site.ca.variables, "nodecert_report_host": "reports", "nodecert_report_host_dir": copies}
    options = {"scratch": site.scratch, "variables": variables, "bin_dir": ROOT / ".tools" / core / "bin"}
    hosts = {"reports": sshd.variables()}
    outcome = run_playbook("decommission", hosts, "--become", "-e", f"nodecert_decommission={core}", **options)
    assert (outcome.returncode, complaints(outcome.output)) == (0, []), outcome.output
    assert record.outcomes(copies) == [("revoke", "done"), ("retire", "done")]
    assert outcome.report["previous"] == {"generated": "2026-12-25T08:38:50Z"}


@pytest.mark.parametrize("obstacle", ["report host", pytest.param("folder", marks=pytest.mark.thorough)])
def test_nothing_is_changed_that_would_not_be_on_record(site, obstacle):
    node = site.broken(f"kept-by-{obstacle[0]}", RECIPES["rebuilt"])
    old = site.ca.certificate(node.name)
    down = {"ansible_host": "127.0.0.1", "ansible_port": free_port(), "ansible_ssh_args": "-F none"}
    variables = {"nodecert_report_dir": "inventory.json/out"} if obstacle == "folder" else {"nodecert_report_host": "r"}
    hosts = {**site.inventory(node), "r": down}
    outcome = run_playbook("repair", hosts, "--limit", node.name, scratch=site.scratch, variables=variables)
    assert outcome.returncode != 0
    assert "Nothing was changed, since it would not be on record." in outcome.output
    assert (site.ca.certificate(node.name), old.serial_number in site.ca.revoked_serials()) == (old, False)


@pytest.mark.thorough
def test_job_without_a_report_host_has_the_record_in_its_output(site):
    node = site.broken("no-report-host", RECIPES["rebuilt"])
    outcome = run_playbook("repair", site.inventory(node), "-e", "awx_job_id=7", scratch=site.scratch)
    lines = (outcome.folder / "nodecert-report" / "changes.jsonl").read_text().splitlines()
    assert lines, outcome.output
    assert [line for line in lines if f"changes.jsonl: {line}\n" not in outcome.output] == []


def test_role_and_module_in_a_users_own_play_are_on_record_once(site):
    node, other = site.enrolled("own-role"), site.enrolled("own-module")
    forget(node)
    node.trust()
    node.replace_key()
    node.submit_request()
    old = site.ca.certificate(other.name)
    access = {name.removeprefix("nodecert_puppet_"): value for name, value in site.ca.variables.items()}
    options = {**access, "name": other.name, "state": "absent", "fingerprint": named(old)[1]}
    removal = {"nodecert.enrolment.puppet_ca_certificate": options, "delegate_to": "localhost"}
    tasks = [{**removal, "check_mode": True}, removal, removal]
    play = {"hosts": "all", "gather_facts": False, "roles": ["nodecert.enrolment.reenrol"], "tasks": tasks}
    outcome = run_playbook([play], site.inventory(node), scratch=site.scratch)
    assert (outcome.returncode, complaints(outcome.output)) == (0, []), outcome.output
    folder = outcome.folder / "nodecert-report"
    assert record.outcomes(folder, node.name) == [("sign", "done")]
    assert record.outcomes(folder, other.name) == [("revoke", "done"), ("delete", "done")]
    assert named_in(record.last_lines(folder, other.name)[0], "old") == named(old)
