# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A swap that fails or is killed at any one of its system calls, on real files."""

from __future__ import annotations

import errno
import itertools
import os
import resource

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import journal
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.folders import (
    Content,
    RepairError,
    place_of,
    placeholder,
)
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.quarantine import leased, restore

OLD = {"keys/key": b"old key", "certs/cert": b"old cert", "request": b"old request", "crl": None}
NEW = {"keys/key": b"new key", "certs/cert": b"new cert", "request": None, "crl": b"new crl"}
CHANGING_CALLS = ("rename", "link", "symlink", "unlink", "mkdir", "rmdir")
KILLED = 9


class Files:
    def __init__(self, folder):
        self.ssl, self.root = folder / "ssl", folder / "quarantine"
        for name in ("keys", "certs"):
            (self.ssl / name).mkdir(parents=True)
        for name, data in OLD.items():
            if data:
                (self.ssl / name).write_bytes(data)
        self.changes = {str(self.ssl / name): data and Content(data) for name, data in NEW.items()}

    def lease(self):
        return leased(str(self.root), holder="test:1", agent="puppet", name="web1", begin=True)

    def read(self):
        return {name: (self.ssl / name).read_bytes() if (self.ssl / name).exists() else None for name in OLD}

    def inodes(self):
        return {path: path.lstat().st_ino for path in self.ssl.rglob("*")}

    def is_tidy(self):
        return not any(path.is_symlink() or path.name.startswith(".") for path in self.ssl.parent.rglob("*"))


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda fd: None)


def interrupt(patch, calls, number, how):
    count = itertools.count()

    def wrap(real):
        def call(*arguments, **options):
            if next(count) == number:
                how()
            return real(*arguments, **options)

        return call

    for name in calls:
        patch.setattr(os, name, wrap(getattr(os, name)))


def killed_at(number, files, act):
    """Whether there were that many calls."""
    child = os.fork()
    if not child:
        try:
            with files.lease() as store:
                interrupt(pytest.MonkeyPatch(), CHANGING_CALLS, number, lambda: os._exit(KILLED))
                act(store, files.changes, at_once=True)
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, KILLED)
    return status == KILLED


@pytest.mark.parametrize(("act", "outcomes"), [("replace", [OLD, NEW]), ("rehearse", [OLD])])
def test_kill_at_any_moment_leaves_all_old_or_all_new_and_the_next_step_tidies_up(tmp_path, act, outcomes):
    seen = []
    for number in itertools.count():
        files = Files(tmp_path / str(number))
        if not killed_at(number, files, lambda store, *more, **options: getattr(store, act)(*more, **options)):
            break
        seen.append(files.read())
        with files.lease():
            assert files.read() == seen[-1]
        assert not any(path.is_symlink() or path.name.startswith(".") for path in files.ssl.rglob("*"))
    assert [state for state, dummy in itertools.groupby(seen)] == outcomes


@pytest.mark.parametrize("at_once", [False, True])
def test_rename_that_fails_changes_all_files_or_none(tmp_path, at_once):
    def fail():
        raise OSError(errno.EIO, "Input/output error")

    held = 0
    for number in itertools.count():
        files = Files(tmp_path / str(number))
        before = files.inodes()
        try:
            with pytest.MonkeyPatch.context() as patch, files.lease() as store:
                interrupt(patch, ["rename"], number, fail)
                store.replace(files.changes, at_once=at_once)
        except RepairError as error:
            if error.hold:
                held += 1
                assert (files.read(), files.inodes()) == (OLD, before)
                assert files.is_tidy() and not journal.unfinished(str(files.root), "web1")
            else:
                assert at_once and files.read() == NEW
        else:
            break
    assert files.read() == NEW and files.is_tidy()
    assert held >= len(OLD)


