# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Working nodes whose files are hard to replace. Each ends with an agent that works, by the real agent's word."""

from __future__ import annotations

import contextlib
import os
import pwd
import struct
from types import SimpleNamespace

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.folders import Content
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.quarantine import leased
from lab import obstacles
from lab.breadth import variants
from lab.playbooks import prepare, run_playbook
from lab.puppet import pki
from lab.puppet.faults import RECIPES
from lab.puppet.faults.state import run_agents
from lab.puppet.pauses import Pauses

LABEL = b"system_u:object_r:cert_t:s0\0"
NOBODY, NO_ID = pwd.getpwnam("nobody").pw_uid, 0xFFFFFFFF
# As Linux keeps it: the owner may write, the user nobody may read, the group may not, a mask, and nothing for others.
ACL_ENTRIES = [(1, 6, NO_ID), (2, 4, NOBODY), (4, 0, NO_ID), (16, 4, NO_ID), (32, 0, NO_ID)]
ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in ACL_ENTRIES)


def move_ssldir(node, path):
    path.parent.mkdir(exist_ok=True)
    node.ssldir.rename(path)
    node.configure(ssldir=path)


@contextlib.contextmanager
def mount_in_a_full_parent(node):
    move_ssldir(node, node.folder / "disk/ssl")
    node.extra_variables["nodecert_force_reenrol"] = [node.name]
    with obstacles.small_disk(node.ssldir.parent), obstacles.small_disk(node.ssldir):
        obstacles.fill(node.ssldir.parent, spare=28 * 1024)
        yield


@contextlib.contextmanager
def sticky_folder(node):
    """Root without this capability is bound by the sticky bit, as any other login is."""
    node.cert_file.parent.chmod(0o1755)
    bound = "exec /usr/bin/setpriv --bounding-set -fowner --inh-caps -fowner "
    node.interpreter.write_text(node.interpreter.read_text().replace("\nexec ", f"\n{bound}"))
    yield


@contextlib.contextmanager
def immutable_public_key(node):
    path = node.ssldir / "public_keys" / node.key_file.name
    node.write(path, b"as an old agent saved it")
    with obstacles.flagged(path, "i"):
        yield


# Each has its obstacle, and the words of the hold.
OBSTACLES = {
    "immutable-certificate": (lambda node: obstacles.flagged(node.cert_file, "i"), "immutable"),
    "full-parent": (mount_in_a_full_parent, "No space left"),
    "mounted-key": (lambda node: obstacles.mounted(node.key_file), "mount point"),
    "append-only-key": (lambda node: obstacles.flagged(node.key_file, "a"), "append-only"),
    "append-only-folder": (lambda node: obstacles.flagged(node.key_file.parent, "a"), "append-only"),
    "immutable-folder": (lambda node: obstacles.flagged(node.cert_file.parent, "i"), "immutable"),
    "immutable-public-key": (immutable_public_key, "public_keys"),
    "read-only-folder": (lambda node: obstacles.read_only(node.cert_file.parent), "Read-only"),
    "full-folder": (lambda node: obstacles.small_disk(node.cert_file.parent, spare=4096), "No space left"),
    "no-inodes": (lambda node: obstacles.small_disk(node.key_file.parent, spare_inodes=2), "No space left"),
    "sticky-folder": (sticky_folder, "not permitted"),
}
HELD = variants(OBSTACLES, quick=2)


def acl_and_label(node):
    os.setxattr(node.key_file, "system.posix_acl_access", ACL)
    for path in (node.key_file, node.cert_file):
        os.setxattr(path, "security.selinux", LABEL)


def link_to_a_private_file(node):
    (node.folder / "vault").mkdir(mode=0o700)
    node.key_file.chmod(0o600)
    node.key_file.symlink_to(node.key_file.rename(node.folder / "vault/key.pem"))
    # The folder above the ssldir is a link too.
    move_ssldir(node, node.folder / "private/ssl")
    (node.folder / "etc-link").symlink_to("private")
    node.configure(ssldir=node.folder / "etc-link/ssl")


def default_acl(node):
    os.setxattr(node.key_file.parent, "system.posix_acl_default", ACL)


def hard_link(node):
    os.link(node.key_file, node.folder / "second-name.pem")


SHAPES = {each.__name__: each for each in (acl_and_label, link_to_a_private_file, default_acl, hard_link)}
RENEWED = variants(SHAPES, quick=2)


def access_to(node):
    described = []
    for path in (node.key_file, node.cert_file):
        status, attributes = path.stat(), {name: os.getxattr(path, name) for name in os.listxattr(path)}
        described.append((path.resolve(), status.st_mode, status.st_uid, status.st_gid, attributes))
    return described


def files_of(node):
    return {path: (path.lstat().st_ino, path.is_file() and path.read_bytes()) for path in node.ssldir.rglob("*")}


