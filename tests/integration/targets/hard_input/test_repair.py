# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Repairs on nodes whose disk, folders or name are against them. A failed one must have lost nothing."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.folders import Content, RepairError
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.quarantine import leased
from lab.bad_input import replace_with
from lab.obstacles import fill
from lab.playbooks import run_playbook
from lab.puppet.node import Node, inventory

ODD_NAME = 'it\'s "odd" ;`touch planted` %2e%2e?a=b#c'
# Each host's repair must stop, with these words.
STOPPED = {
    "full-disk": "agent_cannot_write",
    "read-only": "agent_cannot_write",
    "linked-folder": "link that another user made",
    "linked-quarantine": "link that another user made",
    "fifo-key": "not a regular file",
}


def plant_link(path, target):
    """As the agent's user could, who owns the ssldir."""
    path.symlink_to(target)
    os.lchown(path, *(getattr(path.parent.stat(), field) for field in ("st_uid", "st_gid")))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def fleet(scratch, ca, mount_small_disk):
    """Every node has a key that does not fit its certificate, so each needs the whole re-enrolment."""
    nodes = {name: Node(scratch, name, ca) for name in [*STOPPED, "linked-file", "odd-name"]}
    for name in ("full-disk", "read-only"):
        mount_small_disk(nodes[name].folder / "disk")
        nodes[name].configure(ssldir=nodes[name].folder / "disk/ssl")
    nodes["odd-name"].configure(certname=ODD_NAME)
    nodes["odd-name"].extra_variables["nodecert_name"] = [ODD_NAME]
    serials = {name: node.enrol().serial_number for name, node in nodes.items()}
    for node in nodes.values():
        node.replace_key()

    victim = scratch / "victim"
    victim.mkdir(mode=0o700)
    (victim / "shadow").write_text("root's own")
    fill(nodes["full-disk"].folder / "disk")
    subprocess.run(["mount", "-o", "remount,ro", nodes["read-only"].folder / "disk"], check=True)
    replace_with("fifo", nodes["fifo-key"].key_file)
    nodes["linked-file"].key_file.unlink()
    plant_link(nodes["linked-file"].key_file, victim / "shadow")
    shutil.rmtree(nodes["linked-folder"].key_file.parent)
    plant_link(nodes["linked-folder"].key_file.parent, victim)
    shutil.chown(nodes["linked-quarantine"].folder, "puppet", "puppet")
    plant_link(nodes["linked-quarantine"].quarantine, victim)

    before = {name: contents(node.ssldir) for name, node in nodes.items()}
    outcome = run_playbook("repair", inventory(*nodes.values()), scratch=scratch, variables=ca.variables)
    return SimpleNamespace(nodes=nodes, serials=serials, before=before, victim=victim, outcome=outcome)


@pytest.mark.parametrize("name", STOPPED)
def test_repair_that_cannot_finish_changes_nothing_and_says_why(fleet, ca, name):
    entry = fleet.outcome.report["hosts"][name]
    assert entry["status"] == "broken"
    assert STOPPED[name] in str(entry)
    assert contents(fleet.nodes[name].ssldir) == fleet.before[name]
    assert not list(fleet.nodes[name].folder.rglob(".nodecert-*"))
    assert ca.certificate(name).serial_number == fleet.serials[name]
    assert fleet.serials[name] not in ca.revoked_serials()


def test_planted_links_lead_root_nowhere(fleet):
    assert contents(fleet.victim) == {fleet.victim / "shadow": b"root's own"}
    assert (fleet.victim / "shadow").stat().st_uid == fleet.victim.stat().st_uid == 0


def test_planted_link_to_a_file_is_replaced_and_its_target_not_copied(fleet):
    node = fleet.nodes["linked-file"]
    assert fleet.outcome.codes("linked-file") == []
    assert not node.key_file.is_symlink()
    assert b"root's own" not in [data for path, data in contents(node.folder).items() if not path.is_symlink()]


def test_name_with_spaces_and_quotes_is_only_text(fleet, ca, scratch):
    node = fleet.nodes["odd-name"]
    assert fleet.outcome.holds("odd-name") == ["ca_would_refuse"]
    assert ca.certificate(ODD_NAME).serial_number == fleet.serials["odd-name"]
    assert not [*scratch.rglob("planted"), *node.folder.parents[-1].glob("planted")]


def test_disk_that_fills_at_any_point_changes_all_files_or_none(scratch, mount_small_disk):
    disk = scratch / "disk"
    mount_small_disk(disk)
    outcomes = set()
    for pages in range(14):
        (disk / "node").mkdir()
        files = [disk / "node" / name for name in ("key", "cert")]
        for path in files:
            path.write_bytes(b"old" * 2000)
        fill(disk, spare=pages * 4096)
        lease = leased(str(disk / "node/quarantine"), holder="test:1", agent="puppet", name="a", begin=True)
        with contextlib.suppress(RepairError), lease as store:
            store.replace({str(path): Content(b"new" * 2000) for path in files})
        [outcome] = {path.read_bytes() for path in files}
        outcomes.add(outcome)
        kept = [path.read_bytes() for path in disk.glob("node/quarantine/*/[12]-*")]
        assert set(kept) <= {b"old" * 2000}
        assert outcome == b"old" * 2000 or len(kept) == 2
        assert not list(disk.rglob(".nodecert-*"))
        shutil.rmtree(disk / "node")
        (disk / "filler").unlink()
    assert outcomes == {b"old" * 2000, b"new" * 2000}


def test_second_repair_of_a_node_leaves_the_first_alone(scratch, ca, monkeypatch):
    node = Node(scratch, "contested", ca)
    node.enrol()
    node.replace_key()
    halfway, resume = threading.Event(), threading.Event()

    def hold_back_the_request(call):
        if call.method == "PUT" and "certificate_request" in call.path and not halfway.is_set():
            halfway.set()
            resume.wait(600)

    def repair():
        variables = {**ca.variables, "nodecert_timeout": 600}
        return run_playbook("repair", inventory(node), scratch=scratch, variables=variables)

    monkeypatch.setattr(ca, "intercept", hold_back_the_request)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(repair)
        first.add_done_callback(lambda ended: halfway.set())
        halfway.wait()
        [key] = [path.read_bytes() for path in node.quarantine.glob("*/new-key.pem")]
        try:
            second = repair()
        finally:
            resume.set()
    assert (second.holds("contested"), second.steps("contested")) == (["agent_busy"], []), second.output
    assert first.result().codes("contested") == [], first.result().output
    assert node.key_file.read_bytes() == key
    assert node.run_agent().works
