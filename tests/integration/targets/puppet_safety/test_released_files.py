# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the releases wrote still opens. Each release itself, taken from the repository's history, writes it here."""

from __future__ import annotations

import json
import subprocess
from types import SimpleNamespace

import pytest
from lab.breadth import variants
from lab.playbooks import ROOT, prepare, run_playbook
from lab.puppet import pki
from lab.puppet.faults import RECIPES
from lab.puppet.faults.site import FACTS
from lab.puppet.faults.state import run_agents
from lab.puppet.pauses import Pauses

RELEASES = {"0.2.0": "4c6b39d", "0.1.0": "0bbc996"}


@pytest.fixture(scope="module", params=variants(RELEASES))
def release(request):
    return request.param


@pytest.fixture(scope="module")
def story(site, release, tmp_path_factory):
    def broken(name, recipe):
        return site.broken(f"{name}-{release}", RECIPES[recipe])

    checkout = tmp_path_factory.mktemp("released")
    archive = subprocess.check_output(["git", "-c", "safe.directory=*", "archive", RELEASES[release]], cwd=ROOT)
    subprocess.run(["tar", "--extract"], input=archive, cwd=checkout, check=True)

    def released(playbook, *nodes, **options):
        return prepare(playbook, site.inventory(*nodes), scratch=site.scratch, checkout=checkout, **options)

    halfway, mended = broken("halfway", "key_replaced"), broken("mended-then", "crl_empty")
    (halfway.confdir / "csr_attributes.yaml").unlink()
    finished = released("repair", mended).run()

    def kill():
        cut.kill()

    with Pauses({(halfway.name, "request"): kill}) as pauses:
        cut = released("repair", halfway, env=pauses.environment)
        cut.run()

    approved = {
        "rebuilt": broken("approved-rebuilt", "rebuilt"),
        "renewal": broken("approved-renewal", "certificate_expiring"),
        "unpinned": broken("approved-unpinned", "never_enrolled"),
    }
    approved["renewal"].extra_variables["nodecert_renew_within"] = 30
    approved["unpinned"].extra_variables["nodecert_puppet_extensions"] = FACTS
    diagnosis = released("diagnose", *approved.values(), halfway).run()
    plan = {"hosts": {host: entry["digest"] for host, entry in diagnosis.report["hosts"].items()}, "left_out": 0}
    hosts = site.inventory(*approved.values(), halfway)
    flags = ["-e", json.dumps({"nodecert_approved_plan": plan}), "--limit", "approved-*"]
    repair = run_playbook("repair", hosts, *flags, scratch=site.scratch)
    resumed = run_playbook("repair", site.inventory(halfway), scratch=site.scratch)
    return SimpleNamespace(
        approved=approved,
        halfway=halfway,
        mended=mended,
        finished=finished,
        diagnosis=diagnosis,
        repair=repair,
        resumed=resumed,
    )


def test_old_approval_is_carried_out(story):
    runs = run_agents(story.approved[name] for name in ("rebuilt", "renewal"))
    assert [story.repair.steps(name)[-1:] for name in runs] == [["install_trust"], ["swap"]], story.repair.output
    assert all(run.works for run in runs.values())


def test_old_approval_signs_no_identity_that_it_did_not_pin(story, release):
    # Only the digests of release 0.1.0 leave out the trusted facts.
    assert story.repair.holds(story.approved["unpinned"].name) == (["plan_changed"] if release == "0.1.0" else [])


def test_repair_that_was_left_halfway_is_finished_with_its_trusted_facts(story):
    assert story.halfway.run_agent().works, story.resumed.output
    assert pki.trusted_facts(story.halfway.certificate) == FACTS
    assert {json.loads(path.read_text())["finished"] for path in story.halfway.quarantine.glob("*/manifest.json")} == {
        True
    }


def test_finished_quarantine_is_restored_and_the_reports_merge(story, site):
    [folder] = {
        step["quarantine"] for step in story.finished.report["hosts"][story.mended.name]["done"] if "quarantine" in step
    }
    reports = [str(run.folder / "nodecert-report") for run in (story.finished, story.diagnosis)]
    plays = [
        {"hosts": "all", "gather_facts": False, "tasks": [{"nodecert.enrolment.quarantine_restore": {"path": folder}}]},
        {"import_playbook": ROOT / "playbooks/merge_reports.yml"},
    ]
    outcome = run_playbook(
        plays, site.inventory(story.mended), scratch=site.scratch, variables={"nodecert_merge_reports": reports}
    )
    assert story.mended.crl_file.read_bytes() == b"", outcome.output
    assert outcome.report["hosts"].keys() == {story.mended.name, *story.diagnosis.report["hosts"]}