@pytest.fixture(scope="module")
def story(site):
    nodes = {name: site.broken(name, RECIPES["certificate_expiring"]) for name in [*HELD, *RENEWED, "late"]}
    with contextlib.ExitStack() as stack:
        for name in HELD:
            stack.enter_context(OBSTACLES[name][0](nodes[name]))
        for name in RENEWED:
            SHAPES[name](nodes[name])

        def observe():
            return {
                name: SimpleNamespace(files=files_of(node), access=access_to(node), certificate=node.certificate)
                for name, node in nodes.items()
            }

        def obstruct():
            stack.enter_context(obstacles.flagged(nodes["late"].cert_file, "i"))

        before = observe()
        variables = {"nodecert_renew_within": 30, "nodecert_max_reenrol": len(nodes), "nodecert_batch": len(nodes)}

        def repair(names, **options):
            hosts = site.inventory(*(nodes[name] for name in names))
            return run_playbook("repair", hosts, scratch=site.scratch, variables=variables, **options)

        outcome = repair([*HELD, *RENEWED])
        with Pauses({(nodes["late"].certname, "swap"): obstruct}) as pauses:
            late = repair(["late"], env=pauses.environment)
        after = observe()
        left = {name: list(node.quarantine.glob("*")) for name, node in nodes.items()}
        agents = run_agents(nodes.values())
    return SimpleNamespace(
        nodes=nodes, before=before, after=after, left=left, outcome=outcome, late=late, agents=agents
    )


@pytest.mark.parametrize("name", HELD)
def test_obstacle_holds_the_repair_and_the_agent_works(story, ca, name):
    entry = story.outcome.report["hosts"][name]
    assert story.outcome.holds(name) == ["rehearsal_failed"], entry
    assert OBSTACLES[name][1] in entry["held"][0]["message"]
    assert name in story.outcome.failed
    assert (story.after[name], story.left[name]) == (story.before[name], [])
    assert ca.certificate(name) == story.before[name].certificate
    assert story.agents[name].works


@pytest.mark.parametrize("name", RENEWED)
def test_access_to_a_renewed_pair_stays_as_it_was(story, name):
    host, before, after = story.nodes[name].name, story.before[name], story.after[name]
    assert host not in story.outcome.failed, story.outcome.report["hosts"][host]
    assert after.certificate != before.certificate
    assert (after.access, after.files.keys()) == (before.access, before.files.keys())
    assert story.agents[host].works


def test_obstacle_that_comes_after_the_rehearsal_fails_the_repair_and_the_agent_works(story):
    assert "The step swap failed. Cannot replace" in story.late.output
    assert story.after["late"] == story.before["late"]
    assert story.agents["late"].works


@pytest.mark.thorough
def test_repair_is_finished_once_the_obstacle_is_gone(story, site):
    nodes = [story.nodes[name] for name in ("late", "immutable-certificate")]
    variables = {"nodecert_renew_within": 30, "nodecert_max_reenrol": 2}
    outcome = run_playbook("repair", site.inventory(*nodes), scratch=site.scratch, variables=variables)
    assert outcome.returncode == 0, outcome.output
    assert all(node.certificate != story.before[node.name].certificate for node in nodes)
    assert all(run.works for run in run_agents(nodes).values())


@pytest.mark.thorough
def test_crl_that_is_still_to_come_is_rehearsed_at_the_size_that_the_ca_serves(site):
    node = site.enrolled("large-crl")
    ca = site.move_to_stand_in(node)
    node.replace_key()
    node.crl_file.write_bytes(b"")
    ca.write_crl(range(1, 10_000), days=pki.USUAL_LIFE)
    certificate = ca.certificate(node.name)
    with obstacles.small_disk(node.ssldir, spare=ca.crl_file.stat().st_size // 2):
        outcome = run_playbook("repair", site.inventory(node), scratch=site.scratch)
    assert outcome.holds(node.name) == ["rehearsal_failed"], outcome.output
    assert ca.certificate(node.name) == certificate


# The key is a link, both files are, the switch is turned, and the key has its name again. test_swap.py cuts every call.
@pytest.mark.parametrize("renames", variants([4, 1, 2, 3]))
def test_agent_works_after_a_kill_between_two_renames(site, ca, renames):
    node, key = site.enrolled(f"killed-after-{renames}"), pki.new_key()
    pair = {node.key_file: key, node.cert_file: ca.issue(node.certname, key)}
    child = os.fork()
    if not child:
        rename, done = os.rename, []

        def rename_and_die(source, target, **options):
            rename(source, target, **options)
            if not target.endswith(".json") and not target[0].isdigit():
                done.append(target)
            if len(done) == renames:
                os._exit(9)

        try:
            os.rename = rename_and_die
            with leased(str(node.quarantine), holder="lab:1", agent="puppet", name=node.certname, begin=True) as store:
                store.replace({str(path): Content(pki.pem(each)) for path, each in pair.items()}, at_once=True)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    assert node.key_file.is_symlink() or node.cert_file.is_symlink()
    assert (node.certificate == pair[node.cert_file]) == (renames > 2)
    assert node.run_agent().works


@pytest.mark.thorough
def test_repair_from_a_container_with_the_controllers_name_leaves_a_live_run_alone(site):
    node, second = site.enrolled("contested"), []
    node.extra_variables["nodecert_force_reenrol"] = [node.name]

    def repair_from_a_container():
        run = prepare("repair", site.inventory(node), scratch=site.scratch)
        run.argv[:0] = ["unshare", "--pid", "--fork", "--mount-proc"]
        second.append(run.run())

    with Pauses({(node.certname, "fetch"): repair_from_a_container}) as pauses:
        first = run_playbook("repair", site.inventory(node), scratch=site.scratch, env=pauses.environment)
    assert second[0].holds(node.name) == ["agent_busy"], second[0].output
    assert first.returncode == 0, first.output
    assert node.run_agent().works