def test_rehearsal_leaves_the_very_same_files_and_no_repair(tmp_path):
    files = Files(tmp_path)
    os.link(files.ssl / "keys/key", tmp_path / "second-name")
    before = files.inodes()
    with files.lease() as store:
        store.rehearse({path: content and placeholder(5000) for path, content in files.changes.items()}, at_once=True)
    assert (files.read(), files.inodes()) == (OLD, before)
    assert (tmp_path / "second-name").stat().st_nlink == 2
    assert [path.name for path in files.root.iterdir()] == ["lease.json"]


def test_limit_that_the_free_space_does_not_show_fails_the_rehearsal(tmp_path):
    files, limits = Files(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(RepairError, match="File too large") as raised, files.lease() as store:
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
        try:
            store.rehearse({str(files.ssl / "crl"): placeholder(60_000)})
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (raised.value.hold, files.read(), files.is_tidy()) == ("rehearsal_failed", OLD, True)


def test_attributes_pass_to_the_new_file_and_come_back_with_the_old(tmp_path):
    files = Files(tmp_path)
    key = files.ssl / "keys/key"
    os.setxattr(key, "user.label", b"\xff\0secret")
    with files.lease() as store:
        store.replace(files.changes, at_once=True)
        store.finish()
    assert os.getxattr(key, "user.label") == b"\xff\0secret"
    os.removexattr(key, "user.label")
    restore(store.path, holder="test:2", check_mode=False)
    assert (files.read(), os.getxattr(key, "user.label")) == (OLD, b"\xff\0secret")
    assert restore(store.path, holder="test:3", check_mode=False)["restored"] == []


@pytest.mark.parametrize("target", ["elsewhere", "../{name}/elsewhere", "{folder}/elsewhere"])
def test_quarantine_and_new_folders_get_their_modes_below_a_link(tmp_path, target):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "link").symlink_to(target.format(name=tmp_path.name, folder=tmp_path))
    keys = tmp_path / "link/keys"
    with leased(str(tmp_path / "link/quarantine"), holder="test:1", agent="puppet", name="a", begin=True) as store:
        store.rehearse({str(keys / "key"): placeholder(10)}, folder_modes={str(keys): 0o750})
        store.open()
    assert [os.stat(path).st_mode & 0o777 for path in (keys, store.path)] == [0o750, 0o700]


def test_open_quarantine_that_release_0_2_0_left_is_made_anew_only_while_it_is_empty(tmp_path):
    files = Files(tmp_path)
    files.root.mkdir(mode=0o755)
    with files.lease():
        assert files.root.stat().st_mode & 0o777 == 0o700
    files.root.chmod(0o755)
    with pytest.raises(RepairError, match="0700"), files.lease():
        pass


@pytest.mark.parametrize(
    ("target", "place"),
    [
        ("../certs/cert", "certs/cert"),
        ("../certs/onward", "request"),
        ("key", "keys/link"),
        ("../certs/absent", "keys/link"),
        ("../certs", "keys/link"),
        ("link", "keys/link"),
    ],
)
def test_link_is_followed_only_to_a_file_in_another_folder(tmp_path, target, place):
    files = Files(tmp_path)
    (files.ssl / "certs/onward").symlink_to("../request")
    (files.ssl / "keys/link").symlink_to(target)
    assert place_of(str(files.ssl / "keys/link")) == str(files.ssl / place)


def test_file_in_place_of_a_link_is_no_more_open_than_its_target(tmp_path):
    files = Files(tmp_path)
    (files.ssl / "keys/key").chmod(0o600)
    link = files.ssl / "keys/link"
    link.symlink_to("key")
    with files.lease() as store:
        store.replace({str(link): Content(b"new", 0o640)})
    assert (link.lstat().st_mode, files.read()) == (0o100600, OLD)


def test_nothing_is_replaced_if_a_new_file_is_purged_while_the_swap_waits(tmp_path):
    files = Files(tmp_path)

    def purge():
        assert files.read() == OLD
        [staged] = (files.ssl / "keys").glob(".*-1.new")
        staged.unlink()

    with pytest.raises(RepairError, match="has removed the new content"), files.lease() as store:
        store.replace(files.changes, at_once=True, when_ready=purge)
    assert files.read() == OLD and files.is_tidy()
