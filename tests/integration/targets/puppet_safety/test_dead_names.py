# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""From a diagnosis on the real CA host to the retirement of the names that it calls dead."""

from __future__ import annotations

import csv
import json
import os
import time
from types import SimpleNamespace

import pytest
from cryptography import x509
from lab import record
from lab.playbooks import run_playbook
from lab.puppet import pki
from lab.puppet.delegate import CA_HOST, ca_host
from lab.puppet.faults.site import run_well

DAY = 86400


@pytest.fixture(scope="module")
def story(site, ca):
    folder = site.scratch / "dead-names"
    member, stray, revoked = (site.enrolled(name) for name in ("member", "stray-but-alive", "revoked-by-hand"))
    run_well(member)
    run_well(stray)
    ca.revoke(revoked.name)
    cache = next(ca.folder.rglob("facts/member.*")).parent
    options = {"facts": {"pp_role": "db"}, "days": (-200, 900)}
    old = {name: ca.issue(name, pki.new_key(), **options) for name in ("long-silent", "down.example.com")}
    reborn = site.enrolled("built-again-today")
    for name in (*old, reborn.name):
        (cache / f"{name}.json").touch()
        os.utime(cache / f"{name}.json", (time.time() - 90 * DAY,) * 2)
    ca.issue("behind-a-compiler", pki.new_key(), **options)
    old["ended"] = ca.issue("ended", pki.new_key(), days=(-900, -30))

    down = {"ansible_host": "127.0.0.1", "ansible_port": 1}
    hosts = {member.name: member.variables, revoked.name: revoked.variables, "down": down, **ca_host(ca)}
    variables = {"nodecert_delegate": CA_HOST, "nodecert_report_dir": folder, "nodecert_reason": "Tidying"}
    diagnosis = run_playbook("diagnose", hosts, scratch=site.scratch, variables=variables)
    report = json.loads((folder / "report.json").read_text())
    with (folder / "unlisted.csv").open(newline="") as file:
        rows = {row["name"]: row for row in csv.DictReader(file)}
    # Other tests have left names at this CA, which are not this one's to retire.
    lines = (folder / "dead-names.yml").read_text().splitlines()
    own = [line for line in lines if "  - " not in line or line.split('"')[1] in (*old, stray.name, reborn.name)]
    (folder / "dead-names.yml").write_text("\n".join(own))
    flags = ("-e", f"@{folder}/dead-names.yml")
    retirement = run_playbook("decommission", hosts, *flags, scratch=site.scratch, variables=variables)
    return SimpleNamespace(**locals())


def test_each_name_has_its_verdict_facts_and_last_sign_of_life(story):
    verdicts = {"long-silent": "dead", "ended": "dead", "stray-but-alive": "alive", "down.example.com": "in_inventory"}
    verdicts["behind-a-compiler"] = "unknown"
    assert {name: story.rows[name]["verdict"] for name in verdicts} == verdicts, story.diagnosis.output
    row = story.rows["long-silent"]
    assert (row["trusted_facts"], row["serial"]) == ("pp_role=db", f"{story.old['long-silent'].serial_number:#x}")
    assert row["last_heard"] < story.rows["stray-but-alive"]["last_heard"]
    assert "member" not in story.rows


def test_expired_certificate_is_not_called_valid(story):
    (foreign,) = (each for each in story.report["fleet"] if each["code"] == "foreign_certificates")
    assert {"long-silent", "ended"} & set(foreign["evidence"]["names"]) == {"long-silent"}
    assert story.rows["ended"]["state"] == "expired"


def test_revocation_has_the_crls_date(story, ca):
    (finding,) = (
        each for each in story.report["hosts"]["revoked-by-hand"]["findings"] if each["code"] == "cert_revoked"
    )
    crl = x509.load_pem_x509_crl((ca.cadir / "ca_crl.pem").read_bytes())
    entry = crl.get_revoked_certificate_by_serial_number(story.revoked.certificate.serial_number)
    assert f"{entry.revocation_date_utc:%Y-%m-%dT%H:%M:%SZ}" in finding["message"]


def test_file_of_dead_names_retires_those_and_no_other(story, ca):
    assert story.retirement.returncode == 0, story.retirement.output
    assert [name for name in story.old if ca.certificate(name)] == ["down.example.com"]
    assert story.stray.run_agent().works
    assert story.reborn.run_agent().works
    assert record.outcomes(story.folder, "long-silent") == [("revoke", "done"), ("retire", "done")]
    assert "long-silent" not in (story.folder / "unlisted.csv").read_text()
