# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Quarantines stay on nodes for years. One of format 1 must open in every later release."""

from __future__ import annotations

import json

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import journal, x509
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.folders import Content, RepairError
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.quarantine import leased, restore
from lab.puppet import pki

# As release 0.1.0 wrote it. Never edit this: a new format gets a sample of its own.
FORMAT_1 = """{
 "format": 1,
 "agent": "puppet",
 "name": "web1",
 "finished": false,
 "files": [
  {"path": "@SSL@/cert.pem", "stored": "1-cert.pem"},
  {"path": "@SSL@/crl.pem", "stored": null},
  {"path": "@SSL@/cert.pem", "stored": "3-cert.pem"}
 ]
}"""
PREVIOUS = pki.pem(pki.Issuer.create("web1").certificate)


@pytest.fixture
def ssldir(tmp_path):
    (tmp_path / "ssl").mkdir()
    for name in ("cert.pem", "crl.pem"):
        (tmp_path / "ssl" / name).write_text("from the repair")
    return tmp_path / "ssl"


@pytest.fixture
def stored(tmp_path, ssldir):
    folder = tmp_path / "nodecert-quarantine" / "20261225T071200Z-puppet-3f9a1c2e"
    for each in (folder.parent, folder):
        each.mkdir(mode=0o700)
    (folder / "manifest.json").write_text(FORMAT_1.replace("@SSL@", str(ssldir)))
    (folder / "previous-certificate.pem").write_bytes(PREVIOUS)
    (folder / "1-cert.pem").write_text("original")
    (folder / "1-cert.pem").chmod(0o640)
    (folder / "3-cert.pem").write_text("in between")
    return folder


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_format_1_is_restored_to_the_state_before_its_first_change(ssldir, stored):
    restore(str(stored), holder="test:1", check_mode=False)
    assert contents(ssldir) == {"cert.pem": "original"}
    assert (ssldir / "cert.pem").stat().st_mode & 0o777 == 0o640


def test_format_1_tells_a_later_run_of_its_unfinished_repair(stored):
    found = journal.examine(str(stored.parent), "web1")
    assert (found["unfinished"], found["certificates"]) == (str(stored), x509.certificates(PREVIOUS))
    assert journal.examine(str(stored.parent), "web2")["unfinished"] is None


def test_what_is_written_today_has_the_fields_of_format_1(tmp_path, ssldir):
    with leased(str(tmp_path / "quarantine"), holder="test:1", agent="puppet", name="web1", begin=True) as store:
        store.replace({str(ssldir / "cert.pem"): Content(b"new")})
    written, sample = (
        journal.read_json(f"{store.path}/manifest.json"),
        json.loads(FORMAT_1.replace("@SSL@", str(ssldir))),
    )
    assert written == {**sample, "files": [{**sample["files"][0], "attributes": {}}]}


def test_check_mode_restores_nothing(ssldir, stored):
    assert len(restore(str(stored), holder="test:1", check_mode=True)["restored"]) == 2
    assert set(contents(ssldir).values()) == {"from the repair"}


def test_quarantine_that_lacks_a_file_restores_nothing(ssldir, stored):
    (stored / "1-cert.pem").unlink()
    with pytest.raises(RepairError, match="missing"):
        restore(str(stored), holder="test:1", check_mode=False)
    assert set(contents(ssldir).values()) == {"from the repair"}
